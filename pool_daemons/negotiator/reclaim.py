"""Makes room for groups that found no free slot.

A claim runs its submitter's jobs one after another without a new match, so nothing changes hands unless it is asked
back. Asking costs little: the running job finishes, and the slot then goes to whoever's turn it is.
"""

from collections.abc import Hashable
from itertools import islice

from pool_daemons.negotiator.claims import Claim
from pool_daemons.negotiator.covers import Candidate, candidates, covers, fair_to_take
from pool_daemons.negotiator.demand import Group, Order, Schedd
from pool_daemons.negotiator.market import Look
from pool_daemons.negotiator.matches import Matches, Outbox, charge_for
from pool_daemons.negotiator.preemption import Preemption
from pool_daemons.negotiator.quotas import Branch
from pool_daemons.negotiator.reservations import BRIEF_SECONDS, Reservations
from pool_daemons.negotiator.resources import added, times_within
from pool_daemons.negotiator.shares import Charge, Ledger, Submitter
from pool_daemons.negotiator.slots import Slots
from pool_daemons.negotiator.verdicts import Verdict
from pool_daemons.wire.matching import HandBack

# Nobody knows which job will end first, so more claims are asked back than are needed.
EXTRA_CLAIMS = 16
BETWEEN_JOBS_SECONDS = 1.0  # an idle claim whose group has more jobs is about to start one


