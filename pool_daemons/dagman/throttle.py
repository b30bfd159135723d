"""A line of nodes that wait for their turn, under an overall limit and one for each category."""

from __future__ import annotations

from heapq import heappop, heappush

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pool_daemons.dagman.state import Run

    Entry = tuple[int, int, Run]


class Throttle:
    """Higher priorities go first, and otherwise those that came first. A limit of 0 is no limit."""

    def __init__(self, limit: int, category_limits: dict[str, int] | None = None) -> None:
        self.limit = limit
        self.room = dict(category_limits or {})
        self.inside: set[Run] = set()
        self.waiting: list[Entry] = []
        self._parked: dict[str, list[Entry]] = {}  # those whose category was full
        self._arrivals = 0

    def add(self, run: Run) -> None:
        self._arrivals += 1
        heappush(self.waiting, (-run.node.priority, self._arrivals, run))

    @property
    def could_admit(self) -> bool:
        return bool(self.waiting) and not 0 < self.limit <= len(self.inside)

    def admit(self, most: int) -> list[Run]:
        admitted: list[Run] = []
        while len(admitted) < most and self.could_admit:
            entry = heappop(self.waiting)
            run = entry[2]
            if self.room.get(run.node.category, 1) > 0:
                self.enter(run)
                admitted.append(run)
            else:
                heappush(self._parked.setdefault(run.node.category, []), entry)
        return admitted

    def enter(self, run: Run) -> None:
        self.inside.add(run)
        if run.node.category in self.room:
            self.room[run.node.category] -= 1

    def leave(self, run: Run) -> None:
        self.inside.remove(run)
        category = run.node.category
        if category in self.room:
            self.room[category] += 1
            if self._parked.get(category):
                heappush(self.waiting, heappop(self._parked[category]))

    def turn_away(self) -> None:
        self.waiting.clear()
        self._parked.clear()
