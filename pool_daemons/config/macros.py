"""Macro expansion, for configuration and submit files: $(NAME), $(NAME:default) and $FUNCTION(...).

Subclass `Macros` and supply `raw`. `expand(text)` then expands text, and `value(key)` one macro.
To expand the same text often, keep `template(text)` and call `render` on it; the template's `names`
and `unstable` say when the result can change. Override `value` to serve macros that are data and must
not be expanded again (a job's item variables), or to remember results. `$$(...)` is left for match time.
Mistakes raise PoolError, to which the caller adds the file and line.
"""

from __future__ import annotations

import os

from pool_daemons.config.lines import MAX_FILE_CHARACTERS, Reading
from pool_daemons.errors import PoolError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container, Iterator

MAX_DEPTH = 64
MAX_REFERENCES = 100_000
MAX_CHARACTERS = 16 << 20
MAX_COPIED = 4 << 30
CACHED_TEMPLATES = 4096

LETTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
NAME_CHARACTERS = LETTERS + "0123456789_./"
DEFAULT_CHARACTERS = NAME_CHARACTERS + " ,:\\$()"  # with any other, HTCondor takes the whole $(...) as plain text
PATH_OPTIONS = "fpdnxbqawuFPDNXBQAWU"
# Those that evaluate an expression count too, since it may call random() or time().
UNSTABLE_FUNCTIONS = ("RANDOM_CHOICE", "RANDOM_INTEGER", "INT", "REAL", "STRING", "EVAL", "CHOICE")
FUNCTIONS = (*UNSTABLE_FUNCTIONS, "ENV", "SUBSTR", "BASENAME", "DIRNAME")


class Macros:
    """A set of macros. Keys are names in lower case."""

    directory = ""  # what $Ff() makes a path relative to; if empty it changes nothing
    reading = Reading()
    _references = _characters = 0
    copied = 0  # characters of earlier values that self-references have copied
    pasted = 0  # characters by which self-references have made the stored texts longer than they were written

    def __init__(self) -> None:
        self.expanding: list[str] = []

    def raw(self, key: str) -> str | None:
        """A macro's text as it was written; None if it is not defined."""
        raise NotImplementedError

    def environment(self, name: str) -> str | None:
        return os.environ.get(name)

    def has_template(self, name: str) -> bool:
        """The answer to `if defined use NAME`."""
        return False

    def value(self, key: str) -> str | None:
        """A macro's expanded text; None if it is not defined."""
        text = self.raw(key)
        if text is None or "$" not in text:
            return text
        if key in self.expanding:
            circle = " -> ".join([*self.expanding[self.expanding.index(key) :], key]).upper()
            raise PoolError(f"macros refer to each other in a circle: {circle}", "Give one of them a plain value.")
        return self.render(template(text), key)

    def expand(self, text: str) -> str:
        return self.render(template(text)) if "$" in text else text

    def render(self, parsed: Template, key: str = "") -> str:
        """Expand a template; `key` is the macro whose text it is, if any."""
        expanding = self.expanding
        if not expanding:
            self._references = self._characters = 0
        elif len(expanding) >= MAX_DEPTH:
            raise too_deep()
        pieces = []
        expanding.append(key)
        try:
            for part in parsed.parts:
                piece = part if isinstance(part, str) else part.expand(self)
                pieces.append(piece)
                self._characters += len(piece)
                if self._characters > MAX_CHARACTERS:
                    raise too_large()
        finally:
            expanding.pop()
        self._references += len(pieces)
        if self._references > MAX_REFERENCES:
            raise too_large()
        return "".join(pieces)

    def spend(self, characters: int) -> None:
        """Count work that leaves little text behind."""
        self._characters += characters
        if self._characters > MAX_CHARACTERS:
            raise too_large()


def too_deep() -> PoolError:
    return PoolError(f"macros are nested more than {MAX_DEPTH} deep", "Refer to the final value more directly.")


def too_large() -> PoolError:
    return PoolError(
        f"expanding this takes more than {MAX_CHARACTERS >> 20} MiB of text or {MAX_REFERENCES:,} steps",
        "Look for macros that repeat each other.",
    )


class Template:
    """Parsed text. `names` holds the keys that it may read directly.

    `unstable` is true if those may not decide the result: it can draw random numbers, or computes a name.
    """

    __slots__ = ("names", "parts", "unstable")

    def __init__(self, parts: list[str | Reference | Call]) -> None:
        self.parts = parts
        macros = [part for part in parts if not isinstance(part, str)]
        self.names: frozenset[str] = frozenset(name for part in macros for name in part.names)
        self.unstable: bool = any(part.unstable for part in macros)


class Reference:
    __slots__ = ("computed_name", "default", "key", "names", "unstable")

    def __init__(self, name: str, default: str | None, depth: int) -> None:
        self.key = name.lower()
        self.computed_name = parse(name, depth) if "$" in name else None
        self.default = None if default is None else parse(default, depth)
        self.names = self.computed_name.names if self.computed_name else frozenset([self.key])
        self.unstable = self.computed_name is not None
        if self.default:
            self.names |= self.default.names
            self.unstable |= self.default.unstable

    def expand(self, macros: Macros) -> str:
        key = macros.render(self.computed_name).lower() if self.computed_name else self.key
        value = macros.value(key)
        if value:
            return value
        return macros.render(self.default) if self.default and not macros.raw(key) else ""


