"""A running DAG as a state machine: events are method calls, and `advance` gives what to do next. No I/O.

An attempt at a node has up to three steps: PRE, JOB and POST. A step that the `Past` knows of is never
started; its result, or its jobs, are taken from there. So recovery is an ordinary run that skips ahead.
"""

from __future__ import annotations

from heapq import heappop, heappush

from pool_daemons.dag.graph import HOLD, POST, PRE
from pool_daemons.dagman import state as s
from pool_daemons.dagman.script_macros import script_arguments
from pool_daemons.dagman.state import JOB, Jobs, Run
from pool_daemons.dagman.throttle import Throttle

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pool_daemons.dag import Dag
    from pool_daemons.dagman.state import JobId

BATCH_NODES = 50  # the first jobs of a wide layer run while the rest are being submitted
FIRST_SUBMIT_DELAY, LAST_SUBMIT_DELAY = 0.25, 60.0
STEP_STATES = {PRE: s.PRERUN, JOB: s.READY, POST: s.POSTRUN}
STEP_NAMES = {PRE: "PRE script", JOB: "job", POST: "POST script", HOLD: "HOLD script"}


class Workflow:
    def __init__(self, dag: Dag, cluster: int, settings: s.Settings, past: s.Past) -> None:
        self.cluster = cluster
        self.settings = settings
        self.past = past
        self.now = 0.0
        self.notes: list[str] = []
        self.runs = {node: Run(node) for node in dag.nodes.values()}
        self.final = self.runs[dag.final] if dag.final else None
        self.counts = [len(self.runs)] + [0] * s.FUTILE  # nodes in each state
        self.stopped = past.stop
        self.status = past.stop.status if past.stop else s.OK
        self.halted = False
        self.exit_code: int | None = None  # set once the DAG is over

        self.jobs = {job[0]: jobs for jobs in past.jobs.values() for job in jobs.left}  # by cluster
        self.jobs_queued = self.jobs_idle = sum(len(jobs.left) for jobs in past.jobs.values())
        self.jobs_submitted = self.jobs_queued + sum(len(jobs.codes) for jobs in past.jobs.values())
        self.jobs_completed = sum(code == 0 for jobs in past.jobs.values() for code in jobs.codes.values())
        self.held: dict[JobId, str] = {}

        limits = settings.limits
        self._throttles = {kind: Throttle(limits[f"max{kind.lower()}"]) for kind in (PRE, POST, HOLD)}
        self._throttles[JOB] = Throttle(limits["maxjobs"], dag.category_limits)
        self._actions: list[s.Action] = []
        self._timers: list[tuple[float, int, Run, str]] = []
        self._timers_set = 0
        self._holding: set[Run] = set()  # with a HOLD script waiting or running
        self._active: dict[Run, None] = {}  # begun and not over, in order
        self._unmet = {link: len(link.parents) for link in dag.links}
        done = [run for run in self.runs.values() if run.node.done]
        for run in done:
            self._set(run, s.DONE)
        self._due = [run for run in self.runs.values() if not (run.unmet or run.node.done or run is self.final)]
        for run in done:
            self._release_children(run)

    # Events

    def submitted(self, run: Run, ids: list[JobId]) -> None:
        jobs = Jobs(ids)
        self.jobs |= {cluster: jobs for cluster, _ in ids}
        self.jobs_queued += len(ids)
        self.jobs_idle += len(ids)
        self.jobs_submitted += len(ids)
        self.notes.append(f"Node {run.node.name}: submitted {len(ids)} job(s) to cluster {ids[0][0]}")
        self._adopt(run, jobs)

    def submit_failed(self, run: Run, why: str) -> None:
        self._throttles[JOB].leave(run)
        run.submit_failures += 1
        self.notes.append(f"ERROR: node {run.node.name} was not submitted (try {run.submit_failures}): {why}")
        if self._is_stopped(run):
            self._abandon(run)
        elif run.submit_failures < self.settings.submit_attempts:
            self._later(run, JOB, min(FIRST_SUBMIT_DELAY * 2 ** min(run.submit_failures - 1, 20), LAST_SUBMIT_DELAY))
        else:
            self._record(run, JOB, s.NOT_SUBMITTED)

    def job_ended(self, job: JobId, code: int) -> None:
        jobs = self.jobs.get(job[0])
        if jobs is None or job not in jobs.left:
            return
        jobs.end(job, code)
        self.held.pop(job, None)
        self.jobs_queued -= 1
        self.jobs_idle = min(self.jobs_idle, self.jobs_queued)
        self.jobs_completed += code == 0
        if not jobs.left:
            for cluster, _ in jobs.codes:
                self.jobs.pop(cluster, None)
        if jobs.run:
            self._check_jobs(jobs.run, jobs)

    def cluster_gone(self, cluster: int) -> None:
        """Jobs that max_materialize kept back are removed without a word."""
        for job in sorted(self.jobs[cluster].left) if cluster in self.jobs else ():
            if job[0] == cluster:
                self.job_ended(job, s.JOB_REMOVED)

    def script_ended(self, run: Run, kind: str, code: int) -> None:
        self._throttles[kind].leave(run)
        defer = run.node.scripts[kind].defer
        self.notes.append(f"Node {run.node.name}: its {STEP_NAMES[kind]} {described(code)}")
        deferred = defer is not None and code == defer[0]
        if kind != HOLD and self._is_stopped(run) and (code < 0 or deferred):
            self._abandon(run)
        elif defer and deferred:
            self._later(run, kind, defer[1])
        elif kind == HOLD:
            self._holding.discard(run)
        else:
            self._record(run, kind, code)

    def surveyed(self, idle: int, held: dict[JobId, str]) -> None:
        """How many of the DAG's jobs are idle, and why each held one is held."""
        self.jobs_idle = idle
        for job in sorted(held.keys() - self.held.keys()):
            if job[0] in self.jobs and (run := self.jobs[job[0]].run):
                self.notes.append(f"Node {run.node.name}: job {job[0]}.{job[1]} is held: {held[job]}")
                if HOLD in run.node.scripts and run not in self._holding:
                    self._holding.add(run)
                    self._throttles[HOLD].add(run)
        self.held = held

    def stop(self, status: int, exit_code: int, why: str) -> None:
        if self.stopped:
            return
        self.stopped, self.status = s.Stop(status, exit_code), status
        self.notes.append(f"Stopping the DAG: {why}")
        self._actions.append(self.stopped)
        if self.final and self.final.state != s.UNREADY:
            return
        self._actions.append(s.KillScripts())
        self._timers.clear()
        for throttle in self._throttles.values():
            throttle.turn_away()
        self._remove([run.jobs for run in self._active if run.jobs], why)
        for run in list(self._active):
            if not any(run in self._throttles[step].inside for step in (PRE, JOB, POST)):
                self._abandon(run)

    # Decisions

    def advance(self, now: float) -> list[s.Action]:
        """Call after events, and again until it gives nothing. `now` is from a clock that never jumps."""
        self.now = now
        while self._timers and self._timers[0][0] <= now:
            *_, run, step = heappop(self._timers)
            self._throttles[step].add(run)
        self._begin_due()
        if self.halted and self._active and not any(self._is_busy(run) for run in self._active):
            self.stop(s.HALTED, 1, "it has a halt file, and nothing is left running")
        if not self._active and self.final and self.final.state == s.UNREADY:
            self._due.append(self.final)
            self._begin_due()
        if self._active:
            self._admit()
        elif self.exit_code is None:
            self._conclude()
        actions, self._actions = self._actions, []
        return actions

    def next_wake(self) -> float | None:
        return self._timers[0][0] if self._timers else None

    @property
    def waits_for_idle_jobs(self) -> bool:
        """Whether a survey that found fewer idle jobs would let a node in."""
        return self._throttles[JOB].could_admit and 0 < self.settings.limits["maxidle"] <= self.jobs_idle

    @property
    def needs_rescue(self) -> bool:
        return self.status != s.OK

    def _is_busy(self, run: Run) -> bool:
        return run.state in (s.QUEUED, s.POSTRUN) or run in self._throttles[PRE].inside or run is self.final

    def _admit(self) -> None:
        paused = self.halted and not (self.final and self.final in self._active)
        for kind in (POST, HOLD) if paused else (POST, HOLD, PRE):
            for run in self._throttles[kind].admit(len(self.runs)):
                self._actions.append(s.StartScript(run, kind, script_arguments(self, run, kind)))
        max_idle = self.settings.limits["maxidle"]
        room = min(BATCH_NODES, max_idle - self.jobs_idle) if max_idle else BATCH_NODES
        if not paused and (runs := self._throttles[JOB].admit(room)):
            self._actions.append(s.Submit(runs))

    def _conclude(self) -> None:
        if self.final:
            self.exit_code = int(self.final.state != s.DONE)
        else:
            self.exit_code = self.stopped.exit_code if self.stopped else int(self.status != s.OK)
        if self.status == s.ABORTED and self.stopped and self.stopped.exit_code == self.exit_code == 0:
            self.status = s.OK

    # The steps of one node

    def _begin_due(self) -> None:
        while self._due:  # a loop, since a chain of nodes may end as soon as it begins
            due, self._due = self._due, []
            for run in due:
                self._active[run] = None
                run.reset()
                self._start(run, PRE if PRE in run.node.scripts else JOB)

    def _start(self, run: Run, step: str) -> None:
        name = run.node.name
        known, jobs = self.past.results.get((name, run.attempt, step)), self.past.jobs.get((name, run.attempt, JOB))
        self._set(run, STEP_STATES[step])
        if jobs and step == JOB:
            self._throttles[JOB].enter(run)
            self._adopt(run, jobs)
        elif known is not None:
            self._step_ended(run, step, known)
        elif (step == PRE and jobs) or (step == JOB and run.node.noop):
            self._step_ended(run, step, 0)
        elif self._is_stopped(run):
            self._abandon(run)
        else:
            self._throttles[step].add(run)

    def _adopt(self, run: Run, jobs: Jobs) -> None:
        run.jobs, jobs.run = jobs, run
        run.cluster = min(jobs.left or jobs.codes)[0]
        self._set(run, s.QUEUED)
        if self._is_stopped(run):
            self._remove([jobs], "the DAG is stopping")
        self._check_jobs(run, jobs)

    def _check_jobs(self, run: Run, jobs: Jobs) -> None:
        if jobs.left:
            if jobs.result:
                self._remove([jobs], f"another job of node {run.node.name} failed")
            return
        self._throttles[JOB].leave(run)
        if jobs.result == s.JOB_REMOVED and self._is_stopped(run):
            self._abandon(run)
        else:
            self._step_ended(run, JOB, jobs.result)

    def _remove(self, groups: list[Jobs], why: str) -> None:
        clusters = sorted({job[0] for jobs in groups if not jobs.doomed for job in jobs.left})
        for jobs in groups:
            jobs.doomed = True
        if clusters:
            self._actions.append(s.Remove(clusters, why))

    def _record(self, run: Run, step: str, code: int) -> None:
        self._actions.append(s.Result((run.node.name, run.attempt, step), code))
        self._step_ended(run, step, code)

    def _step_ended(self, run: Run, step: str, code: int) -> None:
        node = run.node
        aborts = node.abort is not None and code == node.abort[0]
        if step == PRE:
            run.pre_code, run.job_code = code, s.PRE_FAILED
        elif step == JOB:
            run.job_code = code
        if step == PRE and code == node.pre_skip and not aborts:
            self._succeed(run)
        elif step == PRE and code == 0 and not aborts:
            self._start(run, JOB)
        elif POST in node.scripts and (step == JOB or (step == PRE and self.settings.always_run_post and not aborts)):
            self._start(run, POST)
        else:
            self._attempt_ended(run, step, code, aborts)

    def _attempt_ended(self, run: Run, step: str, code: int, aborts: bool) -> None:
        node = run.node
        what = f"its {STEP_NAMES[step]} {described(code)}"
        if code == 0 and step == PRE:
            self._abandon(run)
        elif code == 0:
            self._succeed(run)
        elif run.attempt < node.retries and code != node.unless_exit and not aborts:
            run.attempt += 1
            self.notes.append(f"Node {node.name}: {what}; retry {run.attempt} of {node.retries}")
            self._abandon(run)
            self._due.append(run)
        else:
            self._fail(run, what)
        if node.abort and aborts:
            self.stop(s.ABORTED, node.abort[1], f"node {node.name} met its ABORT-DAG-ON: {what}")

    def _succeed(self, run: Run) -> None:
        self._retire(run, s.DONE)
        self.notes.append(f"Node {run.node.name} succeeded")
        self._release_children(run)

    def _release_children(self, run: Run) -> None:
        for link in run.node.links_out:
            self._unmet[link] -= 1
            for child in () if self._unmet[link] else map(self.runs.__getitem__, link.children):
                child.unmet -= 1
                if not child.unmet and not child.node.done:
                    self._due.append(child)

    def _fail(self, run: Run, what: str) -> None:
        self._retire(run, s.FAILED)
        self.status = self.status or s.NODE_FAILED
        run.failure = what + (f", after {run.attempt} retries" if run.attempt else "")
        self.notes.append(f"ERROR: node {run.node.name} failed: {run.failure}")
        links = list(run.node.links_out)
        for link in links:
            if self._unmet[link] > 0:
                self._unmet[link] = -1  # it can never be met now, and its children need marking only once
                for child in map(self.runs.__getitem__, link.children):
                    if child.state == s.UNREADY:
                        self._set(child, s.FUTILE)
                        links += child.node.links_out

    def _abandon(self, run: Run) -> None:
        self._retire(run, s.UNREADY)

    def _retire(self, run: Run, state: int) -> None:
        self._set(run, state)
        del self._active[run]
        run.jobs = None

    def _later(self, run: Run, step: str, seconds: float) -> None:
        self._timers_set += 1
        heappush(self._timers, (self.now + seconds, self._timers_set, run, step))

    def _is_stopped(self, run: Run) -> bool:
        return self.stopped is not None and run is not self.final

    def _set(self, run: Run, state: int) -> None:
        self.counts[run.state] -= 1
        self.counts[state] += 1
        run.state = state


def described(code: int) -> str:
    if code == s.NOT_SUBMITTED:
        return "could not be submitted"
    if code == s.JOB_REMOVED:
        return "was removed"
    return f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"