class Reclaim:
    """Lives for one decision, and remembers for that long what it has worked out."""

    def __init__(
        self,
        ledger: Ledger,
        slots: Slots,
        matches: Matches,
        reservations: Reservations,
        schedds: dict[Hashable, Schedd],
        now: float,
    ) -> None:
        self._ledger = ledger
        self._slots = slots
        self._reservations = reservations
        self._preemption = Preemption(ledger, slots, matches)
        self._schedds = {schedd.name: schedd for schedd in schedds.values()}
        self._now = now
        self._asked: dict[Schedd, list[str]] = {}
        self._spare = {claim: None for claim in slots.idle_claims if is_spare(claim, now) and self._schedd_of(claim)}
        self._rival_claims: dict[Submitter, list[Claim]] = {}
        self._queues: dict[Submitter, list[tuple[Order, Claim]]] = {}

    def messages(self) -> Outbox:
        return [(schedd.link, HandBack(claims)) for schedd, claims in self._asked.items()]

    def make_room(self, group: Group, suitable: dict[Look, Verdict]) -> None:
        rivals = self._rivals(group.submitter)
        yielding = list(dict.fromkeys([*self._spare, *rivals, *self._overtakers(group)]))
        if group.has_floor:
            yielding = [claim for claims in self._slots.claims_of.values() for claim in claims]
        yielding = [claim for claim in yielding if self._schedd_of(claim) and not is_gathered(claim)]
        yielding.sort(key=lambda claim: (claim in self._spare, claim.since), reverse=True)
        charge = charge_for(group, min(suitable.values(), key=lambda verdict: verdict.weight))
        if self._ledger.allows(charge):
            found = list(candidates(self._slots, yielding, group.shape, suitable, self._now))
        else:
            found = []
            self._lift_limits(group, charge, yielding)
        # Idle claims first, since they cost nobody anything. Then evictions, which need no waiting.
        if not self._clear_slots(group, [each for each in found if each.claim in self._spare]):
            self._preemption.evict_for(group, suitable, rivals, self._now)
        self._reservations.trim(group)
        if group.wanted:
            # A job that the machine ranks lower would only be evicted again.
            self._clear_slots(
                group,
                [each for each in found if each.claim in self._spare or each.claim.rank <= each.verdict.machine_rank],
            )

    def repay(self, overdrafts: dict[Branch | str, float]) -> None:
        """Claims would otherwise carry on above a limit that was lowered, or a quota that shrank with the pool."""
        claims = [claim for claims in self._slots.claims_of.values() for claim in claims]
        for claim in sorted(claims, key=lambda claim: (claim.asked_of is None, -claim.since)):
            held: dict[Branch | str, float] = dict.fromkeys(claim.charge.submitter.path, claim.charge.weight)
            held.update(claim.charge.limits)
            if any(overdrafts.get(key, 0) > 0 for key in held):
                self._ask_all([claim])
                overdrafts = overdrafts | {key: overdrafts.get(key, 0) - amount for key, amount in held.items()}

    def _rivals(self, taker: Submitter) -> list[Claim]:
        """The claims of others who would still not be first in line without them."""
        if taker not in self._rival_claims:
            found = self._rival_claims[taker] = []
            for holder, claims in self._slots.claims_of.items():
                if holder is not taker and self._ledger.outranks(taker, holder, self._lightest(holder), self._now):
                    found += claims
        return self._rival_claims[taker]

    def _lightest(self, holder: Submitter) -> float:
        """Near enough what the holder would lose, without going through its claims; each is checked before asking."""
        return min(1.0, holder.weight / max(1, holder.slots))

    def _overtakers(self, group: Group) -> list[Claim]:
        """The submitter's own claims that serve other kinds of job from further back in its queue."""
        submitter = group.submitter
        if submitter not in self._queues:
            claims = self._slots.claims_of.get(submitter, ())
            queue = [(order, claim) for claim in claims if (order := claim.order)]
            self._queues[submitter] = sorted(queue, key=lambda entry: entry[0], reverse=True)
        found = []
        for order, claim in self._queues[submitter]:
            if order <= group.order:
                break
            if not claim.origin or (claim.origin.shape, claim.origin.schedd) != (group.shape, group.schedd):
                found.append(claim)
        return found

    def _is_fair(self, group: Group, claims: list[Claim]) -> bool:
        return group.has_floor or fair_to_take(
            self._ledger, group.submitter, (claim for claim in claims if claim not in self._spare), self._now
        )

    def _may_wait_for(self, group: Group, claim: Claim) -> bool:
        return claim in self._spare or group.has_floor or group.may_wait_for(claim.since)

    def _lift_limits(self, group: Group, charge: Charge, yielding: list[Claim]) -> None:
        """Ask back the claims that hold the quota or the concurrency limits that the group lacks."""
        excess = self._ledger.excess(charge)
        holders = [claim for claim in yielding if self._ledger.excess(charge, [claim.charge]) < excess]
        holders = [claim for claim in holders if self._is_fair(group, [claim])]
        enough = [claim for claim in holders if self._ledger.allows(charge, [claim.charge])]
        self._ask(group, enough)
        if (enough and group.waited(self._now) < BRIEF_SECONDS) or group in self._ledger.set_aside:
            return
        # One claim is too little, or others snap up what comes back while this job still lacks a slot.
        needed: list[Claim] = []
        for claim in filter(lambda claim: self._may_wait_for(group, claim), holders):
            left = self._ledger.excess(charge, [each.charge for each in (*needed, claim)])
            if left < excess:
                needed.append(claim)
                excess = left
        if not excess and self._is_fair(group, needed):
            self._reservations.set_aside(group, charge, self._now)
            self._ask_all(needed)

    def _clear_slots(self, group: Group, found: list[Candidate]) -> bool:
        """Ask back claims that each make room for a job, or gather several. Returns whether any will."""
        enough, too_small = [], []
        free = {slot: self._slots.free(slot) for slot in dict.fromkeys(each.slot for each in found)}
        for each in found:
            if not times_within(each.verdict.needs, added(free[each.slot], [each.claim.resources])):
                too_small.append(each)
            elif times_within(each.verdict.needs, free[each.slot]):
                continue  # something other than room is in the way
            elif each.claim.asked_of or self._is_fair(group, [each.claim]):
                enough.append(each.claim)
        self._ask(group, enough)
        if enough and not group.has_floor and (group.waited(self._now) < BRIEF_SECONDS or enough[0] in self._spare):
            return True
        return self._gather(group, too_small) or bool(enough)

    def _gather(self, group: Group, found: list[Candidate]) -> bool:
        usable = (
            each
            for each in found
            if not (each.slot.reserved or each.claim.pledged) and self._may_wait_for(group, each.claim)
        )
        reserved = set()
        for cover in covers(self._slots, usable):
            if not self._reservations.room_for_more(group):
                break
            if self._is_fair(group, cover.claims) and self._reservations.make(group, cover, self._now):
                self._ask_all(cover.claims)
                if not all(claim in self._spare for claim in cover.claims):
                    reserved.add(cover.slot)
        # The first jobs to end there make the room, whichever they are.
        self._ask_all([each.claim for each in found if each.slot in reserved])
        return any(each.slot.reserved for each in found)

    def _ask(self, group: Group, claims: list[Claim]) -> None:
        """Idle claims come back for certain, so they are asked for sparingly, and before any that are busy."""
        spare = [claim for claim in claims if claim in self._spare][: group.wanted]
        self._ask_all(spare)
        if len(spare) < group.wanted:
            unasked = (claim for claim in claims if claim.asked_of is not self._schedd_of(claim))
            self._ask_all(list(islice(unasked, group.wanted + EXTRA_CLAIMS)))

    def _ask_all(self, claims: list[Claim]) -> None:
        for claim in claims:
            schedd = self._schedd_of(claim)
            if schedd and claim.asked_of is not schedd:
                claim.asked_of = schedd
                self._asked.setdefault(schedd, []).append(claim.id)

    def _schedd_of(self, claim: Claim) -> Schedd | None:
        return self._schedds.get(claim.schedd)


def is_gathered(claim: Claim) -> bool:
    """A parallel job's claim runs that one job and then comes back, so there is nothing to ask."""
    return bool(claim.origin and claim.origin.together)


def is_spare(claim: Claim, now: float) -> bool:
    if is_gathered(claim):
        return False
    return not (claim.origin and claim.origin.idle) or now - claim.since >= BETWEEN_JOBS_SECONDS