class Call:
    __slots__ = ("arguments", "function", "names", "unstable", "written")

    def __init__(self, function: str, arguments: str, depth: int) -> None:
        self.function = function
        self.written = arguments
        self.arguments = parse(arguments, depth)
        self.names = self.arguments.names
        if function != "ENV":
            self.names |= {word.partition(":")[0].strip().lower() for word in arguments.split(",")}
        self.unstable = function in UNSTABLE_FUNCTIONS or "$" in arguments

    def expand(self, macros: Macros) -> str:
        from pool_daemons.config.functions import call

        return call(self.function, self.written, macros.render(self.arguments), macros)


_templates: dict[str, Template] = {}


def template(text: str) -> Template:
    parsed = _templates.get(text)
    if parsed is None:
        if len(_templates) >= CACHED_TEMPLATES:
            _templates.clear()
        parsed = _templates[text] = parse(text, 0)
    return parsed


def parse(text: str, depth: int) -> Template:
    if depth > MAX_DEPTH:
        raise too_deep()
    parts: list[str | Reference | Call] = []
    done = 0
    for start, end, function, body in find_macros(text):
        parts.append(text[done:start])
        done = end
        if function:
            parts.append(Call(function, body, depth + 1))
        elif body.upper() == "DOLLAR":
            parts.append("$")
        else:
            parts.append(Reference(*split_default(body), depth + 1))
    parts.append(text[done:])
    return Template([part for part in parts if part])


def split_default(body: str) -> tuple[str, str | None]:
    """NAME and default from `NAME:default`, where NAME may hold macros with defaults of their own."""
    colon = body.find(":")
    if "(" in body[: max(colon, 0)]:
        closers, position = matching_parentheses(body), 0
        while colon >= 0 and (opener := body.find("(", position, colon)) >= 0:
            position = closers.get(opener, opener) + 1
            if position > colon:
                colon = body.find(":", position)
    return (body, None) if colon < 0 else (body[:colon], body[colon + 1 :])


def matching_parentheses(text: str) -> dict[int, int]:
    """Where each `(` that is closed has its `)`."""
    if len(text) > MAX_REFERENCES and max(map(text.count, "$()")) > 2 * MAX_REFERENCES:
        raise too_large()
    closers, opened, position = {}, [], 0
    while (closer := text.find(")", position)) >= 0:
        while (opener := text.find("(", position, closer)) >= 0:
            opened.append(opener)
            position = opener + 1
        if opened:
            closers[opened.pop()] = closer
        position = closer + 1
    return closers


def is_reference(text: str, start: int, end: int, closers: dict[int, int]) -> bool:
    """Whether what stands between `$(` and `)` is a name with an optional default. Nested text is not judged."""
    allowed = NAME_CHARACTERS
    while True:
        opener = text.find("(", start, end)
        stretch = text[start : end if opener < 0 else opener]
        if allowed is NAME_CHARACTERS:
            name, colon, stretch = stretch.partition(":")
            nested = opener >= 0 and not colon
            if name.strip(NAME_CHARACTERS + "$" * nested) or nested != ("$" in name):
                return False
            allowed = DEFAULT_CHARACTERS if colon else allowed
        if stretch.strip(allowed):
            return False
        if opener < 0:
            return True
        start = closers[opener] + 1


def find_macros(text: str) -> Iterator[tuple[int, int, str, str]]:
    """Start, end, function name (or "") and the text in parentheses, for each outermost macro."""
    closers = matching_parentheses(text)
    position, opener = 0, -1
    while (start := text.find("$", position)) >= 0:
        position = start + 1
        if text.startswith("$", position):
            position += 1
            continue
        if opener < position and (opener := text.find("(", position)) < 0:
            return
        if opener not in closers or opener - position > len(PATH_OPTIONS):
            continue
        function, closer = text[position:opener], closers[opener]
        if function in ("", "ENV"):
            found = is_reference(text, opener + 1, closer, closers)
        else:
            found = function in FUNCTIONS or (function[0] == "F" and not function[1:].strip(PATH_OPTIONS))
        if found:
            position = closer + 1
            yield start, position, function, text[opener + 1 : closer]


def fold_self_references(text: str, keys: Container[str], macros: Macros, replaced: str = "") -> str:
    """The text to store for `X = $(X) more`, in place of `replaced`.

    Call it before assigning; `keys` are the names that mean X.
    """
    if "$" not in text:
        return text
    folded = fold(text, keys, macros, 0)
    macros.copied += len(folded) - len(text)
    if len(folded) > len(text) and macros.copied > MAX_COPIED:
        cause = f"adding to values a line at a time has copied over {MAX_COPIED >> 30} GiB"
        raise PoolError(cause, "Write the value once, ending its lines with a backslash.")
    if (growth := len(folded) - len(text) - len(replaced)) > 0:
        if macros.pasted + growth > MAX_FILE_CHARACTERS:
            cause = f"values that repeat themselves come to over {MAX_FILE_CHARACTERS >> 20} MiB in all"
            raise PoolError(cause, "Look for a macro that names itself twice.")
        macros.pasted += growth
    return folded


def fold(text: str, keys: Container[str], macros: Macros, depth: int) -> str:
    if "$" not in text:
        return text
    if depth > MAX_DEPTH:
        raise too_deep()
    pieces, done, size = [], 0, len(text)
    for start, end, function, body in find_macros(text):
        name, default = split_default(body.partition(",")[0] if function else body)
        if name.lower() not in keys or function in ("ENV", "RANDOM_CHOICE"):
            folded = f"${function}({fold(body, keys, macros, depth + 1)})"
        elif function:
            folded = macros.expand(text[start:end])
        else:
            folded = macros.raw(name.lower()) or fold(default or "", keys, macros, depth + 1)
        size += len(folded)
        if size > MAX_CHARACTERS:
            raise too_large()
        pieces += [text[done:start], folded]
        done = end
    return "".join([*pieces, text[done:]])
