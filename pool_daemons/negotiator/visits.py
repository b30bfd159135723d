"""Startds that keep runs for a schedd which is not attached to them.

Only a schedd opens that connection. One that has finished with a run, and then lost the word to forget it, has no other
reason to: the run's files and account would be kept for a week.
"""

from collections.abc import Iterable

from pool_daemons.negotiator.demand import Schedd
from pool_daemons.negotiator.matches import Outbox
from pool_daemons.negotiator.slots import Slots
from pool_daemons.wire.matching import AdChange, Visit

AWAITED = "AwaitedSchedds"
REMINDER_SECONDS = 30.0


class Visits:
    def __init__(self, slots: Slots) -> None:
        self._slots = slots
        self._awaiting: dict[str, None] = {}  # names of slots
        self._reminded_at = 0.0

    def notice(self, change: AdChange) -> None:
        if AWAITED in change.attributes:
            self._awaiting[change.name] = None

    def deadlines(self) -> list[float]:
        return [self._reminded_at + REMINDER_SECONDS] if self._awaiting else []

    def remind(self, schedds: Iterable[Schedd], now: float) -> Outbox:
        if not self._awaiting or self._reminded_at <= now < self._reminded_at + REMINDER_SECONDS:
            return []
        self._reminded_at = now
        slots = [
            slot for slot in map(self._slots.by_name.get, self._awaiting) if slot and slot.ad.text(AWAITED.lower())
        ]
        self._awaiting = dict.fromkeys(slot.name for slot in slots)
        awaited = {slot.ad.text("myaddress"): slot.ad.text(AWAITED.lower()).split(",") for slot in slots}
        return [(schedd.link, Visit(at)) for schedd in schedds for at, names in awaited.items() if schedd.name in names]
