"""Parallel jobs, which need several slots at once.

Such a job wins its first slot as any job does. It then has the floor: free slots go to it first, claims are asked back
for it whoever holds them, and no other parallel job is matched. So two never hold part of the pool each.
"""

from collections.abc import Callable

from pool_daemons.negotiator.demand import Floor, Group
from pool_daemons.negotiator.matches import Outbox
from pool_daemons.negotiator.resources import resources_of, times_within
from pool_daemons.negotiator.slots import Slots
from pool_daemons.wire.matching import Disband


class Gangs:
    def __init__(self, slots: Slots, outbox: Outbox, wake: Callable[[Group], None]) -> None:
        self.floor = Floor()
        self._slots = slots
        self._outbox = outbox
        self._wake = wake
        self._groups: dict[Group, bool] = {}  # and whether it could be matched when last reviewed
        self._disbanding: set[Group] = set()

    def add(self, group: Group) -> None:
        self._groups[group], group.floor = False, self.floor

    def drop(self, group: Group) -> None:
        self._groups.pop(group, None)
        self._disbanding.discard(group)
        if self.floor.holder is group:
            self.floor.holder = None

    def review(self, now: float) -> None:
        for group in self._groups:
            if not group.is_gathering:
                self._disbanding.discard(group)
            group.is_barred = group in self._disbanding or not self._could_fit(group, now)
        holder = self.floor.holder
        if holder and (holder.is_barred or not holder.is_gathering):
            self.floor.holder = None
        # Several hold slots only after a refused claim, or a restart of this daemon.
        for group in [group for group in self._groups if group.is_gathering and group not in self._disbanding]:
            if self.floor.holder is None and not group.is_barred:
                self.floor.holder = group
            elif self.floor.holder is not group:
                self._disbanding.add(group)
                group.is_barred = True
                self._outbox.append((group.schedd.link, Disband(group.number)))
        for group, was_wanted in self._groups.items():
            self._groups[group] = bool(group.wanted)
            if group.wanted and not was_wanted:
                self._wake(group)

    def _could_fit(self, group: Group, now: float) -> bool:
        """Whether the pool would have room for all its nodes if nothing else ran."""
        wholes = self._slots.wholes
        wholes.search(group.shape, now, lambda: False)
        room = sum(
            len(look.members) * (times_within(verdict.needs, resources_of(look.ad)) if "" not in verdict.needs else 1)
            for look, verdict in wholes.suitable(group.shape).items()
        )
        return room >= group.together
