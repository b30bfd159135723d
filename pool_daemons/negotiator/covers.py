"""Which claims would have to end before a job fits on a slot."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from pool_daemons.negotiator.claims import Claim
from pool_daemons.negotiator.market import Look
from pool_daemons.negotiator.resources import Resources, added, never_negative, times_within
from pool_daemons.negotiator.shapes import Shape
from pool_daemons.negotiator.shares import Ledger, Submitter
from pool_daemons.negotiator.slots import Slot, Slots
from pool_daemons.negotiator.verdicts import Verdict


class Candidate(NamedTuple):
    claim: Claim
    slot: Slot
    verdict: Verdict  # on the slot with no claims


class Cover(NamedTuple):
    claims: list[Claim]
    slot: Slot
    verdict: Verdict


def candidates(
    slots: Slots, claims: Iterable[Claim], shape: Shape, suitable: dict[Look, Verdict], now: float
) -> Iterator[Candidate]:
    """Those of the claims that are on a slot where the shape could run."""
    for claim in claims:
        slot = slots.by_family.get(claim.family)
        look = slot and slots.wholes.look_of(slot.name)
        if slot and look in suitable and look and not shape.shuns(slot.name, now):
            yield Candidate(claim, slot, suitable[look])


def covers(slots: Slots, ordered: Iterable[Candidate]) -> Iterator[Cover]:
    """Take claims in order, and yield a set whenever those taken on one slot make enough room."""
    taken: dict[Slot, list[Claim]] = {}
    rooms: dict[Slot, Resources] = {}
    for claim, slot, verdict in ordered:
        if slot not in taken:
            taken[slot], rooms[slot] = [], never_negative(slots.unpromised(slot))
        if times_within(verdict.needs, rooms[slot]):
            continue  # something other than room is in the way
        taken[slot].append(claim)
        rooms[slot] = added(rooms[slot], [claim.resources])
        if times_within(verdict.needs, rooms[slot]):
            yield Cover(fewest(taken.pop(slot), rooms.pop(slot), verdict.needs), slot, verdict)


def fewest(claims: list[Claim], room: Resources, needs: Resources) -> list[Claim]:
    """Spare the claims without which the room is still enough, the last taken first."""
    needed = []
    for claim in reversed(claims):
        smaller = added(room, [claim.resources], -1)
        if times_within(needs, smaller):
            room = smaller
        else:
            needed.append(claim)
    return needed


def fair_to_take(ledger: Ledger, taker: Submitter, claims: Iterable[Claim], now: float) -> bool:
    losses: dict[Submitter, float] = {}
    for claim in claims:
        losses[claim.charge.submitter] = losses.get(claim.charge.submitter, 0) + claim.charge.weight
    return all(holder is taker or ledger.outranks(taker, holder, loss, now) for holder, loss in losses.items())
