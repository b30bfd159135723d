"""Comparing version strings, in which a run of digits counts as a number."""

from __future__ import annotations

from pool_daemons.classad.functions.strings import ordering
from pool_daemons.classad.operators import TESTS
from pool_daemons.classad.values import ERROR, UNDEFINED

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from pool_daemons.classad.functions import Function
    from pool_daemons.classad.runtime import Run

DIGITS = b"0123456789"


def shared_length(left: bytes, right: bytes) -> int:
    size = min(len(left), len(right))
    differences = int.from_bytes(left[:size]) ^ int.from_bytes(right[:size])
    return size - (differences.bit_length() + 7) // 8


def number_at(text: bytes, start: int) -> bytes:
    rest = text[start:]
    return rest[: len(rest) - len(rest.lstrip(DIGITS))]


def version_order(left: bytes, right: bytes) -> int:
    """Negative, zero or positive. Leading zeros make a number smaller: 000, 00, 01, 010, 09, 0, 1, 9, 10."""
    if left == right:
        return 0
    at = shared_length(left, right)
    start = len(left[:at].rstrip(DIGITS))
    first, second = number_at(left, start), number_at(right, start)
    if first and second:
        zeros = [min(len(number) - len(number.lstrip(b"0")), len(number) - 1) for number in (first, second)]
        if zeros[0] != zeros[1]:
            return zeros[1] - zeros[0]
        if len(first) != len(second) and not zeros[0]:
            return len(first) - len(second)
    return (left + b"\0")[at] - (right + b"\0")[at]


def version_test(symbol: str) -> Function:
    return ordering(lambda left, right: TESTS[symbol](version_order(left, right), 0))


def version_in_range(run: Run, version: Any, lowest: Any, highest: Any) -> Any:
    if UNDEFINED in (lowest, highest):
        return UNDEFINED
    if version is UNDEFINED or ERROR in (version, lowest, highest):
        return ERROR
    at_most = FUNCTIONS["versionle"]
    return at_most(run, lowest, version) and at_most(run, version, highest)


FUNCTIONS: dict[str, Function] = {
    "versioncmp": ordering(version_order),
    "versionlt": version_test("<"),
    "versionle": version_test("<="),
    "versioneq": version_test("=="),
    "versionge": version_test(">="),
    "versiongt": version_test(">"),
    "version_in_range": version_in_range,
}
