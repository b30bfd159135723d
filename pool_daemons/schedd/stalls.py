"""Keeping one user's full or hung file system from tying up the pool.

Results that cannot be delivered wait on their workers, without a slot. Until they can be, that user's other jobs are
not started: they would meet the same trouble, and fill the workers' disks.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

from pool_daemons.daemon.core import HangUp, Helper
from pool_daemons.jobs import events, values
from pool_daemons.jobs.status import IDLE
from pool_daemons.schedd.job import Job
from pool_daemons.schedd.runs import ACTIVE, Run
from pool_daemons.shortages import SHORTAGES
from pool_daemons.wire.files import HUNG_SECONDS, Hindered, Trouble
from pool_daemons.wire.runs import Ended

if TYPE_CHECKING:
    from pool_daemons.schedd.core import Schedd

FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 1, 300
PATIENCE_SECONDS = 86400  # after which the job is held


@dataclass
class Stall:
    hung: str = ""  # what does not answer
    results: dict[Run, tuple[float, str]] = field(default_factory=dict)  # since when each has found no room, and why


class Stalls:
    def __init__(self, core: Schedd) -> None:
        self.core = core
        self.by_owner: dict[str, Stall] = {}
        self.full_logs: dict[str, str] = {}

    def warnings(self, owner: str) -> list[str]:
        """For one owner, or all if that is empty."""
        lines = [
            f"{name}: {cause}. Its events are kept, and will be written when they can be."
            for name, cause in self.full_logs.items()
            if owner in ("", name)
        ]
        for name, stall in self.by_owner.items():
            if owner in ("", name):
                lines.append(f"{name}: {describe(stall)}. No more of this user's jobs start until that is put right.")
        return lines

    def waits_for_room(self, run: Run, ending: Ended, trouble: Trouble) -> bool:
        """Whether its files will be asked for again."""
        core, job = self.core, run.job
        if trouble.errno not in SHORTAGES or trouble.is_lasting or run.gang or job.status not in ACTIVE:
            return False
        stall = self._stall(job.cluster.owner)
        if run not in stall.results:
            core.note(f"The output of job {job} waits on its worker: {trouble.cause}")
        since, _ = stall.results.get(run, (core.uptime, ""))
        if (waited := core.uptime - since) > PATIENCE_SECONDS:
            return False
        stall.results[run], run.ending = (since, events.line(trouble.cause[:1000])), ending
        core.runs.steer(run, "park")
        pause = min(max(waited / 4, FIRST_PAUSE_SECONDS), LONGEST_PAUSE_SECONDS)
        core.after(pause, partial(core.transfers.fetch_again, run, ending, run.worker and run.worker.link))
        return True

    def forget(self, run: Run) -> None:
        owner = run.job.cluster.owner
        if owner in self.by_owner and run in self.by_owner[owner].results:
            del self.by_owner[owner].results[run]
            self._lift_if_clear(owner)

    def reported(self, shadow: Helper, message: Hindered) -> None:
        core, owner = self.core, shadow.account
        if message.full_log and owner not in self.full_logs:
            core.note(f"Events of {owner} wait: {message.full_log[:1000]}")
        self.full_logs.pop(owner, None)
        if message.full_log:
            self.full_logs[owner] = events.line(message.full_log[:1000])
        if not (message.hung or message.streams):
            if owner in self.by_owner:
                self.by_owner[owner].hung = ""
                self._lift_if_clear(owner)
            return
        stall, ends = self._stall(owner), {(shadow, number) for number in message.streams}
        runs = [run for worker in core.workers.by_address.values() for run in worker.runs.values()]
        stuck = [run for run in runs if run.job.cluster.owner == owner and (message.hung or is_at(run, ends))]
        if not stall.hung:
            files = f"a file of job {stuck[0].job} (in {values.text(stuck[0].job, 'iwd')})" if stuck else "a file"
            stall.hung = events.line((message.hung or files)[:1000])
            core.note(f"WARNING: {owner}: {describe(stall)}")
        for run in stuck:
            if run.ending and not run.gang:
                core.runs.steer(run, "park")
            elif not (run.gang.run if run.gang else run).has_started:
                core.runs.steer(run, "kill")

    def removed(self, job: Job) -> None:
        """What hung may have been this job's alone, such as a pipe. Only a new shadow can tell."""
        owner = job.cluster.owner
        if owner in self.by_owner and self.by_owner[owner].hung and owner in self.core.shadows.by_owner:
            self.core.send(self.core.shadows.by_owner[owner], HangUp())

    def _stall(self, owner: str) -> Stall:
        if owner not in self.by_owner:
            self.by_owner[owner] = Stall()
            self._refile(owner)
        return self.by_owner[owner]

    def _lift_if_clear(self, owner: str) -> None:
        if self.by_owner[owner] == Stall():
            del self.by_owner[owner]
            self.core.note(f"The jobs of {owner} may start again")
            self._refile(owner)

    def _refile(self, owner: str) -> None:
        for job in self.core.queue:
            if job.status == IDLE and job.cluster.owner == owner:
                self.core.starts.refile(job)


def is_at(run: Run, ends: set[tuple[Helper, int]]) -> bool:
    return run.route is not None and (run.route.sender in ends or run.route.receiver in ends)


def describe(stall: Stall) -> str:
    if stall.hung or not stall.results:
        return f"{stall.hung} has not answered for over {HUNG_SECONDS} s"
    run, (_, cause) = next(iter(stall.results.items()))
    return f"the output of {len(stall.results)} job(s), such as {run.job}, waits to be delivered: {cause}"
