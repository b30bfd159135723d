"""Conversions between types, which the other families share."""

from __future__ import annotations

from pool_daemons.classad.forms import value_tree
from pool_daemons.classad.operators import NUMBERS, TIMES, mismatch
from pool_daemons.classad.tree import levels
from pool_daemons.classad.unparser import NEW
from pool_daemons.classad.values import ERROR, MAX_INT, MIN_INT, UNDEFINED, AbsTime, Special

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from pool_daemons.classad.functions import Function
    from pool_daemons.classad.runtime import Run

LEADING_NUMBER = (
    r"(?ai)\s*+(?:(?P<hex>[-+]?0x(?:[\da-f]+\.?[\da-f]*|\.[\da-f]+)(?:p[-+]?\d+)?)"
    r"|[-+]?(?:inf|nan|(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?))"
)


def leading_number(text: str) -> int | float | None:
    """The number that starts `text`, as C's strtod reads it, except that a whole number keeps every digit."""
    if len(text) < 19 and text.isascii() and text.isdigit():
        return int(text)
    import re

    match = re.match(LEADING_NUMBER, text)
    if not match:
        return None
    digits = match[0].strip()
    if digits[1:].isdigit() and digits[0] != "." and len(digits) <= 20 and 0 < abs(int(digits)) <= MAX_INT:
        return int(digits)
    try:
        return float.fromhex(digits) if match["hex"] else float(digits)
    except OverflowError:
        return None


def truncated(number: float) -> Any:
    return int(number) if MIN_INT <= number <= MAX_INT else ERROR


def to_number(value: Any) -> Any:
    if type(value) is str:
        number = leading_number(value)
        return ERROR if number is None else number
    return value if type(value) in NUMBERS else value.seconds if type(value) in TIMES else mismatch(value)


def to_integer(run: Run, value: Any) -> Any:
    number = to_number(value)
    return number if type(number) is Special else truncated(number)


def to_real(run: Run, value: Any) -> Any:
    number = to_number(value)
    return number if type(number) is Special else float(number)


def to_boolean(run: Run, value: Any) -> Any:
    if type(value) is str:
        return {"true": True, "false": False}.get(value.lower(), UNDEFINED)
    number = ERROR if type(value) is AbsTime else to_number(value)
    return number if type(number) is Special else number != 0


def to_string(run: Run, value: Any) -> Any:
    if type(value) in (str, Special):
        return value
    if type(value) in TIMES:
        from pool_daemons.classad.times import time_text

        return time_text(value)
    return NEW.literal(value) if type(value) in NUMBERS else written(value, run)


def written(value: Any, run: Run) -> str:
    """A value in HTCondor's bracketed syntax, paid for before it is built."""
    tree = value_tree(value, run)
    for level in levels(tree):
        run.spend(4 * len(level))
        for node in level:
            for part in node[1] if node[0] == "ad" else node[1:]:
                if type(part) is str:
                    run.spend(len(part) // 8)
    return NEW.text(tree)


def to_strings(run: Run, values: Any) -> Any:
    """Each value as a string; or the first that is UNDEFINED or ERROR."""
    texts = []
    for value in values:
        if type(value) is Special:
            return value
        texts.append(value if type(value) is str else to_string(run, value))
    return texts


FUNCTIONS: dict[str, Function] = {"int": to_integer, "real": to_real, "bool": to_boolean, "string": to_string}
