"""Searching and summing lists."""

from __future__ import annotations

from pool_daemons.classad.operators import ARITHMETIC, COMPARISONS, NUMBERS, mismatch
from pool_daemons.classad.runtime import CONTAINERS, Items, Record
from pool_daemons.classad.values import ERROR, UNDEFINED, to_bytes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from pool_daemons.classad.functions import Function
    from pool_daemons.classad.runtime import Run

COMPARISONS_BY_NAME = {{"=?=": "is", "=!=": "isnt"}.get(symbol, symbol): code for symbol, code in COMPARISONS.items()}


def size(run: Run, value: Any) -> Any:
    if type(value) is str:
        return len(to_bytes(value))
    if type(value) is Items:
        return len(value.entries)
    if type(value) is not Record:
        return mismatch(value)
    count = len(value.ad())
    run.spend(count)  # counting merges an ad with its parent
    return count


def membership(symbol: str) -> Function:
    compare, is_strict = COMPARISONS[symbol], symbol == "=="

    def member(run: Run, wanted: Any, items: Any) -> Any:
        if items is UNDEFINED or (is_strict and wanted is UNDEFINED):
            return UNDEFINED
        if type(items) is not Items or type(wanted) in CONTAINERS or (is_strict and wanted is ERROR):
            return ERROR
        return any(compare(item, wanted, run) is True for item in items.each(run))

    return member


def compare_each(every: bool) -> Function:
    def function(run: Run, symbol: Any, items: Any, other: Any) -> Any:
        if type(symbol) is not str:
            return mismatch(symbol)
        compare = COMPARISONS_BY_NAME.get(symbol)
        if compare is None:
            return ERROR
        if type(items) is not Items:
            return mismatch(items)
        for item in items.each(run):
            verdict = compare(item, other, run)
            if verdict is not every:
                return False if verdict is UNDEFINED else verdict
        return every

    return function


def total(numbers: list[Any]) -> Any:
    result = numbers[0] if numbers else 0
    for number in numbers[1:]:
        result = ARITHMETIC["+"](result, number)
    return result


def average(numbers: list[Any]) -> Any:
    return ARITHMETIC["/"](total(numbers), float(len(numbers))) if numbers else 0


def extreme(pick: Callable[[list[Any]], Any]) -> Callable[[list[Any]], Any]:
    def summary(numbers: list[Any]) -> Any:
        if len(numbers) < 2:
            return numbers[0] if numbers else UNDEFINED
        return (float if float in map(type, numbers) else int)(pick(numbers))

    return summary


def over_numbers(summary: Callable[[list[Any]], Any]) -> Function:
    """A function of a list of numbers, in which undefined items are skipped."""

    def function(run: Run, items: Any) -> Any:
        if type(items) is not Items:
            return mismatch(items)
        numbers = [item for item in items.values(run) if item is not UNDEFINED]
        return summary(numbers) if NUMBERS.issuperset(map(type, numbers)) else ERROR

    return function


FUNCTIONS: dict[str, Function] = {
    "size": size,
    "member": membership("=="),
    "identicalmember": membership("=?="),
    "anycompare": compare_each(every=False),
    "allcompare": compare_each(every=True),
    "sum": over_numbers(total),
    "avg": over_numbers(average),
    "min": over_numbers(extreme(min)),
    "max": over_numbers(extreme(max)),
}
