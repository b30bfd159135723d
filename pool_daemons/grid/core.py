"""The gridmanager's decisions. It stores nothing: the schedd and the cluster tell a new one all that it needs.

A run has one name in Slurm and one directory on the cluster. When it is not known whether sbatch succeeded, the run
is sent again only if neither shows a trace of it, after longer than sbatch may take. Only a survey that succeeded
moves a run towards its end.
"""

from dataclasses import dataclass, field
from enum import Enum, auto

from pool_daemons.daemon.core import Core
from pool_daemons.grid.endings import ending_of, interrupted, lost
from pool_daemons.grid.tasks import Fetch, InDoubt, NotSent, Refused, Sighting, Submit, Survey
from pool_daemons.wire.grid import (
    AboutToSubmit,
    Accepted,
    Briefing,
    Cleared,
    Forward,
    Reachability,
    Returned,
    Running,
    StopRun,
)
from pool_daemons.wire.runs import Ended, Forget

SCHEDD, THREADS = "schedd", "threads"
TASKS_AT_ONCE = 4  # for each cluster; sshd allows a connection ten channels
QUICKEST_PROBE_SECONDS = 1
DOUBT_MARGIN_SECONDS = 3


class Phase(Enum):
    UNSENT = auto()
    CLEARING = auto()
    SENDING = auto()
    IN_DOUBT = auto()
    QUEUED = auto()
    FETCHING = auto()
    RETURNED = auto()


@dataclass(eq=False)
class Run:
    order: Forward
    phase: Phase
    is_stopping: bool
    was_in_doubt: bool  # then it goes back only after it has been barred
    unseen_since: float | None = None
    has_started: bool = False
    input_bytes: int = 0


@dataclass(eq=False)
class Cluster:
    resource: str
    changed_at: float  # it is asked less and less often while nothing happens
    runs: dict[str, Run] = field(default_factory=dict)
    unsent: dict[Run, None] = field(default_factory=dict)
    fetches: list[Fetch] = field(default_factory=list)
    tasks: int = 0
    trouble: str | None = None  # empty if its last survey succeeded
    may_send: bool = False
    surveyed_at: float = float("-inf")
    covered: list[Run] | None = None  # by the survey under way: the runs that no thread was working on
    live_ids: dict[str, list[str]] = field(default_factory=dict)
    leftovers: set[str] = field(default_factory=set)


