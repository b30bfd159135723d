"""Idle jobs, in groups that look alike to the matchmaker, and what the negotiator has been told of them."""

from __future__ import annotations

import bisect
import heapq
import itertools
from collections import Counter
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from pool_daemons.classad import EFFORT, Expr, TooCostly, WireAd, parse, referenced_names, to_wire, unparse
from pool_daemons.classad.limits import CHARACTERS_PER_STEP, MAX_STEPS
from pool_daemons.errors import PoolError
from pool_daemons.jobs import holds, values
from pool_daemons.jobs.status import MOST_NODES, PARALLEL
from pool_daemons.schedd.job import Job
from pool_daemons.wire.matching import Demand, Demands, Regrouped, Significant

if TYPE_CHECKING:
    from pool_daemons.schedd.claims import Claim
    from pool_daemons.schedd.core import Schedd

ALWAYS_SIGNIFICANT = ("requirements", "rank", "concurrencylimits")
# These decide a job's group too, without being shown to the negotiator.
ALSO_DISTINCT = frozenset({"jobprio", "accountinggroup", "lastfailedhost", "minhosts"})
DEMANDS_PER_MESSAGE = 500
FAILED_HOST_PENALTY = 1e9
# Each group is a copy of its expressions, here and in the negotiator.
USUAL_GROUP_CHARACTERS, MOST_BULK = 4096, 64 << 20
TOO_VARIED = (
    f"its owner's idle jobs have over {MOST_BULK >> 20} MiB of different requirements. "
    "Release it when others have run, or make them shorter or more alike"
)

Key = tuple[str, int, str, str, frozenset[str]]


@dataclass(eq=False, slots=True)
class Group:
    id: int
    key: object
    submitter: tuple[str, str]  # who owns the jobs, and who is charged
    priority: int
    ad: WireAd
    needs: object  # what its jobs ask of a dynamic slot, disk aside
    volatile: bool
    shunned: frozenset[str]  # hosts whose claims must not be reused for it
    order: tuple[int, int, int]  # by priority, then by its first job
    bulk: int = 0  # the characters that it takes beyond the usual
    together: int = 0  # the slots that each of its jobs needs at once, if they are parallel jobs
    held: dict[Claim, None] = field(default_factory=dict)  # those that its first job has so far
    jobs: list[Job] = field(default_factory=list)  # a heap; entries that have left are skipped
    idle: int = 0
    claiming: int = 0
    answered: int = 0
    told: tuple[int, int] | None = None  # the idle and answered of the last Demand

    @property
    def lacking(self) -> int:
        """How many more matches it can use."""
        return (self.together - len(self.held) if self.together and self.idle else self.idle) - self.claiming

    def head(self) -> Job:
        while self.jobs[0].group is not self:
            heapq.heappop(self.jobs)
        return self.jobs[0]


