"""Jobs that run on a Slurm cluster, through their owner's gridmanager.

A run is committed before the gridmanager hears of it, and lasts until the gridmanager says that nothing of it is
alive. Meanwhile the job can start nowhere else. It stays idle until Slurm starts it.
"""

from __future__ import annotations

from collections import Counter, OrderedDict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from pool_daemons.classad import to_wire
from pool_daemons.daemon.core import Handlers, Helper
from pool_daemons.errors import PoolError
from pool_daemons.jobs import events, holds, values
from pool_daemons.jobs.grid_resource import Resource
from pool_daemons.jobs.status import IDLE, REMOVED, RUNNING
from pool_daemons.schedd.gridmanagers import Gridmanagers
from pool_daemons.schedd.job import Job
from pool_daemons.schedd.runs import Run, bounded, record_usage
from pool_daemons.wire.files import MOST_REMARKS
from pool_daemons.wire.grid import AboutToSubmit, Accepted, Cleared, Forward, Reachability, Returned, Running, StopRun
from pool_daemons.wire.runs import Ended, Forget, Started

if TYPE_CHECKING:
    from pool_daemons.schedd.core import Schedd

MAX_TEXT = 1000
TROUBLE_ATTRIBUTES = ("GridResourceUnavailableTime", "GridResourceTrouble")
Lane = tuple[str, str]  # an owner and a resource


@dataclass(eq=False, slots=True)
class GridRun(Run):
    resource: str = ""
    route_name: str = ""

    @property
    def is_stopping(self) -> bool:
        return "GridRunStopping" in self.job.own


