"""Functions of lists that are written as one string, such as "a, b, c"."""

from __future__ import annotations

from pool_daemons.classad.functions.conversions import leading_number, truncated
from pool_daemons.classad.operators import mismatch
from pool_daemons.classad.values import ERROR, UNDEFINED, to_bytes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from pool_daemons.classad.functions import Function
    from pool_daemons.classad.runtime import Run

DELIMITERS = ", "
SEARCH_DELIMITERS = ", \t\r\n"  # HTCondor's membership and subset tests split at more than the rest


def pieces_of(run: Run, text: str, delimiters: str) -> list[bytes]:
    marks = to_bytes(delimiters)
    raw = to_bytes(text).translate(bytes.maketrans(marks, bytes(len(marks))))
    run.spend(raw.count(0) // 2)
    return raw.split(b"\0")


def items_of(run: Run, text: str, delimiters: str) -> list[bytes]:
    """The items, trimmed of white space; empty ones are dropped."""
    return list(filter(None, map(bytes.strip, pieces_of(run, text, delimiters))))


def all_strings(*values: Any) -> bool:
    return all(type(value) is str for value in values)


def size(run: Run, text: Any, delimiters: Any = DELIMITERS) -> Any:
    return len(items_of(run, text, delimiters)) if all_strings(text, delimiters) else ERROR


def over_numbers(summary: Callable[[list[Any]], float], if_empty: object) -> Function:
    """The result is a whole number if every item is written as one."""

    def function(run: Run, text: Any, delimiters: Any = DELIMITERS) -> Any:
        if not all_strings(text, delimiters):
            return ERROR
        items = items_of(run, text, delimiters)
        run.spend(4 * len(items))
        numbers = [leading_number(item.decode("latin-1")) for item in items]
        if None in numbers or not numbers:
            return ERROR if numbers else if_empty
        result = summary(numbers)
        return float(result) if b"".join(items).strip(b"+-0123456789") else truncated(result)

    return function


def lenient(function: Callable[[Run, str, str, str, bool], bool], ignore_case: bool) -> Function:
    """Give `function` two strings and the delimiters. One undefined argument counts as an empty string."""

    def checked(run: Run, first: Any, second: Any, delimiters: Any = UNDEFINED) -> Any:
        if not all(type(value) is str or value is UNDEFINED for value in (first, second, delimiters)):
            return ERROR
        if first is UNDEFINED and second is UNDEFINED:
            return UNDEFINED
        delimiters = SEARCH_DELIMITERS if delimiters is UNDEFINED else delimiters
        return function(run, first or "", second or "", delimiters, ignore_case)

    return checked


def item_set(run: Run, text: str, delimiters: str, ignore_case: bool) -> set[bytes]:
    items = items_of(run, text, delimiters)
    return set(map(bytes.lower, items) if ignore_case else items)


def is_member(run: Run, item: str, text: str, delimiters: str, ignore_case: bool) -> bool:
    raw = to_bytes(item)
    return (raw.lower() if ignore_case else raw) in item_set(run, text, delimiters, ignore_case)


def is_subset(run: Run, part: str, whole: str, delimiters: str, ignore_case: bool) -> bool:
    wanted = item_set(run, part, delimiters, ignore_case)
    return wanted <= item_set(run, whole, delimiters, ignore_case) if wanted else not part


def intersect(run: Run, first: Any, second: Any, delimiters: Any = DELIMITERS) -> Any:
    if not all_strings(first, second, delimiters):
        return mismatch(first, second, delimiters)
    left, right = (set(pieces_of(run, text, delimiters or DELIMITERS)) for text in (first, second))
    return any(left & right)  # alone in the family, this one does not trim its items


FUNCTIONS: dict[str, Function] = {
    "stringlistsize": size,
    "stringlistsum": over_numbers(sum, 0.0),
    "stringlistavg": over_numbers(lambda numbers: sum(numbers) / len(numbers), 0.0),
    "stringlistmin": over_numbers(min, UNDEFINED),
    "stringlistmax": over_numbers(max, UNDEFINED),
    "stringlistmember": lenient(is_member, ignore_case=False),
    "stringlistimember": lenient(is_member, ignore_case=True),
    "stringlistsubsetmatch": lenient(is_subset, ignore_case=False),
    "stringlistisubsetmatch": lenient(is_subset, ignore_case=True),
    "stringlistsintersect": intersect,
}