class Groups:
    def __init__(self, core: Schedd) -> None:
        self.core = core
        self.numbers = itertools.count(1)
        self.by_key: dict[object, Group] = {}
        self.by_id: dict[int, Group] = {}
        self.of_submitter: dict[tuple[str, str], list[Group]] = {}  # in order
        self.bulk = Counter[str]()  # of each owner's groups
        self.changed: dict[Group, None] = {}
        self.significant: frozenset[str] = frozenset()
        self.negotiator: object = None
        self.must_greet = self.must_confirm = False

    def add(self, job: Job) -> None:
        """A job whose group would be one too many is held instead."""
        group = job.group = self._group_for(job)
        if group is None:
            self.core.actions.hold(job, TOO_VARIED, holds.SYSTEM_POLICY)
            return
        heapq.heappush(group.jobs, job)
        group.idle += 1
        if len(group.jobs) > 2 * group.idle + 100:  # jobs that left from behind one that never starts
            group.jobs = sorted({member for member in group.jobs if member.group is group})
        self.changed[group] = None

    def remove(self, job: Job) -> None:
        if (group := job.group) is None:
            return
        job.group = None
        group.idle -= 1
        self.changed[group] = None
        if not group.idle:
            del self.by_key[group.key], self.by_id[group.id]
            self.bulk[group.submitter[0]] -= group.bulk
            group.jobs.clear()
            if group.held:
                self.core.gathering.release(group)
            siblings = self.of_submitter[group.submitter]
            del siblings[bisect.bisect_left(siblings, (group.order, group.id), key=place)]
            if not siblings:
                del self.of_submitter[group.submitter]

    def regroup(self) -> None:
        for cluster in self.core.queue.clusters.values():
            cluster.cache.pop("grouping", None)
            self.core.pacing.each([job for job in cluster.jobs.values() if job.group], self._move_if_changed)

    def _move_if_changed(self, job: Job) -> None:
        if job.group and job.group.key != self._key(job)[0]:
            self.remove(job)
            self.add(job)

    # The negotiator

    def connected(self, link: object) -> None:
        self.negotiator, self.must_greet, self.must_confirm = link, True, False
        for group in self.changed:
            group.told = None
        for group in self.by_id.values():
            group.told, group.answered = None, 0
            self.changed[group] = None

    def disconnected(self) -> None:
        self.negotiator = None

    def take_significant(self, message: Significant) -> None:
        if not self.significant.issuperset(message.names):
            self.significant |= set(message.names)
            self.regroup()
        self.must_confirm = True

    def report(self) -> None:
        changed, self.changed = self.changed, {}
        if self.negotiator is None:
            return
        demands = [demand for group in changed if (demand := self._demand(group))]
        for at in range(0, len(demands) or self.must_greet, DEMANDS_PER_MESSAGE):
            self.core.send(self.negotiator, Demands(self.core.settings.name, demands[at : at + DEMANDS_PER_MESSAGE]))
        if self.must_confirm:
            self.core.send(self.negotiator, Regrouped())
        self.must_greet = self.must_confirm = False

    def _demand(self, group: Group) -> Demand | None:
        wanted = max(group.lacking, 0)
        is_new = group.told is None or not group.told[0]
        told_idle, told_answered = group.told or (0, 0)
        # A long queue that shrinks a little changes nothing for the negotiator.
        if (is_new and not wanted) or (group.answered == told_answered and 0.9 * told_idle < wanted <= told_idle):
            return None
        if is_new and group.told:  # it has ended the group, and a number is never used twice
            del self.by_id[group.id]
            group.id, group.answered = next(self.numbers), 0
            self.by_id[group.id] = group
            self.of_submitter[group.submitter].sort(key=place)
        group.told = wanted, group.answered
        first = (group.head().cluster.id, group.head().proc) if wanted else (0, 0)
        demand = Demand(group.id, wanted, group.answered, first)
        if is_new:
            demand.ad, demand.submitter, demand.priority = group.ad, group.submitter[1], group.priority
            demand.together = group.together
        return demand

    # Telling jobs apart

    def _group_for(self, job: Job) -> Group | None:
        key, ad, volatile = self._key(job)
        if group := self.by_key.get(key):
            return group
        owner, priority = job.cluster.owner, values.integer(job, "jobprio")
        submitter = owner, submitter_of(job, self.core.settings.uid_domain)
        banned, failed = self.core.suspects.banned(owner), values.text(job, "lastfailedhost")
        bulk = max(len(key[2]) + len(key[3]) - USUAL_GROUP_CHARACTERS, 0)
        if self.bulk[owner] + bulk > MOST_BULK:
            return None
        self.bulk[owner] += bulk
        group = Group(
            id=next(self.numbers),
            key=key,
            submitter=submitter,
            priority=priority,
            ad=steered(ad, banned, failed),
            needs=needs_of(job, ad),
            bulk=bulk,
            volatile=volatile,
            shunned=banned | {failed},
            order=(-priority, job.cluster.id, job.proc),
            together=min(max(values.integer(job, "minhosts"), 1), MOST_NODES)
            if job.cluster.universe == PARALLEL
            else 0,
        )
        self.by_key[key] = self.by_id[group.id] = group
        bisect.insort(self.of_submitter.setdefault(submitter, []), group, key=place)
        return group

    def _key(self, job: Job) -> tuple[Key, WireAd, bool]:
        """Most jobs differ from their cluster in nothing that matters, and share one answer."""
        cluster = job.cluster
        if "grouping" not in cluster.cache:
            names, answer = self._work_out(Job(cluster, 0, {}))
            cluster.cache["grouping"] = names | ALSO_DISTINCT, answer
        names, answer = cluster.cache["grouping"]
        if "procid" in names or "globaljobid" in names:
            return self._work_out(job)[1]
        for name in job.own:
            key = name.lower()
            if key in names or is_need(key):
                return self._work_out(job)[1]
        return answer  # type: ignore[no-any-return]

    def _work_out(self, job: Job) -> tuple[set[str], tuple[Key, WireAd, bool]]:
        cluster = job.cluster
        if "needs" not in cluster.cache:
            cluster.cache["needs"] = [name for name in cluster.ad if is_need(name.lower())]
        needs = [name for name in job.own if is_need(name.lower())] + cluster.cache["needs"]
        names, _, volatile = referenced_names(job, [*ALWAYS_SIGNIFICANT, *self.significant, *needs])
        if volatile and any(isinstance(found := job.lookup(name), Expr) and found.opaque for name in names):
            names |= {name.lower() for name in job.to_wire()}
        ad = {name: to_wire(found) for name in sorted(names) if (found := job.lookup(name)) is not None}
        others = [values.value(job, name) for name in sorted(ALSO_DISTINCT)]
        others.append(cluster.universe == PARALLEL)
        key = cluster.owner, cluster.uid, repr(ad), repr(others), self.core.suspects.banned(cluster.owner)
        EFFORT.steps += (len(key[2]) + len(key[3])) // CHARACTERS_PER_STEP
        return names, (key, ad, volatile)


def needs_of(job: Job, ad: WireAd) -> object:
    def evaluated(names: list[str]) -> object:
        return {name: values.value(job, name) for name in names if is_need(name) and name != "requestdisk"}

    try:
        return EFFORT.within(MAX_STEPS, evaluated, list(ad))
    except TooCostly:
        return object()  # like no other group's


def place(group: Group) -> tuple[tuple[int, int, int], int]:
    return group.order, group.id


def is_need(key: str) -> bool:
    return key.startswith(("request", "require")) and key != "requirements"


def submitter_of(job: Job, domain: str) -> str:
    return f"{values.text(job, 'accountinggroup') or job.cluster.owner}@{domain}"


def steered(ad: WireAd, banned: frozenset[str], failed: str) -> WireAd:
    """Keep the job off hosts that have been set aside, and make it prefer any other to where it last failed."""

    def text(key: str, default: str) -> str:
        value = ad.get(key)
        return default if value is None else value[0] if isinstance(value, tuple) else unparse(value)

    changes = {}
    if banned:
        elsewhere = " && ".join(f"TARGET.Machine != {unparse(host)}" for host in sorted(banned))
        changes["requirements"] = f"({text('requirements', 'true')}) && {elsewhere}"
    if failed:
        changes["rank"] = (
            f"(({text('rank', '0')}) ?: 0) - {FAILED_HOST_PENALTY} * (TARGET.Machine == {unparse(failed)})"
        )
    try:
        return ad | {key: to_wire(parse(value)) for key, value in changes.items()}
    except PoolError:  # the job's own expression was already at the parser's limit
        return ad
