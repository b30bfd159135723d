"""Concurrency limits as jobs state them: `licence, database:3`."""

import math

Limits = tuple[tuple[str, float], ...]

# That one slot counts for, in weight or of a limit. A larger one would swamp the running totals for good.
LARGEST_CHARGE = 10**10


def parse_limits(text: str) -> Limits:
    amounts: dict[str, float] = {}
    for item in text.lower().replace(",", " ").split():
        name, _, count = item.partition(":")
        amounts[name] = min(amounts.get(name, 0) + units(count), LARGEST_CHARGE)
    return tuple(amounts.items())


def units(count: str) -> float:
    """Anything but a positive number counts as one, so that no job can slip under a limit or raise it."""
    try:
        amount = float(count)
    except ValueError:
        return 1
    return amount if 0 < amount < math.inf else 1
