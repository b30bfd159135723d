"""Where a job waits: with its group, for the submit host itself, for its start time, or for room in its cluster."""

from __future__ import annotations

from collections import deque
from typing import TYPE_CHECKING

from pool_daemons.errors import PoolError
from pool_daemons.jobs import events, holds, values
from pool_daemons.jobs.status import COMPLETED, GRID, HELD, IDLE, REMOVED
from pool_daemons.schedd.cron import cron_fields, next_time
from pool_daemons.schedd.job import Cluster, Job

if TYPE_CHECKING:
    from pool_daemons.schedd.core import Schedd

CLOCK_CHECK_SECONDS = 60  # a start time is on the wall clock, which may be set meanwhile
MATCHING_SECONDS = 10  # jobs are matched only once their time has come, which must not count as lateness


class Starts:
    def __init__(self, core: Schedd) -> None:
        self.core = core
        self.resting: dict[Job, object] = {}  # each with the token of the timer that will wake it
        self.throttled: dict[Cluster, None] = {}  # clusters with latent jobs

    def admit(self, cluster: Cluster) -> None:
        """A cluster that has just been submitted."""
        queue = self.core.queue
        queue.enrol(cluster)
        queue.changes.clusters.append(cluster)
        jobs, cluster.jobs = list(cluster.jobs.values()), {}
        if self._room(cluster) < len(jobs):
            queue.changes.jobs |= dict.fromkeys(jobs, True)
            cluster.latent = deque(jobs)
            self.throttled[cluster] = None
            self.materialize(cluster)
        else:
            self._enter(jobs)

    def restore(self, cluster: Cluster) -> None:
        core = self.core
        core.queue.enrol(cluster)
        if cluster.latent:
            self.throttled[cluster] = None
        for job in list(cluster.jobs.values()):
            core.queue.add(job)
            core.policy.watch(job)
            if "GridRunResource" in job.own:
                core.grid.recover(job)
            elif "RunLeaseDuration" not in job.own:
                core.pacing.each([job], self.refile)
                self._spool_if_needed(job)

    def materialize(self, cluster: Cluster) -> None:
        if latent := cluster.latent:
            self._enter([latent.popleft() for _ in range(int(min(self._room(cluster), len(latent))))])

    def materialize_all(self) -> None:
        for cluster in list(self.throttled):
            self.materialize(cluster)
            if not cluster.latent:
                del self.throttled[cluster]

    def _room(self, cluster: Cluster) -> float:
        counts = cluster.counts
        live = sum(counts) - counts[COMPLETED] - counts[REMOVED]
        limits = ("jobmaterializelimit", live), ("jobmaterializemaxidle", counts[IDLE] + counts[HELD])
        example = cluster.latent[0] if cluster.latent else cluster.ad  # so that condor_qedit can change a limit
        return min(max(values.number(example, key, float("inf")), 1) - used for key, used in limits)

    def _enter(self, jobs: list[Job]) -> None:
        core = self.core
        for job in jobs:
            core.queue.add(job)
            core.queue.save(job)
            notes = job.lookup("submiteventnotes")  # not evaluated: this cannot wait its turn
            text = events.submitted(core.settings.address, notes if type(notes) is str else "")
            core.logs.add(job, events.SUBMIT, text)
        for job in jobs:
            self._spool_if_needed(job)
        core.pacing.each(jobs, self._file_and_review)

    def _file_and_review(self, job: Job) -> None:
        self.refile(job)
        self.core.policy.review(job)

    def _spool_if_needed(self, job: Job) -> None:
        if job.status == HELD and job.lookup("holdreasoncode") == holds.SPOOLING_INPUT:
            self.core.spool.copy_in(job)

    def refile(self, job: Job, rest: float = 0) -> None:
        """Call after any change that may bear on whether or where the job can start."""
        core = self.core
        core.groups.remove(job)
        core.local.waiting.pop(job, None)
        self.resting.pop(job, None)
        core.grid.withdraw(job)
        core.routes.withdraw(job)
        core.dependencies.withdraw(job)
        if job.status != IDLE or job.run or core.dependencies.holds_back(job):
            return
        if job.cluster.owner in core.stalls.by_owner:
            return
        if job.lookup("deferralwindow") is not None or job.lookup("deferraltime") is not None:
            try:
                rest = max(rest, min(self._start_time(job) - core.now, CLOCK_CHECK_SECONDS))
            except PoolError as error:
                core.actions.hold(job, str(error), holds.MISSED_DEFERRAL)
                return
        if rest > 0:
            token = self.resting[job] = object()
            core.after(rest, lambda: self._wake(job, token))
        elif core.local.handles(job):
            core.local.wait(job)
        elif job.cluster.universe == GRID:
            core.grid.wait(job)
        else:
            core.groups.add(job)
            if job.group:
                core.routes.wait(job)

    def _wake(self, job: Job, token: object) -> None:
        if self.resting.get(job) is token:
            self.core.pacing.each([job], self.refile)

    def _start_time(self, job: Job) -> float:
        stated = job.lookup("deferraltime")
        if isinstance(stated, int):
            return stated
        if stated is None and (fields := cron_fields(job)):
            moment = next_time(fields, self.core.now)
        else:
            moment = int(values.number(job, "deferraltime", now=self.core.now))
        if moment:
            job.own["DeferralTime"] = moment  # an expression such as time() + 60 is worked out once
            self.core.queue.save(job)
        return moment

    def end_cron_run(self, job: Job) -> None:
        if cron_fields(job):
            job.unset("DeferralTime")

    def has_missed_its_time(self, job: Job) -> bool:
        """If so, the job is held, or for a cron job moved to its next time."""
        moment = job.lookup("deferraltime")
        if not isinstance(moment, int) or values.integer(job, "jobcurrentstartdate", -1) >= moment:
            return False
        late = self.core.now - moment
        if late <= values.number(job, "deferralwindow") + MATCHING_SECONDS:
            return False
        if cron_fields(job):
            self.core.note(f"Job {job} found no slot in time, and waits for its next cron time")
            self.end_cron_run(job)
            self.refile(job)
        else:
            reason = f"the job missed its deferral_time by {late:.0f} seconds. Raise deferral_window to start late"
            self.core.actions.hold(job, reason, holds.MISSED_DEFERRAL)
        return True
