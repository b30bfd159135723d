"""Routes: a vanilla job that has waited too long for a slot goes to a Slurm cluster instead, under its own id."""

from __future__ import annotations

from collections import Counter, OrderedDict
from functools import partial
from typing import TYPE_CHECKING

from pool_daemons.classad import Expr, evaluate, is_true, to_wire
from pool_daemons.jobs import sandbox, values
from pool_daemons.jobs.grid_resource import Resource
from pool_daemons.jobs.status import VANILLA
from pool_daemons.schedd.job import Job
from pool_daemons.schedd.settings import GridRoute
from pool_daemons.schedd.substitution import marked_names
from pool_daemons.wire.grid import Returned

if TYPE_CHECKING:
    from pool_daemons.schedd.core import Schedd
    from pool_daemons.schedd.grid import GridRun

PAUSE_SECONDS = 300
REFUSALS_TO_PAUSE = 5
# What only this pool's workers and negotiator provide.
POOL_FEATURES = (
    "concurrencylimits",
    "successcheckpointexitcode",
    "savedfilesnumber",
    "wantcontainer",
    "wantdocker",
    "streamout",
    "streamerr",
    "requiregpus",
    "gatewayidentity",  # a guest has no claim to the account's keys
)
KNOWN_REQUESTS = ("requestcpus", "requestmemory", "requestdisk", "requestgpus")
Lane = tuple[str, str]  # a route's name and an owner


class Routes:
    def __init__(self, core: Schedd) -> None:
        self.core = core
        self.waits: dict[Job, object] = {}  # each with the token of its current wait for a slot
        self.overdue: dict[Lane, OrderedDict[Job, None]] = {}
        self.routed = Counter[str]()
        self.unstarted: dict[str, set[GridRun]] = {}
        self.refusals = Counter[Lane]()  # in a row
        self.paused: set[Lane] = set()

    def wait(self, job: Job) -> None:
        """The job has begun to wait for a slot."""
        if (routes := self.core.settings.grid.routes) and job.cluster.universe == VANILLA:
            token = self.waits[job] = object()
            for route in routes.values():
                self.core.after(route.after_seconds, partial(self._consider, job, token, route))

    def withdraw(self, job: Job) -> None:
        if self.waits.pop(job, None):
            for name in self.core.settings.grid.routes:
                if jobs := self.overdue.get((name, job.cluster.owner)):
                    jobs.pop(job, None)

    def start_afresh(self) -> None:
        self.waits, self.overdue, self.paused = {}, {}, set()
        for job in self.core.queue if self.core.settings.grid.routes else ():
            if job.group:
                self.wait(job)

    def _consider(self, job: Job, token: object, route: GridRoute) -> None:
        core = self.core
        if self.waits.get(job) is not token or not job.group:
            return
        if not is_true(evaluate(route.requirements, job, job, core.now)):
            if isinstance(route.requirements, Expr) and route.requirements.volatile:
                core.after(core.settings.policy_seconds, partial(self._consider, job, token, route))
        elif route.name not in values.names(job, "failedroutes"):
            self.overdue.setdefault((route.name, job.cluster.owner), OrderedDict())[job] = None

    def dispatch(self) -> None:
        for route in self.core.settings.grid.routes.values() if self.overdue else ():
            lanes = [lane for lane in self.overdue if lane[0] == route.name and lane not in self.paused]
            while lanes and self._has_room(route):
                lane = lanes.pop(0)
                if not self.core.grid.has_room((lane[1], route.resource)):
                    continue
                if jobs := self.overdue.pop(lane):
                    self.overdue[lane] = jobs  # behind the other owners, who take turns
                    lanes.append(lane)
                    self._send(next(iter(jobs)), route)

    def _has_room(self, route: GridRoute) -> bool:
        return self.routed[route.name] < route.most_jobs and len(self.unstarted.get(route.name, ())) < route.most_idle

    def _send(self, job: Job, route: GridRoute) -> None:
        del self.overdue[route.name, job.cluster.owner][job]
        if job.group and can_travel(job, route):  # without a group, it has found a slot meanwhile
            self.withdraw(job)
            self.core.grid.forward(job, route.resource, route.name)

    # What becomes of routed runs

    def entered(self, run: GridRun) -> None:
        self.routed[run.route_name] += 1
        if not run.has_started:
            self.unstarted.setdefault(run.route_name, set()).add(run)
            route = self.core.settings.grid.routes.get(run.route_name)
            self.core.after(route.recall_seconds if route else 0, partial(self._recall, run))

    def _recall(self, run: GridRun) -> None:
        if run in self.unstarted[run.route_name]:
            self.core.grid.stop(run)

    def started(self, run: GridRun) -> None:
        self.unstarted.get(run.route_name, set()).discard(run)
        self.refusals.pop((run.route_name, run.job.cluster.owner), None)

    def left(self, run: GridRun, message: Returned) -> None:
        """What would hold a grid job is the route's failure here: the job goes back to waiting for a slot."""
        job, ending, lane = run.job, message.ending, (run.route_name, run.job.cluster.owner)
        self.routed[run.route_name] -= 1
        self.unstarted.get(run.route_name, set()).discard(run)
        job.own["LastRouteName"] = job.own.pop("RouteName")
        if not (ending.hold or message.setback):
            return
        self.core.note(f"Job {job} comes back from the route {run.route_name}: {ending.reason!r}")
        job.own["RouteFailure"], ending.hold = to_wire(ending.reason), None
        if message.setback != "unreachable":
            job.own["FailedRoutes"] = to_wire(",".join([*values.names(job, "failedroutes"), run.route_name]))
            self.refusals[lane] += 1
        if lane not in self.paused and (message.setback == "unreachable" or self.refusals[lane] >= REFUSALS_TO_PAUSE):
            self.core.note(f"The route {lane[0]} takes no job of {lane[1]} for {PAUSE_SECONDS} s")
            self.paused.add(lane)
            self.core.after(PAUSE_SECONDS, lambda: self.paused.discard(lane))


def can_travel(job: Job, route: GridRoute) -> bool:
    """Whether the job would do on the cluster what it does here."""
    ad = job.to_wire()
    if Resource(route.resource).host and values.text(job, "shouldtransferfiles").upper() == "NO":
        return False
    return values.flag(job, "wantjobrouter", True) and not (
        any(values.value(job, key) for key in POOL_FEATURES)
        or any(name.lower().startswith("request") and name.lower() not in KNOWN_REQUESTS for name in ad)
        or sandbox.urls(job)
        or marked_names(ad.items())
    )
