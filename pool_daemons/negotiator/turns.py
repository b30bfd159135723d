"""Hands out free slots, one at a time, to whoever is furthest below their share."""

import heapq
from collections.abc import Callable, Iterable

from pool_daemons.negotiator.demand import Group
from pool_daemons.negotiator.matches import Matches, charge_for
from pool_daemons.negotiator.quotas import Branch
from pool_daemons.negotiator.shares import Ledger, Submitter
from pool_daemons.negotiator.slots import Slots

Stopwatch = Callable[[], float]

SLICE = 0.02  # seconds of work before the daemon attends to its connections again
ALLOWANCE = 0.06  # seconds of searching with no match for one submitter, before all the others have had theirs


class Line:
    """Submitters in the order in which they are served. Serving one changes no standing but its own and its groups'."""

    def __init__(self, ledger: Ledger, submitters: Iterable[Submitter], now: float) -> None:
        self._ledger = ledger
        self._now = now
        self._heaps: dict[tuple[Branch, ...], list[tuple[float, str, Submitter]]] = {}
        for submitter in submitters:
            self.join(submitter)

    def __bool__(self) -> bool:
        return bool(self._heaps)

    def join(self, submitter: Submitter) -> None:
        entry = self._ledger.standing(submitter, self._now), submitter.name, submitter
        heapq.heappush(self._heaps.setdefault(submitter.path, []), entry)

    def pop(self) -> Submitter:
        path = min(self._heaps, key=lambda path: [(branch.standing(), branch.name) for branch in path])
        submitter = heapq.heappop(self._heaps[path])[-1]
        if not self._heaps[path]:
            del self._heaps[path]
        return submitter


class Turns:
    """A group is awake until it has all it wants, sleeps in the market, or is held back by a limit or quota."""

    def __init__(self, ledger: Ledger, slots: Slots, matches: Matches, stopwatch: Stopwatch) -> None:
        self._ledger = ledger
        self._slots = slots
        self._matches = matches
        self._stopwatch = stopwatch
        self._awake: dict[Submitter, dict[Group, None]] = {}
        self._held_back: dict[Group, None] = {}
        self._effort: dict[Submitter, float] = {}

    @property
    def busy(self) -> bool:
        return bool(self._awake and self._slots.offers)

    def may_serve(self, group: Group) -> bool:
        """Whether a free slot may yet be found for the group."""
        return bool(self._slots.offers) and group in self._awake.get(group.submitter, ())

    def wake(self, group: Group) -> None:
        if group.wanted:
            self._awake.setdefault(group.submitter, {})[group] = None

    def drop(self, group: Group) -> None:
        self._held_back.pop(group, None)
        groups = self._awake.get(group.submitter, {})
        groups.pop(group, None)
        if not groups:
            self._awake.pop(group.submitter, None)

    def serve(self, now: float) -> None:
        if self._ledger.eased:
            self._ledger.eased = False
            for group in self._held_back:
                self.wake(group)
            self._held_back.clear()
        if not self.busy:
            return
        if all(self._effort.get(submitter, 0) >= ALLOWANCE for submitter in self._awake):
            self._effort.clear()
        stop = self._stopwatch() + SLICE

        def out_of_time() -> bool:
            return self._stopwatch() > stop

        line = Line(self._ledger, (each for each in self._awake if self._effort.get(each, 0) < ALLOWANCE), now)
        queues: dict[Submitter, list[Group]] = {}
        while line and self._slots.offers and not out_of_time():
            submitter = line.pop()
            if submitter not in queues:
                queues[submitter] = sorted(self._awake[submitter], key=lambda group: group.order, reverse=True)
            self._take_turn(submitter, queues[submitter], now, out_of_time)
            if queues[submitter]:
                line.join(submitter)
        if not self.busy:
            self._effort.clear()

    def _take_turn(self, submitter: Submitter, queue: list[Group], now: float, out_of_time: Callable[[], bool]) -> None:
        """Match the submitter's first job that can be matched. `queue` has the first group last."""
        while queue:
            group = queue[-1]
            began = self._stopwatch()
            searched = not group.wanted or self._slots.offers.search(group.shape, now, out_of_time)
            self._effort[submitter] = self._effort.get(submitter, 0) + self._stopwatch() - began
            if not searched:
                return
            matched = self._match(group, now)
            if matched:
                self._effort[submitter] = 0
                self.fill(group, now)
            if not matched or not group.wanted:
                queue.pop()
            if matched or out_of_time():
                return

    def fill(self, group: Group, now: float) -> None:
        """A parallel job that has the floor takes all the free slots that it needs."""
        while group.has_floor and self._slots.offers:
            self._slots.offers.search(group.shape, now, lambda: False)
            if not self._match(group, now):
                return

    def _match(self, group: Group, now: float) -> bool:
        offer = self._slots.offers.best(group.shape, now) if group.wanted else None
        if offer and self._ledger.allows(charge_for(group, offer[1])):
            self._matches.send(group, self._slots.by_name[offer[0]], offer[1], now)
            self._slots.refresh()
            if not group.wanted:
                self.drop(group)
            return True
        self.drop(group)
        if group.wanted:
            self._slots.offers.sleep(group.shape)
        if offer:
            self._held_back[group] = None
        return False
