"""The statements that configuration and submit files share: assignments, if, include, error and warning.

    for statement in statements(Lines(read_text(path), path), macros, keywords=("queue",)):
        if statement.keyword == "queue": ...  # its inline rows come from statement.lines.physical() or .logical()
        elif statement.keyword == "warning": ...
        elif statement.keyword == "unknown": raise statement.error(...)
        else: store(statement.name, fold_self_references(statement.value, [statement.name.lower()], macros))

It is lazy: store each assignment before asking for the next statement, since conditions and includes read them.
"""

from __future__ import annotations

from pool_daemons.config import conditions
from pool_daemons.config.lines import BLANKS
from pool_daemons.errors import PoolError, SourceError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container, Iterator

    from pool_daemons.config.lines import Lines
    from pool_daemons.config.macros import Macros


class Statement:
    """An assignment (`keyword` is empty), or a keyword with the rest of its line in `value`.

    The keyword "unknown" marks a line with no `=` or `:`, which `value` holds whole. In an assignment,
    `name` is all that stood before `operator` (=, : or @=), with macros expanded; the caller judges it.
    """

    __slots__ = ("keyword", "line", "lines", "name", "operator", "value")

    def __init__(self, lines: Lines, keyword: str, value: str, name: str = "", operator: str = "") -> None:
        self.lines = lines
        self.line = lines.number
        self.keyword = keyword
        self.value = value
        self.name = name
        self.operator = operator

    def error(self, cause: str, fix: str = "") -> SourceError:
        return SourceError(self.lines.path, self.line, cause, fix)


def statements(lines: Lines, macros: Macros, keywords: Container[str] = ()) -> Iterator[Statement]:
    """What `lines` and the files it includes say. `keywords` are the caller's own, in lower case.

    An `if` that is still open at the end is an error, unless the caller has cleared `lines.open_ifs`.
    """
    while (text := lines.logical()) is not None:
        try:
            yield from interpret(text, lines, macros, keywords)
        except PoolError as error:
            macros.reading.fail(lines.placed(error))
    for began, _ in reversed(lines.open_ifs):
        macros.reading.fail(SourceError(lines.path, began, "this if is never closed", "Add an endif."))


def interpret(text: str, lines: Lines, macros: Macros, keywords: Container[str]) -> Iterator[Statement]:
    first = text.split(None, 1)[0] if not text.isspace() else text
    word, rest = first.lower(), text[len(first) :].lstrip(BLANKS)
    if word in conditions.KEYWORDS:
        conditions.follow(word, rest, lines, macros)
        if word == "else" and rest and not rest.startswith("#"):
            yield Statement(lines, "warning", f"else ignores the {rest!r} after it; for a condition, write elif")
        return
    if word.startswith("@use"):  # the older spelling
        text, word = text[1:], word[1:]
    if word.partition(":")[0] in keywords and not rest.startswith(("=", "@=")):
        word = word.partition(":")[0]
        if conditions.is_active(lines):
            yield Statement(lines, word, text[len(word) :].lstrip(BLANKS))
        return
    name, operator, value = split_assignment(text)
    if operator == "@=":
        value = lines.block(value)
    if not conditions.is_active(lines):
        return
    directive = word.partition(":")[0].removeprefix("@") if operator == ":" else ""
    if not operator:
        yield Statement(lines, "unknown", text)
    elif directive == "error":
        raise PoolError(macros.expand(value) or "stopped by an error statement")
    elif directive == "warning":
        yield Statement(lines, "warning", macros.expand(value))
    elif directive == "include":
        from pool_daemons.config.includes import included

        source, warning = included(macros.expand(name).split()[1:], macros.expand(value).strip(), lines, macros)
        if warning:
            yield Statement(lines, "warning", warning)
        if source:
            yield from statements(source, macros, keywords)
    else:
        assignment = Statement(lines, "", value, macros.expand(name), operator)
        macros.reading.saw(assignment)
        yield assignment


def split_assignment(text: str) -> tuple[str, str, str]:
    name, operator, value = text.partition("=")
    colon = name.find(":")
    if colon >= 0 and "$(" in name[:colon]:
        from pool_daemons.config.macros import split_default

        before, after = split_default(name)
        colon = -1 if after is None else len(before)
    if colon >= 0:
        name, operator, value = text[:colon], ":", text[colon + 1 :]
    elif operator and name.endswith("@"):
        name, operator = name[:-1], "@="
    return name.strip(BLANKS), operator, value.strip(BLANKS)