class Gridmanager(Core):
    def __init__(self) -> None:
        super().__init__()
        self.briefing: Briefing | None = None
        self.clusters: dict[str, Cluster] = {}
        self.runs: dict[str, Run] = {}

    # From the schedd

    def brief(self, briefing: Briefing) -> None:
        self.briefing = briefing

    def forward(self, order: Forward) -> None:
        cluster = self.clusters.setdefault(order.resource, Cluster(order.resource, self.uptime))
        phase = Phase.UNSENT if order.is_new else Phase.QUEUED if order.slurm_id else Phase.IN_DOUBT
        run = self.runs[order.run] = cluster.runs[order.run] = Run(order, phase, order.is_stopping, not order.is_new)
        if order.is_new:
            self._set_unsent(run)
        if len(cluster.runs) == 1:  # what is known of it is old
            cluster.may_send, cluster.trouble, cluster.changed_at = False, None, self.uptime

    def stop(self, message: StopRun) -> None:
        if run := self.runs.get(message.run):
            run.is_stopping = True
            self._cluster_of(run).changed_at = self.uptime
            if run.phase is Phase.UNSENT:
                self._set_unsent(run)

    def cleared(self, message: Cleared) -> None:
        if (run := self.runs.get(message.run)) and run.phase is Phase.CLEARING:
            run.phase = Phase.SENDING
            self.send(THREADS, Submit(run.order))

    def forget(self, message: Forget) -> None:
        if run := self.runs.pop(message.run, None):
            cluster = self._cluster_of(run)
            del cluster.runs[message.run]
            cluster.unsent.pop(run, None)
            cluster.leftovers.add(message.run)
            cluster.tasks -= run.phase is Phase.CLEARING
            run.phase = Phase.RETURNED

    # What to do next

    def dispatch(self) -> float | None:
        """Call after any event. Returns the seconds until it should be called again."""
        if self.briefing is None:
            return None
        waits = []
        for cluster in self.clusters.values():
            self._start_tasks(cluster)
            if cluster.covered is None and (cluster.runs or cluster.leftovers):
                quiet = max(QUICKEST_PROBE_SECONDS, (cluster.surveyed_at - cluster.changed_at) / 4)
                wait = cluster.surveyed_at + min(quiet, self.briefing.probe_seconds) - self.uptime
                if wait > 0:
                    waits.append(wait)
                else:
                    self._survey(cluster)
        return min(waits, default=None)

    def _start_tasks(self, cluster: Cluster) -> None:
        while cluster.tasks < TASKS_AT_ONCE and (cluster.fetches or (cluster.unsent and cluster.may_send)):
            cluster.tasks += 1
            if cluster.fetches:
                self.send(THREADS, cluster.fetches.pop())
            else:
                del cluster.unsent[run := next(iter(cluster.unsent))]
                run.phase = Phase.CLEARING
                self.send(SCHEDD, AboutToSubmit(run.order.run))

    def _survey(self, cluster: Cluster) -> None:
        cluster.surveyed_at = self.uptime
        cluster.covered = [run for run in cluster.runs.values() if run.phase in (Phase.IN_DOUBT, Phase.QUEUED)]
        bar = [run.order.run for run in cluster.covered if run.is_stopping]
        discard = sorted(cluster.leftovers)
        cancel = [number for name in bar + discard for number in cluster.live_ids.get(name, ())]
        self.send(THREADS, Survey(cluster.resource, bar, cancel, discard))

    # From threads

    def surveyed(self, survey: Survey, sightings: dict[str, Sighting]) -> None:
        cluster = self.clusters[survey.resource]
        covered, cluster.covered, cluster.may_send = cluster.covered or [], None, True
        self._report_trouble(cluster, "")
        cluster.live_ids = {name: ids for name, sighting in sightings.items() if (ids := sighting.live_ids)}
        cluster.leftovers |= {
            name for name, seen in sightings.items() if name not in self.runs and (seen.has_directory or seen.live_ids)
        }
        cluster.leftovers -= set(survey.discard) - cluster.live_ids.keys()
        barred = set(survey.bar)
        for run in covered:
            if run.phase is not Phase.RETURNED:
                self._follow(cluster, run, sightings.get(run.order.run, Sighting()), run.order.run in barred)

    def survey_failed(self, survey: Survey, trouble: str) -> None:
        cluster = self.clusters[survey.resource]
        cluster.covered, cluster.may_send = None, False
        if not cluster.runs:  # the next survey for a run finds them again
            cluster.leftovers.clear()
        for run in list(cluster.unsent):
            self._set_unsent(run, trouble)
        self._report_trouble(cluster, trouble)

    def submitted(self, task: Submit, outcome: tuple[str, int] | NotSent | InDoubt | Refused) -> None:
        """The outcome of a success is Slurm's id, and the bytes of input."""
        cluster, name = self.clusters[task.order.resource], task.order.run
        cluster.tasks -= 1
        if (run := self.runs.get(name)) is None:
            cluster.leftovers.add(name)
        elif isinstance(outcome, tuple):
            cluster.live_ids[name], run.input_bytes = [outcome[0]], outcome[1]
            self._accept(cluster, run, outcome[0])
        elif isinstance(outcome, Refused):
            ending = Ended(name, "unstarted", reason=str(outcome), hold=outcome.hold)
            self._give_back(run, Returned(ending, setback="refused"))
        else:
            self.note(f"Run {name} may not have reached {cluster.resource}: {outcome}")
            cluster.may_send = False
            if isinstance(outcome, InDoubt):
                run.phase, run.unseen_since, run.was_in_doubt = Phase.IN_DOUBT, None, True
            else:
                self._set_unsent(run, str(outcome))

    def fetched(self, task: Fetch, failure: str) -> None:
        cluster = self.clusters[task.order.resource]
        cluster.tasks -= 1
        if run := self.runs.get(task.order.run):
            if failure:
                self.note(f"The output of run {task.order.run} will be fetched again: {failure}")
                run.phase = Phase.QUEUED
            else:
                cluster.changed_at, task.report.input_bytes = self.uptime, run.input_bytes
                self._give_back(run, task.report)

    # One run

    def _follow(self, cluster: Cluster, run: Run, sighting: Sighting, was_barred: bool) -> None:
        assert self.briefing
        name = run.order.run
        if run.phase is Phase.IN_DOUBT and (slurm_id := sighting.slurm_id or next(iter(sighting.states), "")):
            self._accept(cluster, run, slurm_id)
        if sighting.started_ago is not None and not run.has_started:
            run.has_started, cluster.changed_at = True, self.uptime
            self.send(SCHEDD, Running(name, sighting.node, sighting.started_ago))
        if sighting.live_ids:
            run.unseen_since = None
        elif run.is_stopping:
            if was_barred:
                self._give_back(run, Returned(interrupted(name, sighting, "it was vacated")))
        elif report := ending_of(run.order, sighting):
            self._fetch(cluster, run, report)
        elif run.unseen_since is None:  # an sbatch may be under way, or a file server may be slow to show its record
            run.unseen_since = self.uptime
        elif cluster.surveyed_at - run.unseen_since > self.briefing.call_seconds + DOUBT_MARGIN_SECONDS:
            if run.phase is Phase.IN_DOUBT:
                self._set_unsent(run)
            else:
                self._fetch(cluster, run, lost(name, sighting))

    def _set_unsent(self, run: Run, trouble: str = "") -> None:
        """Slurm does not have it. It waits for its turn, unless it is wanted back."""
        cluster = self._cluster_of(run)
        if not run.was_in_doubt and (run.is_stopping or (trouble and not run.order.may_wait)):
            ending = Ended(run.order.run, "unstarted", reason=trouble)
            self._give_back(run, Returned(ending, setback="unreachable" if trouble else ""))
        elif run.is_stopping:
            run.phase = Phase.IN_DOUBT
            cluster.unsent.pop(run, None)
        else:
            run.phase, cluster.unsent[run] = Phase.UNSENT, None

    def _accept(self, cluster: Cluster, run: Run, slurm_id: str) -> None:
        run.phase, run.unseen_since, cluster.changed_at = Phase.QUEUED, None, self.uptime
        self.send(SCHEDD, Accepted(run.order.run, slurm_id))

    def _fetch(self, cluster: Cluster, run: Run, report: Returned) -> None:
        run.phase = Phase.FETCHING
        cluster.fetches.append(Fetch(run.order, report))

    def _give_back(self, run: Run, report: Returned) -> None:
        self._cluster_of(run).unsent.pop(run, None)
        run.phase = Phase.RETURNED
        self.send(SCHEDD, report)

    def _report_trouble(self, cluster: Cluster, trouble: str) -> None:
        if trouble != cluster.trouble:
            cluster.trouble = trouble
            self.send(SCHEDD, Reachability(cluster.resource, trouble))

    def _cluster_of(self, run: Run) -> Cluster:
        return self.clusters[run.order.resource]
