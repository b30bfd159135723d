"""Joining, cutting and comparing strings. Positions count bytes, and only ASCII letters have a case."""

from __future__ import annotations

from pool_daemons.classad.functions.conversions import to_string, to_strings
from pool_daemons.classad.lexer import SPACE
from pool_daemons.classad.limits import MAX_TEXT
from pool_daemons.classad.runtime import Abandoned, Items
from pool_daemons.classad.values import ERROR, MAX_INT, UNDEFINED, Special, from_bytes, to_bytes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from pool_daemons.classad.functions import Function
    from pool_daemons.classad.runtime import Run


def joined(run: Run, separator: str, values: Any) -> Any:
    texts = to_strings(run, values)
    if type(texts) is Special:
        return texts
    if sum(map(len, texts)) + len(separator) * (len(texts) - 1) > MAX_TEXT:
        raise Abandoned
    text = separator.join(texts)
    return text if text.isascii() else from_bytes(to_bytes(text))  # halves of a character may have met


def join(run: Run, separator: Any = "", *values: Any) -> Any:
    """Undefined values are skipped, unless there are no others."""
    if not values and type(separator) is Items:
        separator, values = "", (separator,)
    items = values[0].values(run) if len(values) == 1 and type(values[0]) is Items else values
    defined = [item for item in items if item is not UNDEFINED]
    if separator is ERROR:
        return ERROR
    if not defined and (items or separator is UNDEFINED):
        return UNDEFINED
    return joined(run, "" if separator is UNDEFINED else to_string(run, separator), defined)


def substr(run: Run, text: Any, offset: Any, length: Any = MAX_INT) -> Any:
    if UNDEFINED in (text, offset, length):
        return UNDEFINED
    if type(text) is not str or type(offset) is not int or type(length) is not int:
        return ERROR
    return from_bytes(to_bytes(text)[offset:][:length])


def change_case(change: Callable[[bytes], bytes]) -> Function:
    def function(run: Run, value: Any) -> Any:
        text = to_string(run, value)
        return text if type(text) is Special else from_bytes(change(to_bytes(text)))

    return function


def ordering(order: Callable[[bytes, bytes], Any]) -> Function:
    """A function that compares its two arguments as strings."""

    def function(run: Run, left: Any, right: Any) -> Any:
        if UNDEFINED in (left, right):
            return UNDEFINED
        texts = to_strings(run, (left, right))
        return texts if type(texts) is Special else order(*map(to_bytes, texts))

    return function


def byte_order(left: bytes, right: bytes) -> int:
    return (left > right) - (left < right)


def split(run: Run, text: Any, separators: Any = ", \t") -> Any:
    """A separator that is repeated, other than white space, stands round an empty item."""
    if type(text) is not str or type(separators) is not str:
        return ERROR
    run.spend(len(text) // 2)
    raw, marks, space = to_bytes(text), set(to_bytes(separators)), SPACE.encode()
    items, start, last_mark = [], 0, None
    for at, byte in enumerate(raw):
        if byte in marks:
            if at > start:
                items.append(raw[start:at])
            elif byte == last_mark:
                items.append(b"")
            if byte not in space:
                last_mark = byte
            start = at + 1
    if start < len(raw):
        items.append(raw[start:])
    return Items(list(map(from_bytes, items)))


def split_at_sign(lone_part_first: bool) -> Function:
    def function(run: Run, name: Any) -> Any:
        if type(name) is not str:
            return ERROR
        before, sign, after = name.partition("@")
        return Items([before, after] if sign or lone_part_first else ["", name])

    return function


FUNCTIONS: dict[str, Function] = {
    "strcat": lambda run, *values: joined(run, "", values),
    "join": join,
    "substr": substr,
    "toupper": change_case(bytes.upper),
    "tolower": change_case(bytes.lower),
    "strcmp": ordering(byte_order),
    "stricmp": ordering(lambda left, right: byte_order(left.lower(), right.lower())),
    "split": split,
    "splitusername": split_at_sign(lone_part_first=True),
    "splitslotname": split_at_sign(lone_part_first=False),
}
