"""Jobs that the schedd must not look into: those whose record is damaged, and those that make it crash.

A crash leaves a note of the job that was in hand. Any bug may strike once, so one note does nothing. The second for an
owner within an hour quarantines the job, the third its cluster's waiting jobs too, and any more all of that owner's.
"""

from __future__ import annotations

import contextlib
import traceback
from collections import deque
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from pool_daemons.classad import to_wire
from pool_daemons.jobs import events, holds
from pool_daemons.jobs.status import COMPLETED, HELD, REMOVED
from pool_daemons.schedd.job import Job
from pool_daemons.schedd.queue import Recovered
from pool_daemons.schedd.runs import Run

if TYPE_CHECKING:
    from pool_daemons.schedd.core import Schedd

ATTRIBUTE = "Quarantined"
BUG, DAMAGE = "bug", "damage"
FILE_NAME = "queue.db-crashes"
MEMORY_SECONDS = 3600
OF_A_RUN = ("RemoteHost", "StartdIpAddr", "RunLeaseDuration", "RunTransfersFiles", "RunNodes", "ShadowBday")
DAMAGE_REASON = "its record in the queue is damaged, so it cannot run. Unless it has ended, remove and submit it again"


class Crash(msgspec.Struct):
    at: float
    owner: str
    job: tuple[int, int]
    error: str
    is_settled: bool = False  # the queue on disk has what came of it


class Crashes:
    def __init__(self, spool: str, now: float) -> None:
        self.path = Path(spool, FILE_NAME)
        self.recent: list[Crash] = []
        with contextlib.suppress(OSError, msgspec.DecodeError):
            noted = msgspec.json.decode(self.path.read_bytes(), type=list[Crash])
            self.recent = [crash for crash in noted if now - crash.at < MEMORY_SECONDS]

    def note(self, error: BaseException, now: float) -> None:
        if job := job_in_hand(error):
            summary = ascii(f"{type(error).__name__}: {error}"[:200])[1:-1]
            self.recent.append(Crash(now, job.cluster.owner, (job.cluster.id, job.proc), summary))
            self._save()

    def settle(self) -> None:
        if self.recent:
            for crash in self.recent:
                crash.is_settled = True
            self._save()

    def blamed(self, recovered: Recovered) -> dict[Job, str]:
        """With a reason for each."""
        reasons = {}
        for index, crash in enumerate(self.recent):
            earlier = sum(other.owner == crash.owner for other in self.recent[:index])
            if crash.is_settled or not earlier:
                continue
            reason = (
                f"condor_schedd met a bug in handling job {crash.job[0]}.{crash.job[1]} ({crash.error}). "
                "SchedLog has the details; please report it. Release the job to try again"
            )
            for cluster in recovered.clusters:
                is_suspect = cluster.owner == crash.owner and earlier >= (2 if cluster.id == crash.job[0] else 3)
                for job in [*cluster.jobs.values(), *(cluster.latent or ())]:
                    if (cluster.id, job.proc) == crash.job or (is_suspect and "RemoteHost" not in job.own):
                        reasons[job] = reason
        return reasons

    def _save(self) -> None:
        with contextlib.suppress(OSError):
            self.path.write_bytes(msgspec.json.encode(self.recent))


def job_in_hand(error: BaseException) -> Job | None:
    """The innermost that was an argument or variable, other than a stand-in for a whole cluster."""
    for frame, _ in reversed(list(traceback.walk_tb(error.__traceback__))):
        for value in frame.f_locals.values():
            job = value.job if isinstance(value, Run) else value
            if isinstance(job, Job) and job.cluster.jobs.get(job.proc) is job:
                return job
    return None


def impose(core: Schedd, recovered: Recovered) -> None:
    """Before the jobs are restored. A run is dropped, and its worker kills it on hearing that."""
    verdicts = {job: (BUG, reason) for job, reason in recovered.blamed.items()}
    verdicts |= dict.fromkeys(recovered.damaged, (DAMAGE, DAMAGE_REASON))
    for cluster in {job.cluster for job in verdicts if job.cluster.latent}:
        latent = cluster.latent or deque()
        cluster.jobs |= {job.proc: job for job in latent if job in verdicts}
        cluster.latent = deque(job for job in latent if job not in verdicts) or None
    for job, (kind, reason) in verdicts.items():
        if job.own.get(ATTRIBUTE) in (kind, DAMAGE):
            continue
        job.own = {name: value for name, value in job.own.items() if name not in OF_A_RUN} | {ATTRIBUTE: kind}
        core.queue.save(job)
        core.note(f"Job {job} is quarantined: {reason}")
        if job.status == REMOVED:
            core.after(0, partial(core.actions.finish_removal, job))
        elif job.status != COMPLETED:
            job.status = HELD
            job.own |= {"JobStatus": HELD, "EnteredCurrentStatus": int(core.now), "HoldReason": to_wire(reason)}
            job.own |= {"HoldReasonCode": holds.FAILED_TO_START, "HoldReasonSubCode": 0}
            with contextlib.suppress(Exception):  # the fault may lie in the very name of its log
                core.logs.add(job, events.HELD, events.held(reason, holds.FAILED_TO_START, 0))
