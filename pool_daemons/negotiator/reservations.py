"""What is kept from other jobs while it is gathered for one: room on a partitionable slot, or quota and limits.

Idle cores and licences are the price, so a reservation runs out. A group's first ones are brief. After that it waits
only for jobs that have started since, which shows both that it is being overtaken and that those jobs do end; and it
holds on for as long as it has already waited, which in the end outlasts them.
"""

from dataclasses import dataclass

from pool_daemons.negotiator.covers import Cover
from pool_daemons.negotiator.demand import Group
from pool_daemons.negotiator.matches import Matches, charge_for
from pool_daemons.negotiator.resources import times_within
from pool_daemons.negotiator.shares import Charge, Ledger
from pool_daemons.negotiator.slots import Slot, Slots
from pool_daemons.negotiator.verdicts import judge

BRIEF_SECONDS = 10.0


@dataclass(slots=True, eq=False)
class Reservation:
    group: Group
    cover: Cover
    expires: float


class Reservations:
    def __init__(self, ledger: Ledger, slots: Slots, matches: Matches) -> None:
        self._ledger = ledger
        self._slots = slots
        self._matches = matches
        self._on: dict[Slot, Reservation] = {}
        self._of: dict[Group, list[Reservation]] = {}
        self._set_aside_until: dict[Group, float] = {}

    def __len__(self) -> int:
        return len(self._on)

    def room_for_more(self, group: Group) -> bool:
        return len(self._of.get(group, ())) < group.wanted

    def make(self, group: Group, cover: Cover, now: float) -> bool:
        """Refused if quotas and limits would not let the job start, along with those that have reservations."""
        charge = charge_for(group, cover.verdict)
        jobs = len(self._of.get(group, ())) + 1
        limits = tuple((name, jobs * amount) for name, amount in charge.limits)
        if not self._ledger.allows(charge._replace(weight=jobs * charge.weight, limits=limits)):
            return False
        self._on[cover.slot] = reservation = Reservation(group, cover, now + patience(group, now))
        self._of.setdefault(group, []).append(reservation)
        self._slots.reserve(cover.slot, cover.verdict.needs)
        self._ledger.expect(group.submitter, cover.verdict.weight)
        for claim in cover.claims:
            self._slots.pledge(claim, True)
        return True

    def set_aside(self, group: Group, charge: Charge, now: float) -> None:
        """Lasts until the group's next match."""
        self._ledger.set_aside[group] = charge
        self._set_aside_until[group] = now + patience(group, now)

    def _end(self, reservation: Reservation) -> None:
        group, cover = reservation.group, reservation.cover
        del self._on[cover.slot]
        self._of[group].remove(reservation)
        if not self._of[group]:
            del self._of[group]
        self._slots.reserve(cover.slot, {})
        self._ledger.expect(group.submitter, -cover.verdict.weight)
        for claim in cover.claims:
            self._slots.pledge(claim, claim.evicted)

    def trim(self, group: Group) -> None:
        """Give up those that the group has no jobs left for."""
        while len(self._of.get(group, ())) > group.wanted:
            self._end(self._of[group][-1])
        if not group.wanted:
            self._ledger.stop_setting_aside(group)

    def expire(self, now: float) -> None:
        for slot, reservation in list(self._on.items()):
            if now >= reservation.expires or self._slots.by_name.get(slot.name) is not slot:
                reservation.group.gave_up_at = now
                self._end(reservation)
        for group in [group for group, until in self._set_aside_until.items() if now >= until]:
            del self._set_aside_until[group]
            if group in self._ledger.set_aside:
                group.gave_up_at = now
                self._ledger.stop_setting_aside(group)

    def rewind(self, seconds: float) -> None:
        for reservation in self._on.values():
            reservation.expires -= seconds
        self._set_aside_until = {group: until - seconds for group, until in self._set_aside_until.items()}

    def collect(self, changed: list[Slot], now: float) -> None:
        """Match wherever the room is now there."""
        for slot in changed:
            if reservation := self._on.get(slot):
                self.trim(reservation.group)
                room = self._slots.unpromised(slot)
                if slot in self._on and times_within(reservation.cover.verdict.needs, room):
                    self._end(reservation)
                    self._match(reservation.group, slot, now)

    def _match(self, group: Group, slot: Slot, now: float) -> None:
        verdict = judge(group.shape.ad, self._slots.view(slot, self._slots.free(slot)), now)
        if verdict and slot.open and self._ledger.allows(charge_for(group, verdict)):
            self._matches.send(group, slot, verdict, now)
        else:
            group.gave_up_at = now


def patience(group: Group, now: float) -> float:
    return BRIEF_SECONDS if group.gave_up_at is None else max(BRIEF_SECONDS, group.waited(now))
