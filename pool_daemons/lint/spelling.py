"""Telling a slip of the keys from a name of the user's own, which must not be called a mistake."""

from __future__ import annotations

DIGITS = str.maketrans("", "", "0123456789_")
SHORTEST_WITH_TWO_SLIPS = 10
LONGEST = 80


def meant(word: str, known: list[str]) -> str:
    """The known name that is one slip from `word`, or two if that is long; empty if there is none."""
    typed = word.lower()
    if not 3 < len(typed) <= LONGEST:
        return ""
    for allowed in (1, 2) if len(typed) >= SHORTEST_WITH_TWO_SLIPS else (1,):
        for name in known:
            if abs(len(name) - len(typed)) <= allowed and within(typed, name.lower(), allowed):
                # START2 is somebody's second START.
                is_numbered = any(map(str.isdigit, typed)) and typed.translate(DIGITS) == name.lower().translate(DIGITS)
                return "" if is_numbered else name
    return ""


def within(first: str, second: str, slips: int) -> bool:
    """Whether so many letters added, dropped, changed or swapped turn one into the other."""
    if first == second or not slips:
        return first == second
    start = 0
    while first[start : start + 1] == second[start : start + 1]:
        start += 1
    first, second, slips = first[start:], second[start:], slips - 1
    return (
        within(first[1:], second[1:], slips)
        or within(first[1:], second, slips)
        or within(first, second[1:], slips)
        or (first[:2] == second[1::-1] and within(first[2:], second[2:], slips))
    )
