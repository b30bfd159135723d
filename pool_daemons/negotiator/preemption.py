"""Evicting running jobs: for one that the machine ranks higher, or for a submitter with a better priority."""

from pool_daemons.classad import Stored, as_number, evaluate, is_true
from pool_daemons.negotiator.attributes import Attributes
from pool_daemons.negotiator.claims import Claim
from pool_daemons.negotiator.covers import Candidate, candidates, covers, fair_to_take
from pool_daemons.negotiator.demand import Group
from pool_daemons.negotiator.market import Look
from pool_daemons.negotiator.matches import Matches, charge_for
from pool_daemons.negotiator.resources import added, times_within
from pool_daemons.negotiator.shares import Ledger, Submitter
from pool_daemons.negotiator.slots import Slot, Slots
from pool_daemons.negotiator.verdicts import Verdict


class Preemption:
    def __init__(self, ledger: Ledger, slots: Slots, matches: Matches) -> None:
        self._ledger = ledger
        self._slots = slots
        self._matches = matches

    def evict_for(self, group: Group, suitable: dict[Look, Verdict], rivals: list[Claim], now: float) -> None:
        """`rivals` are the claims of those who are further over their share than the group's submitter."""
        if not self._ledger.policy.preemption:
            return
        job = Attributes(group.shape.ad | self._standing("submitter", group.submitter, now))
        job["submittorprio"] = job["submitteruserprio"]  # the spelling in old configurations
        victims = self._outranked(group, suitable, now) + self._outdone(group, suitable, rivals, job, now)
        if not victims:
            return
        victims.sort(key=lambda victim: self._preference(victim, job, now), reverse=True)
        surplus = self._surplus(suitable)
        for claims, slot, verdict in covers(self._slots, victims):
            if group.wanted <= sum(surplus.values()):
                return
            by_priority = [claim for claim in claims if claim.rank == verdict.machine_rank]
            allowed = self._ledger.allows(charge_for(group, verdict), [claim.charge for claim in claims])
            if allowed and fair_to_take(self._ledger, group.submitter, by_priority, now):
                self._matches.send(group, slot, verdict, now, claims)
                surplus[slot] = self._jobs_in_freed_room(slot, verdict)

    def _outranked(self, group: Group, suitable: dict[Look, Verdict], now: float) -> list[Candidate]:
        looks = [look for look, verdict in suitable.items() if verdict.machine_rank > self._slots.lowest_rank]
        claims = [claim for look in looks for slot in self._slots.alike(look) for claim in self._slots.claims(slot)]
        found = candidates(self._slots, claims, group.shape, suitable, now)
        return [each for each in found if each.verdict.machine_rank > each.claim.rank and not each.claim.ending]

    def _outdone(
        self, group: Group, suitable: dict[Look, Verdict], rivals: list[Claim], job: Attributes, now: float
    ) -> list[Candidate]:
        requirements = self._ledger.policy.preemption_requirements
        if not requirements:
            return []
        return [
            each
            for each in candidates(self._slots, rivals, group.shape, suitable, now)
            if each.verdict.machine_rank == each.claim.rank
            and not each.claim.ending
            and self._has_better_priority(group.submitter, each.claim.charge.submitter, now)
            and is_true(evaluate(requirements, self._claimed_ad(each.claim, now), job, now))
        ]

    def _has_better_priority(self, taker: Submitter, holder: Submitter, now: float) -> bool:
        """Between groups, quotas decide instead."""
        return taker.path != holder.path or self._ledger.priority(taker, now) < self._ledger.priority(holder, now)

    def _preference(self, victim: Candidate, job: Attributes, now: float) -> tuple[float, ...]:
        claim, _, verdict = victim
        rank = evaluate(self._ledger.policy.preemption_rank, self._claimed_ad(claim, now), job, now)
        return claim.idle, *verdict.ranks[:2], -claim.rank, as_number(rank), claim.since

    def _surplus(self, suitable: dict[Look, Verdict]) -> dict[Slot, int]:
        """Evicting a large job for a small one frees room for more, and those need no evictions of their own."""
        surplus = {}
        for slot in self._matches.evicting():
            look = self._slots.wholes.look_of(slot.name)
            if look and look in suitable:
                surplus[slot] = self._jobs_in_freed_room(slot, suitable[look])
        return surplus

    def _jobs_in_freed_room(self, slot: Slot, verdict: Verdict) -> int:
        freed = [claim.resources for claim in self._slots.claims(slot) if claim.evicted]
        return times_within(verdict.needs, added(self._slots.unpromised(slot), freed))

    def _claimed_ad(self, claim: Claim, now: float) -> Attributes:
        return Attributes(claim.ad | self._standing("remote", claim.charge.submitter, now))

    def _standing(self, side: str, submitter: Submitter, now: float) -> dict[str, Stored]:
        """What PREEMPTION_REQUIREMENTS and PREEMPTION_RANK may read about each side."""
        facts: dict[str, Stored] = {
            "userprio": self._ledger.priority(submitter, now),
            "userresourcesinuse": submitter.weight,
        }
        group = self._ledger.group_of(submitter)
        facts["negotiatinggroup"] = group.name
        if group is not self._ledger.tree.root:
            facts |= {"group": group.name, "groupquota": group.quota, "groupresourcesinuse": group.weight}
        return {side + name: value for name, value in facts.items()}
