"""Sharing the schedd's time. One evaluation is limited, but a user may have 100,000 jobs that each use the limit."""

from __future__ import annotations

from collections import Counter, OrderedDict
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from pool_daemons.classad import EFFORT
from pool_daemons.schedd.job import Cluster, Job

if TYPE_CHECKING:
    from pool_daemons.schedd.core import Schedd

FREE_STEPS = 500  # for each look at a job
STEPS_PER_TURN = 100_000
STEPS_PER_SECOND = 250_000  # for each user, beyond the free ones
LOOKS_PER_TURN = 500

Look = Callable[[Job], object]


class Pacing:
    """Looks at ordinary jobs happen at once. Those of a user whose expressions are costly wait, cluster by cluster."""

    def __init__(self, core: Schedd) -> None:
        self.core = core
        self.debts = Counter[str]()  # steps, by owner
        self.backlogs: dict[str, OrderedDict[Cluster, OrderedDict[tuple[Job, Look], None]]] = {}

    def each(self, jobs: Iterable[Job], look: Look) -> None:
        """`look` is a method, so that a job waits for it only once."""
        for job in jobs:
            owner = job.cluster.owner
            if owner in self.backlogs:
                self.backlogs[owner].setdefault(job.cluster, OrderedDict())[job, look] = None
            elif self._overspends(job, look):
                self.backlogs[owner] = OrderedDict()
                self.core.note(f"WARNING: the expressions of job {job} are costly, so {owner}'s jobs wait their turn")
                self._rest(owner)

    def _overspends(self, job: Job, look: Look) -> bool:
        before = EFFORT.steps
        look(job)
        if (excess := EFFORT.steps - before - FREE_STEPS) <= 0:
            return False
        self.debts[job.cluster.owner] += excess
        return self.debts[job.cluster.owner] > STEPS_PER_TURN

    def _rest(self, owner: str) -> None:
        self.core.after(self.debts.pop(owner, 0) / STEPS_PER_SECOND, lambda: self._resume(owner))

    def _resume(self, owner: str) -> None:
        """The cluster that ran up the debt goes last, so that the owner's cheap ones pass it."""
        backlog = self.backlogs[owner]
        for _ in range(LOOKS_PER_TURN):
            if not backlog:
                del self.backlogs[owner]
                return
            cluster, waiting = next(iter(backlog.items()))
            (job, look), _ = waiting.popitem(last=False)
            if not waiting:
                del backlog[cluster]
            if self.core.queue.holds(job) and self._overspends(job, look):
                if cluster in backlog:
                    backlog.move_to_end(cluster)
                break
        self._rest(owner)
