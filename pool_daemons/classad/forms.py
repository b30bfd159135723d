"""Values and whole ads as text: the long form, the bracketed form and JSON."""

from __future__ import annotations

from pool_daemons.classad.expr import SCALARS, Expr, Stored, stored_tree
from pool_daemons.classad.lexer import SPACE, ParseError, is_name, scan
from pool_daemons.classad.parser import parse
from pool_daemons.classad.runtime import Items, Record
from pool_daemons.classad.unparser import EXACT, NEW, OLD, OLD_EMBEDDED
from pool_daemons.classad.values import INFINITY, UNDEFINED, AbsTime, RelTime, Special

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any

    from pool_daemons.classad import Value
    from pool_daemons.classad.ad import Ad
    from pool_daemons.classad.runtime import Run
    from pool_daemons.classad.tree import Tree

JSON_ESCAPES = {code: f"\\u{code:04X}" for code in range(0x20)} | {
    ord(char): "\\" + letter for char, letter in zip('\b\f\n\r\t"\\', 'bfnrt"\\', strict=True)
}


def value_tree(value: Any, run: Run | None = None) -> Tree:
    """The tree that spells a value. Lists may share their items, so an evaluation pays for each one in `run`."""
    if type(value) is Expr:
        return value.tree
    if isinstance(value, (*SCALARS, Special, AbsTime, RelTime)):
        return ("literal", value)
    if isinstance(value, (list, Items)):
        names, entries = None, value.entries if isinstance(value, Items) else value
    else:
        attributes = dict((value.ad() if isinstance(value, Record) else value).items())
        names, entries = tuple(attributes), list(attributes.values())
    if run:
        run.spend(len(entries))
    trees = tuple([value_tree(entry, run) for entry in entries])
    return ("list", trees) if names is None else ("ad", names, trees)


def to_stored(value: Stored | Value) -> Stored:
    """A value as an ad can hold it."""
    return value if isinstance(value, (*SCALARS, Expr)) else Expr(value_tree(value))


def unparse(value: Stored | Value, *, old: bool = False) -> str:
    """Text that parses back to `value`; or with `old`, what `-long` shows for it."""
    if old:
        return old_text(value)
    return value.text if type(value) is Expr else EXACT.text(value_tree(value))


def embedded(value: Stored | Value) -> str:
    """In the old syntax, as a part of a longer expression."""
    return OLD_EMBEDDED.text(value_tree(value))


def by_name(items: Iterable[tuple[str, Any]]) -> list[tuple[str, Any]]:
    return sorted(items, key=lambda item: item[0].lower())


def long_form(items: Iterable[tuple[str, Stored]]) -> str:
    """A `Name = value` line for each attribute, sorted by name. Each line ends with a newline."""
    return "".join([f"{OLD.name(name)} = {old_text(stored)}\n" for name, stored in by_name(items)])


def old_text(value: Stored | Value) -> str:
    return OLD.literal(value) if isinstance(value, SCALARS) else embedded(value)


def json_form(items: Iterable[tuple[str, Stored]]) -> str:
    """One ad as a JSON object, with no final newline."""
    return json_object([(name, value_tree(stored)) for name, stored in items], "\n")


def json_object(attributes: Iterable[tuple[str, Tree]], newline: str) -> str:
    inner = newline + "  "
    rows = [f'{inner}"{json_escaped(name)}": {json_value(tree, inner)}' for name, tree in by_name(attributes)]
    return f"{{{','.join(rows)}{newline}}}"


def json_value(tree: Tree, newline: str) -> str:
    if tree[0] == "ad":
        return json_object(zip(tree[1], tree[2], strict=True), newline)
    if tree[0] == "list":
        inner = newline + "  "
        return f"[{','.join([inner + json_value(item, inner) for item in tree[1]])}{newline}]"
    if tree[0] == "literal":
        value = tree[1].seconds if type(tree[1]) is RelTime else tree[1]
        if isinstance(value, str):
            return f'"{json_escaped(value)}"'
        if isinstance(value, (int, float)) and -INFINITY < value < INFINITY:
            return OLD.literal(value)
        if value is UNDEFINED:
            return "null"
    return f'"\\/Expr({json_escaped(NEW.text(tree))})\\/"'


def json_escaped(text: str) -> str:
    # JSON must be valid UTF-8, so a stray byte goes out as the \udcXX escape that Python reads back.
    escaped = text.translate(JSON_ESCAPES)
    return escaped if escaped.isascii() else escaped.encode("utf-8", "backslashreplace").decode()


def parse_ads(text: str) -> list[Ad]:
    """Read ads in the long form, with blank lines between them, or in brackets."""
    from pool_daemons.classad.ad import Ad

    text = text.removeprefix("\ufeff")
    lines = [line.strip(SPACE) for line in text.split("\n")]
    first = next((line for line in lines if line and not line.startswith("#")), "")
    read = bracketed_ads(text) if first.startswith(("[", "{", "//", "/*")) else long_ads(lines)
    return [Ad(attributes) for attributes in read]


def long_ads(lines: list[str]) -> Iterator[list[tuple[str, Stored]]]:
    attributes: list[tuple[str, Stored]] = []
    for number, line in enumerate([*lines, ""], 1):
        if not line and attributes:
            yield attributes
            attributes = []
        elif line and not line.startswith("#"):
            try:
                attributes.append(long_attribute(line))
            except ParseError as error:
                raise ParseError(f"Line {number}: {error.cause}", error.fix, error.column) from None


def long_attribute(line: str) -> tuple[str, Stored]:
    name, equals, value = line.partition("=")
    name = name.rstrip(SPACE)
    if name.startswith("'") and type(quoted := parse(name)) is Expr and quoted.tree[0] == "name":
        name = quoted.tree[1]
    elif not is_name(name) or not equals:
        raise ParseError(f"{line[:40]!r} does not set an attribute", "Write NAME = VALUE.")
    try:
        return name, parse(value, old=True)
    except ParseError:
        return name, parse(value.rjust(len(line)), old=True)  # fails again, with the column counted along the line


def bracketed_ads(text: str) -> Iterator[list[tuple[str, Stored]]]:
    """Each ad is parsed by itself, so that the limits apply to one ad and not to the file."""
    depth = start = 0
    for kind, _, offset in scan(text, old=False):
        if not depth and kind == "[":
            start = offset
        elif not depth and kind not in ("{", "}", ","):
            line = text.count("\n", 0, offset) + 1
            raise ParseError(f"Line {line}: There is text outside the ads' brackets", "Remove it.")
        depth += (kind == "[") - (kind == "]")
        if not depth and kind == "]":
            yield bracketed_ad(text, start, offset + 1)
    if depth:
        bracketed_ad(text, start, len(text))  # names the bracket that was left open


def bracketed_ad(text: str, start: int, end: int) -> list[tuple[str, Stored]]:
    try:
        _, names, trees = value_tree(parse(text[start:end]))
    except ParseError as error:
        offset = start + error.column - 1
        line, column = text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset)
        cause = error.cause.replace(f"at column {error.column}", f"at column {column}")
        raise ParseError(f"Line {line}: {cause}", error.fix, column) from None
    return list(zip(names, map(stored_tree, trees), strict=True))
