"""Attributes as MessagePack carries them: scalars bare, and anything else as a 1-tuple of its text."""

from __future__ import annotations

from pool_daemons.classad.expr import Expr, Stored
from pool_daemons.classad.forms import unparse
from pool_daemons.classad.lexer import ParseError
from pool_daemons.classad.parser import parse
from pool_daemons.classad.values import MAX_INT, MIN_INT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pool_daemons.classad import Value

WireValue = bool | int | float | str | tuple[str]
WireAd = dict[str, WireValue]


def to_wire(value: Stored | Value) -> WireValue:
    if isinstance(value, str):
        return value if value.isascii() or is_utf8(value) else (unparse(value),)
    if isinstance(value, (int, float)):
        return value
    return (value.text if type(value) is Expr else unparse(value),)


def from_wire(value: WireValue) -> Stored:
    if isinstance(value, (str, float)) or (isinstance(value, int) and MIN_INT <= value <= MAX_INT):
        return value
    if isinstance(value, int):
        raise ParseError(f"The number {value} does not fit in 64 bits", "Send it as a real or a string.")
    return parse(value[0])


def is_utf8(text: str) -> bool:
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True
