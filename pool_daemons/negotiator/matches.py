"""Matches from when they are sent until the startd has answered."""

import heapq
from collections import OrderedDict, deque
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import count

from pool_daemons.negotiator.claims import Claim
from pool_daemons.negotiator.demand import Group
from pool_daemons.negotiator.shapes import Shape
from pool_daemons.negotiator.shares import Charge, Ledger
from pool_daemons.negotiator.slots import Slot, Slots
from pool_daemons.negotiator.verdicts import Verdict
from pool_daemons.wire.matching import Match
from pool_daemons.wire.message import Message

Outbox = list[tuple[Hashable, Message]]

PENDING_SECONDS = 30.0
DOUBT_SECONDS = 1.0  # for word of a match to come, once a daemon that was to carry it has gone


@dataclass(slots=True)
class Sent:
    group: Group
    slot: str
    charge: Charge
    victims: Sequence[Claim]
    expires: float
    pending: bool = True


class Matches:
    def __init__(self, prefix: str, ledger: Ledger, slots: Slots, outbox: Outbox) -> None:
        self.total = 0
        self._prefix = prefix
        self._ledger = ledger
        self._slots = slots
        self._outbox = outbox
        # Oldest first. A settled match stays, since the schedd's word that it was refused may come after the startd's.
        self._sent: OrderedDict[str, Sent] = OrderedDict()
        self._evictions: dict[str, Slot] = {}
        self._refused: list[Sent] = []
        self._doubted: list[str] = []
        self._doubts: deque[tuple[float, list[str]]] = deque()  # each with when it ends
        self._pauses: list[tuple[float, int, Shape]] = []
        self._pause_numbers = count()

    def send(self, group: Group, slot: Slot, verdict: Verdict, now: float, victims: Sequence[Claim] = ()) -> None:
        self.total += 1
        claim = f"{self._prefix}#{self.total}"
        charge = charge_for(group, verdict)
        self._sent[claim] = Sent(group, slot.name, charge, victims, now + PENDING_SECONDS)
        self._ledger.stop_setting_aside(group)
        self._ledger.charge(charge)
        self._slots.promise(slot.name, claim, verdict.needs)
        for victim in victims:
            self._evictions[claim] = slot
            victim.evicted = True
            self._slots.pledge(victim, True)
        group.sent += 1
        group.waiting_since = None
        if group.floor:
            group.floor.holder = group if group.is_gathering else None
        match = Match(group.number, claim, slot.name, slot.ad.text("myaddress"), [victim.id for victim in victims])
        self._outbox.append((group.schedd.link, match))

    def evicting(self) -> list[Slot]:
        return list(self._evictions.values())

    def granted(self, claim: Claim) -> None:
        if sent := self._sent.get(claim.id):
            claim.origin = sent.group
            sent.group.shape.refusals.pop(sent.slot, None)

    def settle(self, claim: str) -> None:
        sent = self._sent.get(claim)
        if sent and sent.pending:
            sent.pending = False
            self._evictions.pop(claim, None)
            self._ledger.release(sent.charge)
            self._slots.end_promise(sent.slot, claim)
            for victim in sent.victims:
                victim.evicted = False
                self._slots.pledge(victim, False)

    def decline(self, link: Hashable, claim: str, failed: bool) -> None:
        sent = self._sent.get(claim)
        if sent and sent.group.schedd.link == link:
            self.settle(claim)
            if failed:
                self._refused.append(sent)

    def doubt(self, claims: Iterable[str]) -> None:
        self._doubted += claims

    def pending(self, link: Hashable = None) -> list[str]:
        """All, or those that went to one schedd."""
        return [claim for claim, sent in self._sent.items() if sent.pending and link in (None, sent.group.schedd.link)]

    def pass_time(self, now: float) -> list[Shape]:
        """Give up on old matches. Returns the shapes that may again be offered a slot that refused them."""
        if self._doubted:
            self._doubts.append((now + DOUBT_SECONDS, self._doubted))
            self._doubted = []
        while self._doubts and self._doubts[0][0] <= now:
            for claim in self._doubts.popleft()[1]:
                self.settle(claim)
        while self._sent and self._sent[oldest := next(iter(self._sent))].expires <= now:
            self.settle(oldest)
            del self._sent[oldest]
        for sent in self._refused:
            shape = sent.group.shape
            heapq.heappush(self._pauses, (shape.refused_by(sent.slot, now), next(self._pause_numbers), shape))
        self._refused.clear()
        pardoned = []
        while self._pauses and self._pauses[0][0] <= now:
            pardoned.append(heapq.heappop(self._pauses)[-1])
        return pardoned

    def rewind(self, seconds: float) -> None:
        for sent in self._sent.values():
            sent.expires -= seconds
        for shape in {shape for _, _, shape in self._pauses}:
            shape.refusals.clear()
        self._doubts = deque((until - seconds, claims) for until, claims in self._doubts)
        self._pauses = [(until - seconds, number, shape) for until, number, shape in self._pauses]

    def deadlines(self) -> list[float]:
        oldest = [next(iter(self._sent.values())).expires] if self._sent else []
        return oldest + [waits[0][0] for waits in (self._pauses, self._doubts) if waits]


def charge_for(group: Group, verdict: Verdict) -> Charge:
    return Charge(group.submitter, verdict.weight, verdict.limits, group)
