"""The queue statement: `queue [COUNT] [VARIABLES in|from|matching [SLICE] ITEMS]`."""

from __future__ import annotations

import os

from pool_daemons.classad import ParseError, evaluate, parse
from pool_daemons.config.lines import BLANKS, Lines, Remark, read_text
from pool_daemons.errors import PoolError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence

    from pool_daemons.config.macros import Macros

FORMS = "Write queue, queue 5, queue NAME in (a, b), queue NAME, NAME from FILE or queue NAME matching PATTERN."
MATCH_KINDS = {"files": "file", "file": "file", "dirs": "dir", "dir": "dir", "any": ""}
UNIT_SEPARATOR = "\x1f"  # scripts put this between fields that hold commas or blanks


class Queue:
    """`count` jobs for each of the `rows` that `selected` picks, a row being the values of `variables`."""

    __slots__ = ("count", "line", "path", "rows", "selected", "separator", "variables")

    def __init__(self, path: str, line: int) -> None:
        self.path = path
        self.line = line
        self.count = 1
        self.variables: list[str] = []
        self.rows = [""]
        self.selected = range(1)
        self.separator = r"[, \t][ \t]*"

    @property
    def size(self) -> int:
        return self.count * len(self.selected)

    def items(self) -> Iterator[tuple[int, Sequence[str]]]:
        """Each selected row's index and values. The last variable takes the rest of the row."""
        width = len(self.variables)
        if width <= 1:
            yield from ((index, (self.rows[index],)) for index in self.selected)
            return
        import re

        split = re.compile(self.separator).split
        for index in self.selected:
            row = self.rows[index]
            if UNIT_SEPARATOR in row:
                values = [value.strip(BLANKS) for value in row.split(UNIT_SEPARATOR)[:width]]
            else:
                values = split(row, width - 1)
            yield index, values if len(values) == width else values + [""] * (width - len(values))


def read_queue(text: str, lines: Lines, macros: Macros, warn: Callable[[str], None]) -> Queue:
    """Read a statement whose macros are expanded. Rows in parentheses are taken from `lines`."""
    queue = Queue(lines.path, lines.number)
    head, keyword, rest = split_at_keyword(text)
    if keyword:
        head, queue.variables = split_variables(head)
    queue.count = read_count(head)
    if not keyword:
        return queue
    kind, table, window = "", False, slice(None)
    while True:
        word = (rest.split(None, 1) or [""])[0]
        if keyword == "matching" and word.lower() in MATCH_KINDS and word != rest:
            kind = MATCH_KINDS[word.lower()]
        elif keyword == "from" and word.lower() == "table" and word != rest:
            table = True
        elif (bounds := leading_slice(rest, keyword)) is not None:
            word, window = rest[: rest.index("]") + 1], bounds
        else:
            break
        rest = rest[len(word) :].lstrip(BLANKS)
    if not rest:
        raise PoolError(f"nothing follows {keyword!r} in this queue statement", FORMS)
    if rest.startswith("("):
        queue.rows = inline_rows(rest[1:], lines)
    elif keyword != "from":
        queue.rows = [rest]
    else:
        try:
            queue.rows = outside_rows(rest, lines, macros)
        except PoolError as error:
            macros.reading.fail(lines.placed(error))
            queue.rows = []
    if keyword != "from":
        queue.rows = words(" ".join(queue.rows))
    if keyword == "matching":
        queue.rows = matching(queue.rows, kind, macros.directory, warn)
    if table:
        queue.separator = r"[ \t]*,[ \t]*"
        header = words(queue.rows.pop(0)) if queue.rows else []
        queue.variables = queue.variables or header
    queue.variables = queue.variables or ["Item"]
    queue.selected = range(len(queue.rows))[window]
    if odd := next((row for row in queue.rows[window] if row[0] == "#" or row[-1] == ","), ""):
        warn(f"the row {odd[:200]!r} is taken as it stands, with its {'#' if odd[0] == '#' else 'last comma'}")
    return queue


