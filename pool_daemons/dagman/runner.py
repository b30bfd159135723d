"""The shell round the core: it waits for events, and carries out actions."""

from __future__ import annotations

import os
import select
import signal
import time

from pool_daemons.commands.dag_job import HALT
from pool_daemons.dagman import reports
from pool_daemons.dagman import state as s
from pool_daemons.dagman.journal import Journal
from pool_daemons.dagman.node_jobs import NodeJobs
from pool_daemons.dagman.progress import Progress
from pool_daemons.dagman.recovery import Recovery
from pool_daemons.dagman.scripts import Scripts
from pool_daemons.jobs.status import REMOVED

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pool_daemons.commands.dag_options import Options
    from pool_daemons.config import Config
    from pool_daemons.daemon.logs import Log
    from pool_daemons.dagman.schedd import Schedd

# The schedd pushes endings only, so it is asked which jobs have started or are held.
REPORT_SECONDS, QUIET_REPORT_SECONDS = 1.0, 10.0
MAX_IDLE_SECONDS = 0.1
SURVEY_TIME_SHARE = 20


def signal_pipe() -> int:
    """A descriptor that gives a byte, the signal's number, for each removal and each script that ends.

    Any other signal simply kills the runner, which then recovers when it is started again.
    """
    reader, writer = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
    for number in (signal.SIGUSR1, signal.SIGCHLD):
        signal.signal(number, lambda *_: None)
    return reader


class Runner:
    def __init__(self, options: Options, config: Config, schedd: Schedd, log: Log, signals: int) -> None:
        self.schedd = schedd
        self.log = log
        self.signals = signals
        self.halt_file = options.path(HALT)
        self.journal = Journal(options)
        dag = options.read(config)
        self.recovery = Recovery(dag, options, config, self.journal, schedd)
        self.flow = self.recovery.workflow()
        self.jobs = NodeJobs(self.flow, options, config, schedd.own_job)
        self.scripts = Scripts(self.flow, options.directory)
        self.progress = Progress(self.flow, dag, options.files, schedd)
        self.next_survey = self.reported_at = self.noted_at = -QUIET_REPORT_SECONDS

    def run(self) -> int:
        flow = self.flow
        self._listen(0)
        while True:
            self._check_halt()
            self._survey()
            actions = flow.advance(time.monotonic())
            self._perform(actions)
            if flow.exit_code is not None:
                self._finish()
                return flow.exit_code
            self._report()
            self._write_notes()
            self._listen(0 if actions else self._patience())

    def _perform(self, actions: list[s.Action]) -> None:
        for action in actions:
            if isinstance(action, s.Result | s.Stop):
                self.journal.add(action)
        self.journal.sync()
        for action in actions:
            if isinstance(action, s.Submit):
                self.jobs.submit(action.runs)
            elif isinstance(action, s.StartScript):
                self.scripts.start(action)
            elif isinstance(action, s.Remove):
                self.schedd.remove(action.clusters, action.reason)
            elif isinstance(action, s.KillScripts):
                self.scripts.kill()

    def _listen(self, timeout: float) -> None:
        watch = self.schedd.watch
        readable = select.select([self.signals, watch.socket.fileno()], [], [], 0 if watch.received else timeout)[0]
        caught = os.read(self.signals, 4096) if self.signals in readable else b""
        endings = list(self.schedd.endings(watch.socket.fileno() in readable))
        self.flow.now = time.monotonic()
        thinned = sorted({job[0] for job, code in endings if code == s.JOB_REMOVED})
        statuses = self.schedd.statuses([self.schedd.cluster, *thinned]) if thinned else {}
        # When the DAG is removed, news of its nodes may arrive before the signal does.
        if signal.SIGUSR1 in caught or statuses.get(self.schedd.cluster) == REMOVED:
            self.flow.stop(s.DAG_REMOVED, 1, "it was removed")
        for job, code in endings:
            self.flow.job_ended(job, code)
        for cluster in thinned:
            if cluster not in statuses:
                self.flow.cluster_gone(cluster)
        if signal.SIGCHLD in caught:
            self.scripts.reap()

    def _check_halt(self) -> None:
        halted = os.path.exists(self.halt_file)
        if halted != self.flow.halted:
            self.flow.halted = halted
            self.flow.notes.append(f"Halted by {self.halt_file}: no more nodes start" if halted else "No longer halted")

    @property
    def next_report(self) -> float:
        """Less often, the longer nothing has happened."""
        pause = min(max((self.reported_at - self.noted_at) / 10, REPORT_SECONDS), QUIET_REPORT_SECONDS)
        return self.reported_at + pause

    def _survey(self) -> None:
        flow, now = self.flow, time.monotonic()
        if flow.jobs and now >= self.next_survey and (now >= self.next_report or flow.waits_for_idle_jobs):
            idle, held, results = self.schedd.survey(flow.jobs)
            flow.surveyed(idle, held)
            for job, code in results.items():
                flow.job_ended(job, code)
            self.next_survey = now + max(MAX_IDLE_SECONDS, (time.monotonic() - now) * SURVEY_TIME_SHARE)

    def _report(self) -> None:
        if time.monotonic() >= self.next_report:
            self.progress.show()
            self.reported_at = time.monotonic()

    def _patience(self) -> float:
        wakes = [self.next_report, self.flow.next_wake(), self.next_survey if self.flow.waits_for_idle_jobs else None]
        return max(min(wake for wake in wakes if wake is not None) - time.monotonic(), 0)

    def _finish(self) -> None:
        flow = self.flow
        if failures := reports.failures(flow):
            flow.notes += ["ERROR: these nodes failed:", *(f"    {failure}" for failure in failures)]
        if flow.needs_rescue:
            self.recovery.write_rescue(flow)
        self.progress.show()
        self.journal.end()
        self._write_notes()

    def _write_notes(self) -> None:
        if self.flow.notes:
            self.noted_at = time.monotonic()
            self.log.write(*self.flow.notes)
            self.flow.notes.clear()
