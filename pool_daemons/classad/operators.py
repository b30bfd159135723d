"""What each operator gives for operands that are already evaluated."""

from __future__ import annotations

import operator

from pool_daemons.classad.runtime import CONTAINERS
from pool_daemons.classad.values import ERROR, INFINITY, MAX_INT, MIN_INT, UNDEFINED, AbsTime, RelTime, to_bytes, wrap

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from pool_daemons.classad.runtime import Run

    Binary = Callable[[Any, Any], Any]
    Comparison = Callable[[Any, Any, Run], Any]

NUMBERS = frozenset((bool, int, float))
TIMES = (AbsTime, RelTime)
TESTS: dict[str, Binary] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def mismatch(*operands: Any) -> Any:
    """The result for operands of the wrong types: undefined if one is and none is an error."""
    return UNDEFINED if UNDEFINED in operands and ERROR not in operands else ERROR


def truth(value: Any) -> Any:
    """True, False, UNDEFINED or ERROR."""
    return value != 0 if type(value) in NUMBERS else value if value is UNDEFINED else ERROR


def comparison(test: Binary) -> Comparison:
    def compare(left: Any, right: Any, run: Run) -> Any:
        kind, other = type(left), type(right)
        if kind in NUMBERS and other in NUMBERS:
            return test(left, right) if kind is other else test(float(left), float(right))
        if kind is str and other is str:
            if len(left) > 64 or len(right) > 64:
                run.spend_on(left)
                run.spend_on(right)
            if left.isascii() and right.isascii():
                return test(left.lower(), right.lower())
            return test(to_bytes(left).lower(), to_bytes(right).lower())
        if kind is other and kind in TIMES:
            return test(left.seconds, right.seconds)
        return mismatch(left, right)

    return compare


def identical(left: Any, right: Any, run: Run) -> Any:
    kind = type(left)
    if kind is not type(right):
        return False
    if kind is str:
        run.spend_on(left)
    return ERROR if kind in CONTAINERS else left == right


def not_identical(left: Any, right: Any, run: Run) -> Any:
    return logical_not(identical(left, right, run))


def arithmetic(on_integers: Binary, on_reals: Binary, on_times: Binary) -> Binary:
    def calculate(left: Any, right: Any) -> Any:
        kind, other = type(left), type(right)
        if kind in NUMBERS and other in NUMBERS:
            if kind is float or other is float:
                result = on_reals(left, right)
                return ERROR if result == INFINITY else result  # HTCondor lets only negative overflow through
            result = on_integers(left, right)
            return result if result is ERROR or MIN_INT <= result <= MAX_INT else wrap(result)
        if kind in TIMES or other in TIMES:
            return on_times(left, right) or mismatch(left, right)
        return mismatch(left, right)

    return calculate


def divide_integers(left: int, right: int) -> Any:
    if not right:
        return ERROR
    return min(left // right, MAX_INT) if (left < 0) == (right < 0) else -(-left // right)


def divide_reals(left: float, right: float) -> float:
    if right:
        return left / right
    return left * (-INFINITY if repr(right) == "-0.0" else INFINITY)


def remainder(left: int, right: int) -> Any:
    if not right:
        return ERROR
    return -(-left % abs(right)) if left < 0 else left % abs(right)


def refuse(left: Any, right: Any) -> Any:
    return ERROR


def duration(seconds: float) -> Any:
    return RelTime(seconds) if abs(seconds) <= MAX_INT else ERROR


def add_times(left: Any, right: Any) -> Any:
    if type(left) is RelTime:
        left, right = right, left
    if type(right) is not RelTime or type(left) not in TIMES:
        return ERROR
    if type(left) is RelTime:
        return duration(left.seconds + right.seconds)
    return AbsTime(wrap(left.seconds + int(right.seconds)), left.offset)


def subtract_times(left: Any, right: Any) -> Any:
    if type(left) is AbsTime and type(right) is AbsTime:
        return duration(left.seconds - right.seconds)
    return add_times(left, RelTime(-right.seconds)) if type(right) is RelTime else ERROR


def multiply_times(left: Any, right: Any) -> Any:
    if type(right) is RelTime:
        left, right = right, left
    return duration(left.seconds * right) if type(left) is RelTime and type(right) in (int, float) else ERROR


def divide_times(left: Any, right: Any) -> Any:
    return duration(left.seconds / right) if type(left) is RelTime and type(right) in (int, float) and right else ERROR


def bitwise(on_integers: Binary) -> Binary:
    def calculate(left: Any, right: Any) -> Any:
        return wrap(on_integers(left, right)) if type(left) is int and type(right) is int else mismatch(left, right)

    return calculate


def shift_right(number: int, places: int) -> int:
    return number >> (places % 64 if number >= 0 else max(0, min(places, 63)))


def negate(value: Any) -> Any:
    kind = type(value)
    if kind is RelTime:
        return RelTime(-value.seconds)
    return wrap(-value) if kind is int else -value if kind is float else mismatch(value)


def logical_not(value: Any) -> Any:
    return value == 0 if type(value) in NUMBERS else mismatch(value)


COMPARISONS: dict[str, Comparison] = {
    **{symbol: comparison(test) for symbol, test in TESTS.items()},
    "=?=": identical,
    "=!=": not_identical,
}
ARITHMETIC: dict[str, Binary] = {
    "+": arithmetic(operator.add, operator.add, add_times),
    "-": arithmetic(operator.sub, operator.sub, subtract_times),
    "*": arithmetic(operator.mul, operator.mul, multiply_times),
    "/": arithmetic(divide_integers, divide_reals, divide_times),
    "%": arithmetic(remainder, refuse, refuse),
    "&": bitwise(operator.and_),
    "|": bitwise(operator.or_),
    "^": bitwise(operator.xor),
    "<<": bitwise(lambda number, places: number << places % 64),
    ">>": bitwise(shift_right),
    ">>>": bitwise(lambda number, places: number % (1 << 64) >> places % 64),
}
UNARY: dict[str, Callable[[Any], Any]] = {
    "-": negate,
    "+": lambda value: value if type(value) in (int, float, RelTime) else mismatch(value),
    "!": logical_not,
    "~": lambda value: ~value if type(value) is int else mismatch(value),
}
