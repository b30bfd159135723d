"""What users and policy do to queued jobs. Each returns False if the job is in no state for it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pool_daemons.classad import WireAd, to_wire
from pool_daemons.jobs import events, holds, values
from pool_daemons.jobs.status import COMPLETED, HELD, IDLE, REMOVED, RUNNING, SCHEDULER, SUSPENDED
from pool_daemons.schedd import quarantine
from pool_daemons.schedd.grid import GridRun
from pool_daemons.schedd.job import Cluster, Job
from pool_daemons.schedd.privacy import without_stderr
from pool_daemons.schedd.runs import ACTIVE
from pool_daemons.schedd.spool import awaits_upload
from pool_daemons.wire.requests import NodeEnded

if TYPE_CHECKING:
    from pool_daemons.schedd.core import Schedd

HOLD_ATTRIBUTES = ("HoldReason", "HoldReasonCode", "HoldReasonSubCode")
MAX_REASON = 2000


class Actions:
    def __init__(self, core: Schedd) -> None:
        self.core = core
        self.watchers: dict[object, tuple[str, int]] = {}  # each link's owner and DAG

    def hold(self, job: Job, reason: str, code: int, subcode: int = 0) -> bool:
        if job.status not in (IDLE, *ACTIVE):
            return False
        core, reason = self.core, reason[:MAX_REASON]
        job.own.update(zip(HOLD_ATTRIBUTES, (to_wire(reason), code, subcode), strict=True))
        job.count("NumHolds")
        self._interrupt(job, HELD, "it was put on hold")
        core.logs.add(job, events.HELD, events.held(reason, code, subcode))
        if code != holds.USER_REQUEST:
            core.note(f"Job {job} is held: {without_stderr(reason)}")
            core.notices.held(job, reason)
        self._stop_run(job, "hold")
        if core.policy.watch(job):  # not at once: the caller expects the job to stay in the queue
            core.after(0, lambda: core.pacing.each([job], core.policy.review))
        return True

    def release(self, job: Job, reason: str) -> bool:
        if job.status != HELD or job.own.get(quarantine.ATTRIBUTE) == quarantine.DAMAGE:
            return False
        if job.own.pop(quarantine.ATTRIBUTE, None):
            self.core.policy.watch(job)
        if values.integer(job, "holdreasoncode") == holds.SPOOLING_INPUT and "StageInFinish" not in job.own:
            self.core.spool.copy_in(job)
            return not awaits_upload(job)
        for name in HOLD_ATTRIBUTES:
            if (value := job.lookup(name.lower())) is not None:
                job.own[f"Last{name}"] = to_wire(value)
        job.unset(*HOLD_ATTRIBUTES)
        job.own["ReleaseReason"] = to_wire(reason := reason[:MAX_REASON])
        self.core.queue.set_status(job, IDLE, self.core.now)
        self.core.logs.add(job, events.RELEASED, events.released(reason))
        self.core.starts.refile(job)
        return True

    def remove(self, job: Job, reason: str) -> bool:
        if job.status == COMPLETED:  # it was left in the queue, and has had its ending
            self.leave(job)
        elif job.status != REMOVED:
            job.own["RemoveReason"] = to_wire(reason[:MAX_REASON])
            self._interrupt(job, REMOVED, "it was removed")
            self.core.stalls.removed(job)
            self._remove_nodes(job)
            if job.run:
                self._stop_run(job, "remove")
            else:
                self.finish_removal(job)
        return True

    def force_remove(self, job: Job) -> bool:
        """Without waiting for its worker, which kills the job when it next hears from us or its lease ends."""
        if job.status != REMOVED or job.run is None:
            return False
        if isinstance(job.run, GridRun):
            self.core.grid.abandon(job.run)
        elif job.run.worker:
            if job.run.claim:
                job.run.claim.is_last_job = True
            self.core.runs.lost(job.run, "it was removed by force")
        else:
            self.core.runs.steer(job.run, "kill")
        return True

    def steer(self, job: Job, action: str) -> bool:
        suitable = {"suspend": (RUNNING,), "continue": (SUSPENDED,)}.get(action, ACTIVE)
        if job.run is None or job.status not in suitable or (action == "checkpoint" and not job.run.is_standard):
            return False
        if not isinstance(job.run, GridRun):
            self.core.runs.steer(job.run, action)
        elif action in ("vacate", "kill"):
            self.core.grid.stop(job.run)
        else:
            return False
        return True

    def edit(self, job: Job, changes: WireAd) -> bool:
        self.core.queue.edit(job, changes)
        self.core.starts.refile(job)
        self.core.policy.review(job, may_release=True)
        return True

    def drop_latent(self, cluster: Cluster) -> int:
        latent, cluster.latent = cluster.latent or (), None
        for job in latent:
            self.core.queue.changes.jobs.pop(job, None)
            self.core.dependencies.ended(job)
        self.core.queue.changes.dropped += latent
        self.core.queue.let_go(cluster, latent)
        return len(latent)

    def finish_removal(self, job: Job) -> None:
        self.core.starts.materialize(job.cluster)
        self.core.logs.add(job, events.ABORTED, events.aborted(values.text(job, "removereason")))
        self._remove_nodes(job)
        self.leave(job)

    def leave(self, job: Job) -> None:
        """From the queue into history."""
        core = self.core
        core.queue.finish(job)
        core.policy.forget(job)
        core.routes.withdraw(job)
        core.dependencies.ended(job)
        core.spool.clean_up(job)
        core.checkpoints.job_left(job)
        if self.watchers and (dag := job.lookup("dagmanjobid")) is not None:
            by_signal = values.flag(job, "exitbysignal")
            code = -values.integer(job, "exitsignal") if by_signal else values.integer(job, "exitcode")
            for link, watched in self.watchers.items():
                if watched == (job.cluster.owner, dag):
                    core.send(link, NodeEnded(job.cluster.id, job.proc, job.status, code))

    def _interrupt(self, job: Job, status: int, why: str) -> None:
        run = job.run
        if run and run.has_started and job.status in ACTIVE:
            self.core.logs.add(job, events.EVICTED, events.evicted(job, why, 0, run.input_bytes))
        self.core.queue.set_status(job, status, self.core.now)
        self.core.starts.refile(job)

    def _stop_run(self, job: Job, action: str) -> None:
        if isinstance(job.run, GridRun):
            self.core.grid.stop(job.run)
        elif job.run and job.run.ending:  # its files are on their way, and are no longer wanted
            self.core.outcomes.conclude(job.run, job.run.ending)
        elif job.run:
            self.core.runs.steer(job.run, action)

    def _remove_nodes(self, job: Job) -> None:
        dag = job.cluster
        if dag.universe != SCHEDULER:
            return
        for cluster in list(self.core.queue.clusters.values()):
            if cluster.id > dag.id and cluster.owner == dag.owner and cluster.ad.lookup("dagmanjobid") == dag.id:
                self.drop_latent(cluster)
                for node in list(cluster.jobs.values()):
                    self.remove(node, f"its DAG, job {job}, was removed")
