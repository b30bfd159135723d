"""The schedd's decisions, put together.

Events change the queue in memory and add messages to the outbox. `take` hands over both, and the shell delivers the
messages only once the changes are on disk. So nobody ever hears of something that a crash could undo.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from pool_daemons.daemon.core import Core, Handlers, Helper, Streams
from pool_daemons.schedd import quarantine
from pool_daemons.schedd.actions import Actions
from pool_daemons.schedd.checkpoints import Checkpoints
from pool_daemons.schedd.claims import Claims
from pool_daemons.schedd.dependencies import Dependencies
from pool_daemons.schedd.gathering import Gathering
from pool_daemons.schedd.grid import GridRuns
from pool_daemons.schedd.groups import Groups
from pool_daemons.schedd.local import LocalRuns
from pool_daemons.schedd.notices import Notices
from pool_daemons.schedd.outcomes import Outcomes
from pool_daemons.schedd.pacing import Pacing
from pool_daemons.schedd.parallel import Parallel
from pool_daemons.schedd.policy import Policy
from pool_daemons.schedd.queue import Changes, Queue, Recovered
from pool_daemons.schedd.routes import Routes
from pool_daemons.schedd.runs import Run, Runs
from pool_daemons.schedd.settings import Settings
from pool_daemons.schedd.shadows import Shadows
from pool_daemons.schedd.spool import Spool
from pool_daemons.schedd.stalls import Stalls
from pool_daemons.schedd.starts import Starts
from pool_daemons.schedd.suspects import Suspects
from pool_daemons.schedd.transfers import Transfers
from pool_daemons.schedd.user_logs import UserLogs
from pool_daemons.schedd.workers import Worker, Workers
from pool_daemons.wire import files, matching, processes
from pool_daemons.wire import runs as messages
from pool_daemons.wire.message import Message

TIDY_SECONDS = 30


class Schedd(Core):
    def __init__(self, settings: Settings, recovered: Recovered, now: float, uptime: float) -> None:
        super().__init__()
        self.now, self.uptime = now, uptime
        self.settings = settings
        self.identity = recovered.identity
        self.queue = Queue(recovered.last_cluster)
        self.streams = Streams(self)
        self.logs = UserLogs(self, recovered.events)
        self.shadows = Shadows(self)
        self.stalls = Stalls(self)
        self.suspects = Suspects(self)
        self.pacing = Pacing(self)
        self.groups = Groups(self)
        self.local = LocalRuns(self)
        self.grid = GridRuns(self)
        self.routes = Routes(self)
        self.dependencies = Dependencies(self, recovered.history_of)
        self.starts = Starts(self)
        self.claims = Claims(self)
        self.workers = Workers(self)
        self.runs = Runs(self)
        self.gathering = Gathering(self)
        self.parallel = Parallel(self)
        self.transfers = Transfers(self)
        self.spool = Spool(self, recovered.has_ended)
        self.checkpoints = Checkpoints(self)
        self.outcomes = Outcomes(self)
        self.actions = Actions(self)
        self.policy = Policy(self)
        self.notices = Notices(self)
        self._route_messages()
        self._recover(recovered)
        self.after(TIDY_SECONDS, self._tidy)

    def take(self) -> tuple[Changes, list[tuple[Any, Message]]]:
        """Decide what the latest events call for. Returns what must be stored, and what to say after that."""
        self.dependencies.dispatch()
        self.claims.dispatch()
        self.local.dispatch()
        self.starts.materialize_all()
        self.grid.dispatch()
        self.routes.dispatch()
        self.groups.report()
        self.logs.seal()
        changes, self.queue.changes = self.queue.changes, Changes()
        outbox, self.outbox = self.outbox, []
        if self.local.worth_a_look or self.dependencies.has_work:
            self.after(0, lambda: None)
        return changes, outbox

    def reconfigure(self, settings: Settings) -> None:
        settings.name, settings.spool = self.settings.name, self.settings.spool
        earlier, self.settings = self.settings, settings
        self.grid.managers.brief_all()
        if settings.grid.routes != earlier.grid.routes:
            self.routes.start_afresh()
        self.local.worth_a_look = True
        self.suspects.pardon_all()
        for job in self.queue if settings.rules else ():
            self.policy.watch(job)

    def helper_lost(self, helper: Helper, reason: str) -> None:
        (self.shadows if helper.kind == "shadow" else self.grid.managers).lost(helper, reason)

    def _route_messages(self) -> None:
        streams, runs = self.streams, self.runs
        carried: Handlers = {files.Chunk: streams.chunk, files.Credit: streams.credit}
        of_worker: Handlers = {
            messages.Attached: self.workers.attached,
            messages.Claimed: self.claims.granted,
            messages.Unclaimed: self.claims.ended,
            messages.Ready: partial(self._if_current, self.parallel.ready),
            messages.Started: partial(self._if_current, runs.started),
            messages.Progress: partial(self._if_current, runs.progress),
            messages.Paused: partial(self._if_current, runs.paused),
            messages.Ended: partial(self._if_current, runs.ended),
            **{kind: partial(self._if_current, act) for kind, act in self.checkpoints.of_run.items()},
            files.Peeked: self.transfers.peeked,
            files.Cancel: lambda worker, message: streams.cancel(worker.link, message),
        }
        self.from_startd = carried | {kind: partial(self._from_worker, act) for kind, act in of_worker.items()}
        self.from_shadow: Handlers = carried | {
            files.EventsSafe: self.logs.written,
            files.Received: self.transfers.received,
            files.Spooled: self.spool.sweep,
            files.Hindered: self.stalls.reported,
            files.Complaint: lambda shadow, message: self.note(f"The shadow of {shadow.account}: {message.text[:500]}"),
        }
        self.from_shadow |= self.grid.handlers
        self.from_negotiator: Handlers = {
            matching.Match: self.claims.match,
            matching.HandBack: self.claims.hand_back,
            matching.Disband: self.gathering.disband,
            matching.Visit: lambda message: self.workers.at(message.address),
            matching.Significant: self.groups.take_significant,
        }
        self.from_procd: Handlers = {
            processes.Spawned: self.local.spawned,
            processes.SpawnFailed: self.local.spawn_failed,
            processes.Exited: self.local.exited,
        }

    def _from_worker(self, act: Callable[[Worker, Any], object], link: object, message: Message) -> None:
        if worker := self.workers.by_link.get(link):
            act(worker, message)

    def _if_current(self, act: Callable[[Run, Any], object], worker: Worker, message: Any) -> None:
        if run := worker.runs.get(message.run):
            act(run, message)
        else:
            self.workers.tell(worker, messages.Forget(message.run))

    def _recover(self, recovered: Recovered) -> None:
        for owner in list(self.logs.pending):
            self.shadows.of(owner)
        quarantine.impose(self, recovered)
        for cluster in recovered.clusters:
            self.starts.restore(cluster)
        runs = [self.runs.recover(job) for job in self.queue if "RunLeaseDuration" in job.own]
        self.checkpoints.recover()
        for run in runs:
            if run.worker is None and run.job.run is run and run.job not in self.parallel.gangs:
                self.runs.lost(run, "the schedd restarted")

    def _tidy(self) -> None:
        self.after(TIDY_SECONDS, self._tidy)
        self.workers.drop_unused()
        self.shadows.dismiss_idle()
        self.grid.managers.dismiss_idle()
        self.local.worth_a_look = bool(self.local.waiting)
