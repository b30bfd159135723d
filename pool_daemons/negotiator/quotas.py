"""The tree of accounting groups, and each one's quota."""

import math

from pool_daemons.negotiator.policy import GroupPolicy, Policy

LEAST_QUOTA = 1e-9  # so that those with none come last, and share what is left evenly


class Holder:
    """Anyone to whom weight is charged."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.slots = 0
        self.weight = 0.0  # of claims and pending matches
        self.coming = 0.0  # the net weight that reservations and evictions are about to move here

    def load(self, without: float = 0.0) -> float:
        """Counted from half-way through the next core, which rounds shares to the nearest whole."""
        return max(0.0, self.weight + self.coming - without) + 0.5


class Branch(Holder):
    """An accounting group, or the submitters who belong to one directly."""

    def __init__(self, policy: GroupPolicy) -> None:
        super().__init__(policy.name)
        self.policy = policy
        self.quota = 0.0
        self.subgroups: list[Branch] = []
        self.members: Branch | None = None

    def standing(self, without: float = 0.0) -> float:
        return self.load(without) / max(self.quota, LEAST_QUOTA)

    def ceiling(self) -> float:
        """A fraction of a core is rounded up, or a small group could never run anything."""
        return math.ceil(round(self.quota, 6))


class QuotaTree:
    def __init__(self, policy: Policy) -> None:
        self._oversubscription = policy.oversubscription
        self.root = group_branch(GroupPolicy("<none>", accepts_surplus=True))
        self.groups: dict[str, Branch] = {}  # by lower-case name
        for group in sorted(policy.groups, key=lambda group: group.name.lower()):
            parent = [self.root, *self._groups_above(group.name)][-1]
            parent.subgroups.append(self.groups.setdefault(group.name.lower(), group_branch(group)))

    def _groups_above(self, name: str) -> list[Branch]:
        name = name.lower()
        return [branch for key, branch in self.groups.items() if name.startswith(key + ".")]

    def path(self, submitter: str) -> tuple[Branch, ...]:
        """The submitter's groups from the top down, and last its fellow members."""
        groups = self._groups_above(submitter.partition("@")[0] + ".")
        members = [self.root, *groups][-1].members
        assert members
        return (*groups, members)

    def resize(self, pool_weight: float) -> None:
        self._divide(self.root, pool_weight)

    def _divide(self, branch: Branch, quota: float) -> None:
        """Static quotas come first, then fractions of the whole as far as the rest allows. Members get what is left."""
        branch.quota = quota
        static = sum(child.policy.quota for child in branch.subgroups if not child.policy.dynamic)
        fractions = sum(child.policy.quota for child in branch.subgroups if child.policy.dynamic)
        static_scale = 1 if self._oversubscription or static <= quota else quota / static
        rest = max(0.0, quota - static)
        dynamic_scale = min(quota, rest / fractions) if fractions else 0
        for child in branch.subgroups:
            self._divide(child, child.policy.quota * (dynamic_scale if child.policy.dynamic else static_scale))
        assert branch.members
        branch.members.quota = max(0.0, rest - fractions * dynamic_scale)


def group_branch(policy: GroupPolicy) -> Branch:
    branch = Branch(policy)
    branch.members = Branch(GroupPolicy("", accepts_surplus=True))
    return branch
