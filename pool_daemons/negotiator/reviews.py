"""When each waiting group's case for room is heard."""

from collections import OrderedDict
from collections.abc import Callable, Iterator
from itertools import islice

from pool_daemons.negotiator.claims import Claim
from pool_daemons.negotiator.demand import Group
from pool_daemons.negotiator.reclaim import Reclaim
from pool_daemons.negotiator.shares import Submitter
from pool_daemons.negotiator.slots import Slots
from pool_daemons.negotiator.turns import SLICE, Stopwatch, Turns

# Going through all groups and claims again is put off only where it is costly: by this many times what it took.
REST_RATIO = 10
FREE_SECONDS = 0.002
LONGEST_REST = 5.0
HEARD_AT_ONCE = 4  # groups, for each claim that falls idle during a rest


class Reviews:
    """A group is heard as soon as it starts to wait, and again whenever claims or priorities have changed."""

    def __init__(self, slots: Slots, turns: Turns, stopwatch: Stopwatch) -> None:
        self._slots = slots
        self._turns = turns
        self._stopwatch = stopwatch
        self._hopeful: dict[Group, None] = {}  # waiting, and not known to suit no slot at all
        self._queues: OrderedDict[Submitter, OrderedDict[Group, None]] = OrderedDict()
        self._outdated = False
        self._spent = 0.0
        self._rest_until = 0.0

    def add(self, group: Group) -> None:
        if group.wanted:
            self._hopeful[group] = None
            self._queues.setdefault(group.submitter, OrderedDict())[group] = None

    def drop(self, group: Group) -> None:
        self._hopeful.pop(group, None)

    def repeat(self) -> None:
        self._outdated = bool(self._hopeful)

    def fell_idle(self, claim: Claim) -> None:
        self.repeat()
        slot = self._slots.by_family.get(claim.family)
        if look := slot and self._slots.wholes.look_of(slot.name):
            takers = (group for group in self._hopeful if not self._slots.wholes.ruled_out(group.shape, look))
            for group in list(islice(takers, HEARD_AT_ONCE)):
                self.add(group)

    def deadline(self, now: float) -> float | None:
        if not self._slots.claims_of:
            return None
        return now if self._queues else self._rest_until if self._outdated else None

    def hear(self, reclaim: Callable[[], Reclaim], now: float) -> Reclaim | None:
        """Returns what `reclaim` made, if any group had a case."""
        if not self._slots.claims_of:  # the first claim brings everyone back
            self._queues.clear()
            return None
        self._rest_until = min(self._rest_until, now + LONGEST_REST)
        if self._outdated and now >= self._rest_until:
            self._outdated = False
            for group in sorted(self._hopeful, key=lambda group: group.order):
                self.add(group)
        if not self._queues:
            return None
        began = self._stopwatch()
        made = self._hear_some(reclaim, now, lambda: self._stopwatch() > began + SLICE)
        self._rest_until = max(self._rest_until, now + REST_RATIO * max(0.0, self._spent - FREE_SECONDS))
        if not self._queues:
            self._spent = 0.0
        return made

    def _hear_some(self, reclaim: Callable[[], Reclaim], now: float, out_of_time: Callable[[], bool]) -> Reclaim | None:
        made, wholes, unfinished = None, self._slots.wholes, []
        for group in self._in_turn():
            if not group.wanted:
                self.drop(group)
            elif self._turns.may_serve(group) or not wholes.search(group.shape, now, out_of_time):
                unfinished.append(group)
            elif suitable := wholes.suitable(group.shape):
                group.waiting_since = now if group.waiting_since is None else group.waiting_since
                began = self._stopwatch()
                made = made or reclaim()
                made.make_room(group, suitable)
                self._spent += self._stopwatch() - began
            else:
                self.drop(group)
                wholes.sleep(group.shape)
            if out_of_time():
                break
        for group in unfinished:
            self.add(group)
        return made

    def _in_turn(self) -> Iterator[Group]:
        """One group of each submitter at a time, so that nobody's many or costly groups hold up the others'."""
        while self._queues:
            submitter, queue = self._queues.popitem(last=False)
            group, _ = queue.popitem(last=False)
            if queue:
                self._queues[submitter] = queue
            yield group
