"""Who holds how much of the pool, whose turn is next, and what the quotas and concurrency limits still allow."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from pool_daemons.negotiator.accounts import Account
from pool_daemons.negotiator.limits import Limits
from pool_daemons.negotiator.policy import Policy
from pool_daemons.negotiator.quotas import Branch, Holder, QuotaTree

# Priorities drift all the time. Without this margin, claims would change hands for no real gain.
MARGIN = 1.02
MOST_HEARSAY, LONGEST_HEARSAY = 1000, 1000  # accounts that hold nothing and that only slots have named; characters


class Submitter(Holder):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.path: tuple[Branch, ...] = ()
        self.default_factor = 1.0


class Charge(NamedTuple):
    """What one claim or pending match counts for."""

    submitter: Submitter
    weight: float
    limits: Limits
    purpose: Hashable = None  # the waiting jobs that it is for, if any


class Ledger:
    def __init__(self, policy: Policy, accounts: dict[str, Account]) -> None:
        self.accounts = accounts
        self.submitters: dict[str, Submitter] = {}
        self.limits_in_use: dict[str, float] = {}
        self.set_aside: dict[Hashable, Charge] = {}  # quota and limits that only their purpose may use
        self.eased = False  # something that was refused may now be allowed
        self._pool_weight = 0.0
        self._unposted: dict[Holder, None] = {}
        self._hearsay: dict[str, Submitter] = {}  # oldest first
        self.tree = QuotaTree(policy)
        self.configure(policy)

    def configure(self, policy: Policy) -> None:
        self.policy = policy
        # The accounts of groups that are gone stop counting.
        self._unposted.update({Holder(branch.name): None for branch in self.tree.groups.values()})
        self.tree = QuotaTree(policy)
        self.tree.resize(self._pool_weight)
        self.eased = True
        for submitter in self.submitters.values():
            self._enrol(submitter)
        self._unposted.update(dict.fromkeys(self.tree.groups.values()))

    def submitter(self, name: str) -> Submitter:
        if name not in self.submitters:
            self._enrol(self.submitters.setdefault(name, Submitter(name)))
        return self.submitters[name]

    def claimant(self, name: str) -> Submitter:
        """The submitter that a slot names. A worker may have made it up."""
        if name not in self.submitters and name not in self.accounts:
            self._hearsay[name] = self.submitter(name)
        return self.submitter(name)

    def vouch_for(self, name: str) -> None:
        self._hearsay.pop(name, None)

    def _forget_hearsay(self) -> None:
        idle = [name for name, submitter in self._hearsay.items() if not submitter.slots]
        kept = [name for name in idle if len(name) <= LONGEST_HEARSAY][-MOST_HEARSAY:]
        for name in set(idle).difference(kept):
            del self._hearsay[name], self.submitters[name]
            self.accounts.pop(name, None)

    def _enrol(self, submitter: Submitter) -> None:
        submitter.path = self.tree.path(submitter.name)
        submitter.default_factor = self.policy.default_factor
        if submitter.name.startswith(self.policy.nice_group + "."):
            submitter.default_factor = self.policy.nice_factor
        for branch in submitter.path:
            submitter.default_factor = branch.policy.factor or submitter.default_factor
            branch.slots += submitter.slots
            branch.weight += submitter.weight
            branch.coming += submitter.coming

    def resize(self, pool_weight: float) -> None:
        if pool_weight != self._pool_weight:
            self._pool_weight = pool_weight
            self.tree.resize(pool_weight)
            self.eased = True

    def charge(self, charge: Charge, sign: int = 1) -> None:
        for holder in (charge.submitter, *charge.submitter.path):
            holder.slots += sign
            holder.weight = tidy(holder.weight + sign * charge.weight)
            if holder.name:
                self._unposted[holder] = None
        for name, amount in charge.limits:
            if in_use := tidy(self.limits_in_use.pop(name, 0) + sign * amount):
                self.limits_in_use[name] = in_use

    def release(self, charge: Charge) -> None:
        self.charge(charge, -1)
        self.eased = True

    def expect(self, submitter: Submitter, weight: float) -> None:
        for holder in (submitter, *submitter.path):
            holder.coming = tidy(holder.coming + weight)

    def post(self, now: float) -> None:
        """Tell the accounts what is held from now on."""
        for holder in self._unposted:
            account = self.account(holder.name)
            account.advance(now, self.policy.half_life)
            account.slots, account.weight = holder.slots, holder.weight
        self._unposted.clear()

    def post_all(self, now: float) -> None:
        self.post(now)
        self._forget_hearsay()
        for account in self.accounts.values():
            account.advance(now, self.policy.half_life)

    def group_of(self, submitter: Submitter) -> Branch:
        return [self.tree.root, *submitter.path][-2]

    def account(self, name: str) -> Account:
        return self.accounts.get(name) or self.accounts.setdefault(name, Account())

    def factor(self, submitter: Submitter) -> float:
        return self.account(submitter.name).factor or submitter.default_factor

    def priority(self, submitter: Submitter, now: float) -> float:
        """The effective priority: shares are in inverse proportion to it."""
        return self.account(submitter.name).priority_at(now, self.policy.half_life) * self.factor(submitter)

    def standing(self, submitter: Submitter, now: float, without: float = 0.0) -> float:
        """Among the members of one group, the least goes next."""
        return submitter.load(without) * self.priority(submitter, now)

    def outranks(self, taker: Submitter, holder: Submitter, weight: float, now: float) -> bool:
        """If the holder gave up this weight, would the taker be served first? Then it cannot be won straight back."""
        for ours, theirs in zip(taker.path, holder.path, strict=False):
            if ours is not theirs:
                return ours.standing() * margin_for(ours) < theirs.standing(weight)
        return self.standing(taker, now) * margin_for(taker) < self.standing(holder, now, weight)

    def allows(self, charge: Charge, freed: Sequence[Charge] = ()) -> bool:
        return not self.excess(charge, freed)

    def excess(self, charge: Charge, freed: Sequence[Charge] = ()) -> float:
        """By how much in all the charge would pass quotas and concurrency limits, once `freed` have ended."""
        changes = [(1, charge), *((-1, other) for other in freed)]
        changes += [(1, other) for purpose, other in self.set_aside.items() if purpose is not charge.purpose]
        excess = 0.0
        for branch in charge.submitter.path:
            if not branch.policy.accepts_surplus:
                more = sum(sign * other.weight for sign, other in changes if branch in other.submitter.path)
                excess += max(0.0, branch.weight + more - branch.ceiling())
        for name, _ in charge.limits:
            more = sum(sign * dict(other.limits).get(name, 0) for sign, other in changes)
            excess += max(0.0, self.limits_in_use.get(name, 0) + more - self.policy.limit(name))
        return tidy(excess)

    def overdrafts(self) -> dict[Branch | str, float]:
        """The groups and limits that have more in use than they now may, and by how much."""
        over: dict[Branch | str, float] = {
            name: used - self.policy.limit(name) for name, used in self.limits_in_use.items()
        }
        for branch in self.tree.groups.values():
            if not branch.policy.accepts_surplus:
                over[branch] = branch.weight - branch.ceiling()
        return {key: amount for key, amount in over.items() if amount > 0}

    def stop_setting_aside(self, purpose: Hashable) -> None:
        if self.set_aside.pop(purpose, None):
            self.eased = True


def margin_for(taker: Holder) -> float:
    return MARGIN if taker.weight + taker.coming > 0 else 1


def tidy(total: float) -> float:
    """Keeps sums of fractions from drifting, so that they come back to exactly zero."""
    return round(total, 6)