def words(text: str) -> list[str]:
    return [word for word in text.replace(",", " ").replace("\t", " ").split(" ") if word]


def split_at_keyword(text: str) -> tuple[str, str, str]:
    position = 0
    for word in text.replace("\t", " ").replace("(", " ").split(" "):
        if word.lower() in ("in", "from", "matching"):
            return text[:position], word.lower(), text[position + len(word) :].strip(BLANKS)
        position += len(word) + 1
    return text, "", ""


def split_variables(head: str) -> tuple[str, list[str]]:
    """The count and the names that follow it."""
    names = words(head)
    first = len(names)
    while first and names[first - 1].replace(".", "_").isidentifier():
        first -= 1
    end = len(head)
    for name in reversed(names[first:]):
        end = head.rindex(name, 0, end)
    return head[:end], names[first:]


def read_count(text: str) -> int:
    text = text.strip(BLANKS)
    try:
        count = evaluate(parse(text, old=True)) if text else 1
    except ParseError:
        count = ""
    if not isinstance(count, int | float) or not 0 <= count < 1 << 63:
        fix = "Move the comment to a line of its own." if "#" in text else FORMS
        raise PoolError(f"queue needs a number of jobs, 0 or more, not {text!r}", fix)
    return int(count)


def leading_slice(text: str, keyword: str) -> slice | None:
    if not text.startswith("["):
        return None
    inside, closed, _ = text[1:].partition("]")
    if keyword == "matching" and (":" not in inside or inside.startswith("[")):
        return None  # a pattern such as [ab].dat
    try:
        start, stop, step = [int(bound) if bound.strip() else None for bound in inside.split(":")] + [None] * (
            2 - inside.count(":")
        )
        if closed and (step is None or step > 0):
            return slice(start, stop, step)
    except ValueError:
        pass
    raise PoolError(f"[{inside}{closed} is not a slice", "Write [START:END:STEP] in whole numbers, with STEP above 0.")


def inline_rows(first: str, lines: Lines) -> list[str]:
    if first.endswith(")"):
        return filled([first[:-1]])
    rows, began = [first], lines.number
    while (row := lines.logical()) is not None:
        if row.startswith(")"):
            return filled(rows)
        rows.append(row)
    lines.number = began
    raise PoolError("the list of this queue statement is never closed", "End it with a line that starts with ).")


def outside_rows(source: str, lines: Lines, macros: Macros) -> list[str]:
    """The rows of a file, of standard input (`-`), or of what a command that ends in `|` prints."""
    directory = macros.directory
    try:
        macros.reading.permit(source if source == "-" or source[-1] == "|" else os.path.join(directory, source), lines)
        if source.endswith("|"):
            from pool_daemons.config.includes import command_output

            text, failure = command_output(source[:-1].strip(BLANKS), directory)
            if failure:
                raise PoolError(failure, "Run it by hand to see why.")
        else:
            text = read_text(os.dup(0) if source == "-" else os.path.join(directory, source), source)
    except OSError as error:
        fix = f"The name is relative to {directory}, whatever initialdir says."
        raise Remark("missing", lines.error(f"cannot read the rows in {source}: {error.strerror}", fix)) from None
    Lines(text if "\0" in text else "", source)  # refuses UTF-16, naming the line
    return filled(text.split("\n"))


def filled(rows: list[str]) -> list[str]:
    return [stripped for row in rows if (stripped := row.strip(BLANKS))]


def matching(patterns: list[str], kind: str, directory: str, warn: Callable[[str], None]) -> list[str]:
    import glob

    found: dict[str, None] = {}
    for pattern in patterns:
        names = [
            name.rstrip("/") + "/" if os.path.isdir(os.path.join(directory, name)) else name
            for name in glob.glob(pattern, root_dir=directory)
        ]
        names = [name for name in sorted(names) if kind in ("", "dir" if name.endswith("/") else "file")]
        if not names:
            warn(f"{pattern} matches nothing in {directory}")
        found |= dict.fromkeys(names)
    return list(found)
