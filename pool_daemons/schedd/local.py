"""Local- and scheduler-universe jobs, which procd runs beside the schedd, and kills if the schedd dies."""

from __future__ import annotations

import itertools
import signal
from collections import Counter
from typing import TYPE_CHECKING

from pool_daemons.classad import Ad, evaluate, is_true
from pool_daemons.daemon.core import PROCD
from pool_daemons.errors import PoolError
from pool_daemons.jobs import holds, launch, values
from pool_daemons.jobs.status import LOCAL, SCHEDULER
from pool_daemons.schedd.job import Job
from pool_daemons.schedd.runs import Run
from pool_daemons.wire.processes import Exited, Signal, Spawned, SpawnFailed
from pool_daemons.wire.runs import Ended, Paused, Started

if TYPE_CHECKING:
    from pool_daemons.schedd.core import Schedd

KINDS = {LOCAL: "Local", SCHEDULER: "Scheduler"}
VACATE_SECONDS = 600
MOST_REFUSALS = 100  # in one look, for a long queue whose jobs the same limit stops


class LocalRuns:
    def __init__(self, core: Schedd) -> None:
        self.core = core
        self.numbers = itertools.count(1)
        self.waiting: dict[Job, None] = {}
        self.alive: dict[int, Run] = {}
        self.leaving: set[Run] = set()
        self.worth_a_look = False

    def handles(self, job: Job) -> bool:
        return job.cluster.universe in KINDS

    def wait(self, job: Job) -> None:
        self.waiting[job] = None
        self.worth_a_look = True

    def dispatch(self) -> None:
        if not self.worth_a_look:
            return
        self.worth_a_look = False
        settings, refusals = self.core.settings, Counter[str]()
        clusters = [run.job.cluster for run in self.alive.values()]
        by_owner, by_kind = Counter(each.owner for each in clusters), Counter(KINDS[each.universe] for each in clusters)
        for job in list(self.waiting):
            owner, kind = job.cluster.owner, KINDS[job.cluster.universe]
            if by_owner[owner] >= settings.most_local_jobs_per_owner or refusals[owner] > MOST_REFUSALS:
                continue
            host = Ad({f"Total{name}JobsRunning": by_kind[name] for name in KINDS.values()})
            if not is_true(evaluate(settings.local_conditions.get(kind, True), host, job, self.core.now)):
                refusals[owner] += 1
            elif self._start(job):
                by_owner[owner] += 1
                by_kind[kind] += 1

    def _start(self, job: Job) -> bool:
        core, settings = self.core, self.core.settings
        if core.starts.has_missed_its_time(job):
            return False
        defaults = {b"CONDOR_CONFIG": launch.raw(settings.config_file)} if settings.config_file else {}
        try:
            spawn = launch.spawn_in_place(job, next(self.numbers), job.cluster.owner, defaults)
        except PoolError as error:
            core.actions.hold(job, str(error), holds.FAILED_TO_START)
            return False
        spawn.environment[b"CONDOR_ID"] = str(job).encode()
        spawn.append = job.cluster.universe == SCHEDULER and values.integer(job, "numjobstarts") > 0
        del self.waiting[job]
        self.alive[spawn.id] = core.runs.begin(job, None, settings.name, settings.address)
        core.send(PROCD, spawn)
        return True

    def steer(self, run: Run, action: str) -> None:
        number = next((number for number, other in self.alive.items() if other is run), None)
        if number is None:
            return
        if action in ("suspend", "continue"):
            self.core.send(PROCD, Signal(number, signal.SIGSTOP if action == "suspend" else signal.SIGCONT))
            self.core.runs.paused(run, Paused(run.id, action == "suspend", 1))
        elif action == "kill":
            self.leaving.add(run)
            self.core.send(PROCD, Signal(number, signal.SIGKILL))
        elif run not in self.leaving:
            self.leaving.add(run)
            self.core.send(PROCD, Signal(number, launch.soft_signal(run.job, action)))
            self.core.send(PROCD, Signal(number, signal.SIGCONT))
            patience = min(values.number(run.job, "jobmaxvacatetime", VACATE_SECONDS), VACATE_SECONDS)
            self.core.after(patience, lambda: self._kill_if_alive(number))

    def _kill_if_alive(self, number: int) -> None:
        if run := self.alive.get(number):
            self.steer(run, "kill")

    # From procd

    def spawned(self, message: Spawned) -> None:
        run = self.alive[message.id]
        self.core.runs.started(run, Started(run.id, int(self.core.now), scratch=""))

    def spawn_failed(self, message: SpawnFailed) -> None:
        self._end(message.id, Ended("", "failed", reason=message.cause, hold=launch.hold_for(message)))

    def exited(self, message: Exited) -> None:
        ending = Ended("", "exited", status=message.status, usage=message.usage)
        if self.alive[message.id] in self.leaving:
            ending.how, ending.reason = "evicted", "it was vacated"
        self._end(message.id, ending)

    def _end(self, number: int, ending: Ended) -> None:
        run = self.alive.pop(number)
        self.leaving.discard(run)
        self.worth_a_look = True
        self.core.runs.ended(run, ending)
