"""Rounding, powers and random numbers."""

from __future__ import annotations

import math

from pool_daemons.classad.functions.conversions import to_number, to_real, truncated
from pool_daemons.classad.runtime import Items
from pool_daemons.classad.values import ERROR, INFINITY, Special

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from pool_daemons.classad.functions import Function
    from pool_daemons.classad.runtime import Run

NEGLIGIBLE_STEP = 1e-8


def rounding(to_whole: Callable[[float], int]) -> Function:
    def function(run: Run, value: Any) -> Any:
        number = to_number(value)
        return ERROR if type(number) is Special or not math.isfinite(number) else truncated(to_whole(number))

    return function


def power(run: Run, base: Any, exponent: Any) -> Any:
    if type(base) is int and type(exponent) is int and exponent >= 0:
        return truncated(base**exponent) if exponent < 64 or abs(base) < 2 else ERROR
    base, exponent = to_real(run, base), to_real(run, exponent)
    if type(base) is Special or type(exponent) is Special:
        return ERROR
    try:
        return math.pow(base, exponent)
    except (OverflowError, ValueError):
        if base < 0 and not exponent.is_integer():
            return math.nan
        return math.copysign(INFINITY, base) if exponent % 2 == 1 else INFINITY


def quantize(run: Run, value: Any, step: Any) -> Any:
    """The least multiple of `step` that is at least `value`; with a list, the first item that is."""
    number = to_number(value)
    if type(number) is Special:
        return ERROR
    if type(step) is Items:
        steps = step.values(run)
        if not steps:
            return value
        for step in steps:
            size = to_number(step)
            if type(size) is Special:
                return ERROR
            if size >= number:
                return step
    size = to_number(step)
    if type(size) is Special:
        return ERROR
    if abs(size) <= NEGLIGIBLE_STEP:
        return value
    if type(value) is int and type(step) is int:
        return truncated(-(-value // step) * step)
    quotient = number / size
    return (math.copysign(math.ceil(quotient), quotient) if math.isfinite(quotient) else quotient) * size


def random_below(run: Run, limit: Any = 1.0) -> Any:
    import random

    if type(limit) is int and limit > 0:
        return random.randrange(limit)
    return random.random() * limit if type(limit) is float and limit > 0 else ERROR


FUNCTIONS: dict[str, Function] = {
    "floor": rounding(math.floor),
    "ceiling": rounding(math.ceil),
    "ceil": rounding(math.ceil),
    "round": rounding(round),
    "pow": power,
    "quantize": quantize,
    "random": random_below,
}
