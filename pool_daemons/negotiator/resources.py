"""Amounts of cores, memory and the like, by lower-case name."""

import math
from collections.abc import Iterable

from pool_daemons.classad import Stored, as_number, evaluate
from pool_daemons.negotiator.attributes import Attributes
from pool_daemons.negotiator.limits import LARGEST_CHARGE

Resources = dict[str, float]

# The startd carves these in whole steps, and never less than one.
STEPS = {"cpus": 1, "memory": 128, "disk": 1024}
# A static slot is taken whole, so it has a single resource: itself.
WHOLE_SLOT: Resources = {"": 1}


def resources_of(slot: Attributes) -> Resources:
    names = [*STEPS, *slot.text("machineresources").lower().split()]
    return {name: slot.number(name) for name in names if name in slot and name != "swap"}


def as_attributes(resources: Resources) -> dict[str, Stored]:
    return {name: int(amount) if amount % 1 == 0 else amount for name, amount in resources.items()}


def carved(name: str, requested: float, left: float) -> float:
    step = STEPS.get(name)
    return requested if step is None else min(left, max(1, math.ceil(requested / step)) * step)


def added(base: Resources, others: Iterable[Resources], sign: int = 1) -> Resources:
    total = dict(base)
    for other in others:
        for name, amount in other.items():
            total[name] = total.get(name, 0) + sign * amount
    return total


def never_negative(resources: Resources) -> Resources:
    return {name: max(0, amount) for name, amount in resources.items()}


def times_within(needs: Resources, room: Resources) -> int:
    """How many jobs with these needs the room holds."""
    return max(0, int(min((room.get(name, 0) // amount for name, amount in needs.items() if amount > 0), default=1)))


def weight_of(slot: Attributes, part: Resources | None = None) -> float:
    """What the slot, or a part carved from it, counts for in fair share and quotas."""
    if part is not None:
        slot = Attributes(slot | as_attributes(part))
        if isinstance(slot.get("slotweight"), int | float):  # a plain number describes the slot, not its parts
            del slot["slotweight"]
    weight = as_number(evaluate(slot.get("slotweight"), slot), -1)
    if not 0 <= weight < math.inf:
        weight = slot.number("cpus", 1)
    return min(weight, LARGEST_CHARGE) if weight >= 0 else 1