class GridRuns:
    def __init__(self, core: Schedd) -> None:
        self.core = core
        self.managers = Gridmanagers(core)
        self.of_owner: dict[str, dict[str, GridRun]] = {}
        self.counts = Counter[Lane]()
        self.waiting: dict[Lane, OrderedDict[Job, None]] = {}
        self.lanes: dict[Job, Lane] = {}
        self.troubles: dict[Lane, str] = {}
        self.handlers: Handlers = {
            AboutToSubmit: partial(self._if_current, self._clear),
            Accepted: partial(self._if_current, self._accepted),
            Running: partial(self._if_current, self._running),
            Returned: partial(self._if_current, self._returned),
            Reachability: self._reachability,
        }

    def wait(self, job: Job) -> None:
        resource = " ".join(values.text(job, "gridresource").split())
        try:
            Resource(resource)
        except PoolError as error:
            self.core.actions.hold(job, str(error), holds.GRID_FAILURE)
            return
        lane = self.lanes[job] = job.cluster.owner, resource
        self.waiting.setdefault(lane, OrderedDict())[job] = None

    def withdraw(self, job: Job) -> None:
        if lane := self.lanes.pop(job, None):
            del self.waiting[lane][job]
            if not self.waiting[lane]:
                del self.waiting[lane]

    def has_room(self, lane: Lane) -> bool:
        return self.counts[lane] < self.core.settings.grid.most_jobs_per_resource

    def dispatch(self) -> None:
        for lane in list(self.waiting):
            while lane in self.waiting and self.has_room(lane):
                self.withdraw(job := next(iter(self.waiting[lane])))
                self.forward(job, lane[1])

    def forward(self, job: Job, resource: str, route_name: str = "") -> None:
        core, own = self.core, job.own
        if core.starts.has_missed_its_time(job):
            return
        manager = self.managers.of(job.cluster.owner)  # first, since a new one is told of the earlier runs
        core.groups.remove(job)
        job.unset("JobCurrentStartExecutingDate", "GridJobId", "GridJobStatus")
        own["NumShadowStarts"] = values.integer(job, "numshadowstarts") + 1
        own["GridRunResource"] = to_wire(resource)
        if route_name:
            own["RouteName"] = route_name
        core.queue.save(job)
        core.send(manager, self.order_for(run := self._track(job)))
        if trouble := self.troubles.get((job.cluster.owner, resource)):
            self._note_trouble(run, trouble)

    def recover(self, job: Job) -> None:
        self._track(job)
        self.core.after(0, partial(self.managers.of, job.cluster.owner))  # once the whole queue is loaded

    def _track(self, job: Job) -> GridRun:
        name, resource = f"{job}.{job.own['NumShadowStarts']}", values.text(job, "gridrunresource")
        run = job.run = GridRun(name, job, None, resource=resource, route_name=values.text(job, "routename"))
        self.of_owner.setdefault(job.cluster.owner, {})[name] = run
        self.counts[job.cluster.owner, resource] += 1
        if run.route_name:
            self.core.routes.entered(run)
        return run

    def order_for(self, run: GridRun) -> Forward:
        job, spool = run.job, self.core.spool
        route = self.core.settings.grid.routes.get(run.route_name)
        return Forward(
            run.id,
            run.resource,
            job.to_wire() | (route.attributes if route else {}),
            job.lookup("gridjobstatus") is None,
            values.text(job, "gridjobid").rpartition(" ")[2],
            run.is_stopping,
            may_wait=not run.route_name,
            spooled_inputs=spool.inputs(job) if "StageInFinish" in job.own else [],
            spooled_outputs=spool.outputs(job),
        )

    def stop(self, run: GridRun) -> None:
        run.job.own["GridRunStopping"] = True  # so that its end is not taken for a failure, even after a restart
        self.core.queue.save(run.job)
        self.core.send(self.managers.of(run.job.cluster.owner), StopRun(run.id))

    def abandon(self, run: GridRun) -> None:
        """Without waiting for the cluster. A gridmanager cancels the job when it next gets an answer from there."""
        self._returned(run, Returned(Ended(run.id, "evicted" if run.has_started else "unstarted")))

    # From gridmanagers, which are not trusted

    def _if_current(self, act: Callable[[GridRun, Any], None], manager: Helper, message: Any) -> None:
        name = message.ending.run if isinstance(message, Returned) else message.run
        if run := self.of_owner.get(manager.account, {}).get(name):
            act(run, message)

    def _clear(self, run: GridRun, _: AboutToSubmit) -> None:
        run.job.own.setdefault("GridJobStatus", "SUBMITTING")
        self.core.queue.save(run.job)
        self.core.send(self.managers.of(run.job.cluster.owner), Cleared(run.id))

    def _accepted(self, run: GridRun, message: Accepted) -> None:
        job = run.job
        if "GridJobId" not in job.own and message.slurm_id.isdecimal():
            name = f"{self.managers.prefix(job.cluster.owner)}-{run.id}"
            job.own["GridJobId"] = job_id = f"batch slurm {name} {message.slurm_id[:20]}"
            job.own["GridJobStatus"] = "IDLE"
            self.core.queue.save(job)
            self.core.logs.add(job, events.GRID_SUBMIT, events.grid_submitted(run.resource, job_id))
            self.core.note(f"Job {job} is job {message.slurm_id[:20]} of {run.resource}")

    def _running(self, run: GridRun, message: Running) -> None:
        core, job = self.core, run.job
        if job.status != IDLE or run.is_stopping:
            return
        own, began = job.own, int(core.now) - bounded(message.seconds_ago)
        own.setdefault("JobStartDate", began)
        own["JobCurrentStartDate"], own["GridJobStatus"] = began, "RUNNING"
        own["RemoteHost"], own["StartdIpAddr"] = to_wire(events.line(message.node[:255])), to_wire(run.resource)
        job.count("JobRunCount")
        core.queue.set_status(job, RUNNING, core.now)
        core.routes.started(run)
        core.runs.started(run, Started(run.id, began, scratch=""))

    def _returned(self, run: GridRun, message: Returned) -> None:
        core, job, ending, owner = self.core, run.job, message.ending, run.job.cluster.owner
        if ending.how not in ("exited", "failed", "evicted", "unstarted"):
            return
        core.send(self.managers.of(owner), Forget(run.id))
        self._untrack(run)
        ending.at, ending.status = int(core.now) - bounded(message.seconds_ago), max(-255, min(ending.status, 255))
        ending.reason = ending.reason[:MAX_TEXT]
        run.input_bytes, run.output_bytes = bounded(message.input_bytes), bounded(message.output_bytes)
        run.remarks = [remark[:MAX_TEXT] for remark in message.remarks[:MOST_REMARKS]]
        if message.trouble:
            message.trouble.errno %= 256
        if run.route_name:
            core.routes.left(run, message)
        if ending.how == "exited" and run.has_started:
            job.own["GridJobStatus"] = "COMPLETED"
        elif "GridJobStatus" in job.own:
            job.own["GridJobStatus"] = "REMOVED"
        if job.status == RUNNING or run.has_started:
            record_usage(job, ending.usage, 0)
            core.outcomes.conclude(run, ending, message.trouble)
            return
        job.run = None
        core.queue.save(job)
        if job.status == REMOVED:
            core.actions.finish_removal(job)
        elif not (ending.hold and core.actions.hold(job, ending.reason, *(code % 2**31 for code in ending.hold))):
            core.starts.refile(job)

    def _untrack(self, run: GridRun) -> None:
        owner = run.job.cluster.owner
        del self.of_owner[owner][run.id]
        if not self.of_owner[owner]:
            del self.of_owner[owner]
        self.counts[lane := (owner, run.resource)] -= 1
        if not self.counts[lane]:
            del self.counts[lane]
            self.troubles.pop(lane, None)
        run.job.unset("GridRunResource", "GridRunStopping", *TROUBLE_ATTRIBUTES)

    def _reachability(self, manager: Helper, message: Reachability) -> None:
        lane, trouble = (manager.account, message.resource), events.line(message.trouble[:MAX_TEXT])
        if self.troubles.pop(lane, "") != trouble:
            self.core.note(f"{events.line(lane[1][:200])}, for {lane[0]}: {trouble or 'it answers again'}")
        if trouble and self.counts[lane]:
            self.troubles[lane] = trouble
        for run in self.of_owner.get(manager.account, {}).values():
            if run.resource == message.resource:
                self._note_trouble(run, trouble)

    def _note_trouble(self, run: GridRun, trouble: str) -> None:
        core, job = self.core, run.job
        was_down = "GridResourceUnavailableTime" in job.own
        if trouble:
            job.own["GridResourceTrouble"] = to_wire(trouble)
            job.own.setdefault("GridResourceUnavailableTime", int(core.now))
            if not was_down:
                core.logs.add(job, events.GRID_DOWN, events.grid_down(run.resource, trouble))
        elif was_down:
            job.unset(*TROUBLE_ATTRIBUTES)
            core.logs.add(job, events.GRID_UP, events.grid_up(run.resource))
        if trouble or was_down:
            core.queue.save(job)

    def cannot_manage(self, owner: str, reason: str) -> None:
        """What is already on a cluster is left there, for a later gridmanager."""
        cause = f"no process can reach the cluster for the owner: {reason}"
        for run in list(self.of_owner.get(owner, {}).values()):
            if "GridJobId" not in run.job.own:
                self.core.actions.hold(run.job, cause, holds.BAD_ACCOUNT)
