"""Jobs that wait for others to start or end. They are idle, but are not matched.

Nothing is stored but the fact that a job's wait is over: after a restart the queue and history tell the rest.
"""

from __future__ import annotations

import weakref
from collections import OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from pool_daemons.errors import PoolError
from pool_daemons.jobs import holds, values
from pool_daemons.jobs.dependencies import read_conditions
from pool_daemons.jobs.status import COMPLETED
from pool_daemons.schedd.doors import guest_of
from pool_daemons.schedd.job import Job

if TYPE_CHECKING:
    from pool_daemons.schedd.core import Schedd

WORK_PER_TURN = 20_000  # conditions examined and jobs tallied, after which the schedd's other work has a turn
Condition = tuple[str, str]  # a kind and a reference


@dataclass(slots=True)
class Tally:
    """Of the jobs that one reference names. A job that ends without starting counts as started, as in Slurm."""

    size: int = 0
    started: int = 0
    ended: int = 0
    failed: int = 0
    waiters: dict[str, dict[Job, None]] = field(default_factory=dict)  # by kind

    def verdict(self, kind: str) -> bool | None:
        """None while it is open."""
        if kind == "after":
            return self.started >= self.size or None
        if kind == "afterok" and self.failed:
            return False
        if self.ended < self.size:
            return None
        return kind != "afternotok" or self.failed > 0


class Parent:
    """A cluster that others depend on. It is followed for as long as they are in the queue."""

    def __init__(self) -> None:
        self.tallies: defaultdict[str, Tally] = defaultdict(Tally)
        self.guest = ""  # who submitted it; a guest may not learn how the jobs of others end
        self.started: set[int] = set()
        self.ended: set[int] = set()


class Dependencies:
    def __init__(self, core: Schedd, history_of: Callable[[int], Iterable[Job]]) -> None:
        self.core = core
        self.history_of = history_of
        self.parents = weakref.WeakValueDictionary[int, Parent]()
        self.unexamined = OrderedDict[Job, None]()
        self.work = 0
        self.open: dict[Job, dict[Condition, Tally]] = {}
        self.decided: deque[tuple[Job, Condition, bool]] = deque()

    @property
    def has_work(self) -> bool:
        return bool(self.unexamined or self.decided)

    def holds_back(self, job: Job) -> bool:
        if job.lookup("jobdependencies") is None or not (text := values.text(job, "jobdependencies")):
            return False
        if job.own.get("DependenciesMet") == text:
            return False
        self.unexamined[job] = None
        return True

    def withdraw(self, job: Job) -> None:
        self.unexamined.pop(job, None)
        for (kind, _), tally in self.open.pop(job, {}).items():
            tally.waiters.get(kind, {}).pop(job, None)

    def dispatch(self) -> None:
        """Call between commits, when history is whole. It does not recurse, as a failure may remove a long chain."""
        self.work = 0
        while self.decided or (self.unexamined and self.work < WORK_PER_TURN):
            if self.decided:
                self._settle(*self.decided.popleft())
                continue
            job, _ = self.unexamined.popitem(last=False)
            try:
                self._examine(job)
            except PoolError as error:
                self.work += 100
                self.core.actions.hold(job, f"its dependencies cannot be followed: {error}", holds.JOB_POLICY)

    def _examine(self, job: Job) -> None:
        conditions: dict[Condition, Tally] = {}
        text, size = values.text(job, "jobdependencies"), values.integer(job, "totalsubmitprocs")
        if text != job.lookup("jobdependencies"):  # its value could be another by the time that they are met
            raise PoolError("JobDependencies is an expression", "Write it as text in quotes.")
        for kind, number, reference in read_conditions(text, size):
            if self.work >= WORK_PER_TURN and number not in self.parents:
                self.unexamined[job] = None
                return
            if kind == "aftercorr":
                kind, reference = "afterok", f"{number}_{values.integer(job, 'arraytaskid', job.proc)}"
            parent = self._parent(number, job) if number < job.cluster.id else Parent()
            tallies = parent.tallies if guest_of(job.cluster) in ("", parent.guest) else {}
            if reference not in tallies:
                raise PoolError(f"there is no earlier job {reference}", "Correct JobDependencies with condor_qedit.")
            conditions[kind, reference] = tallies[reference]
        self.open[job] = conditions
        self.work += len(conditions)
        for condition, tally in conditions.items():
            if (verdict := tally.verdict(condition[0])) is None:
                tally.waiters.setdefault(condition[0], {})[job] = None
            else:
                self.decided.append((job, condition, verdict))

    def _settle(self, job: Job, condition: Condition, is_met: bool) -> None:
        if self.open.get(job, {}).pop(condition, None) is None:
            return
        text = values.text(job, "jobdependencies")
        if self.open[job] and is_met != ("?" in text):
            return
        if is_met:
            job.own["DependenciesMet"] = text
            self.core.queue.save(job)
            self.core.starts.refile(job)
        else:
            self.core.actions.remove(job, f"its dependency {':'.join(condition)} can never be met")

    def _parent(self, number: int, child: Job) -> Parent:
        parent = self.parents.get(number)
        if parent is None:
            parent = self.parents[number] = Parent()
            self._load(parent, number)
        child.cluster.cache["parent", number] = parent
        return parent

    def _load(self, parent: Parent, number: int) -> None:
        queue = self.core.queue
        recent = [job for job in queue.changes.finished if job.cluster.id == number]  # not in history yet
        gone = {job.proc: job for job in [*self.history_of(number), *recent]}
        cluster = queue.clusters.get(number)
        jobs = [*gone.values(), *([*cluster.jobs.values(), *(cluster.latent or ())] if cluster else ())]
        self.work += len(jobs)
        parent.guest = guest_of(jobs[0].cluster) if jobs else ""
        for job in jobs:
            for reference in references_to(job):
                parent.tallies[reference].size += 1
        if jobs and (missing := values.integer(jobs[0], "totalsubmitprocs") - len(jobs)) > 0:
            parent.tallies[str(number)].failed += missing  # removed before they entered the queue
        for job in jobs:
            if job.proc in gone or job.status == COMPLETED:
                self.ended(job)
            elif values.integer(job, "numjobstarts"):
                self.started(job)

    # What happens to any job

    def started(self, job: Job) -> None:
        if (parent := self.parents.get(job.cluster.id)) and job.proc not in parent.started:
            parent.started.add(job.proc)
            for reference in references_to(job):
                parent.tallies[reference].started += 1
                self._tell_waiters(reference, parent.tallies[reference])

    def ended(self, job: Job) -> None:
        if (parent := self.parents.get(job.cluster.id)) and job.proc not in parent.ended:
            self.started(job)
            parent.ended.add(job.proc)
            for reference in references_to(job):
                parent.tallies[reference].ended += 1
                parent.tallies[reference].failed += not has_succeeded(job)
                self._tell_waiters(reference, parent.tallies[reference])

    def _tell_waiters(self, reference: str, tally: Tally) -> None:
        for kind in list(tally.waiters):
            if (verdict := tally.verdict(kind)) is not None:
                self.decided += [(job, (kind, reference), verdict) for job in tally.waiters.pop(kind)]


def references_to(job: Job) -> tuple[str, str, str]:
    return str(job.cluster.id), str(job), f"{job.cluster.id}_{values.integer(job, 'arraytaskid', job.proc)}"


def has_succeeded(job: Job) -> bool:
    return job.status == COMPLETED and job.lookup("exitcode") == values.integer(job, "jobsuccessexitcode")
