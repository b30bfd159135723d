"""A job's one live run: starting it, following it, and bringing it to an ending that `Outcomes` judges."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from pool_daemons.classad import Ad
from pool_daemons.daemon.core import Route
from pool_daemons.errors import PoolError
from pool_daemons.jobs import events, holds, values
from pool_daemons.jobs.launch import NULL, path_of, raw
from pool_daemons.jobs.status import REMOVED, RUNNING, STANDARD, SUSPENDED
from pool_daemons.schedd.job import Job
from pool_daemons.schedd.settings import Settings
from pool_daemons.schedd.substitution import as_run, substitute
from pool_daemons.wire.processes import Usage
from pool_daemons.wire.runs import Ended, Forget, Paused, Progress, Start, Started, Steer, lease_seconds

if TYPE_CHECKING:
    from pool_daemons.schedd.claims import Claim
    from pool_daemons.schedd.core import Schedd
    from pool_daemons.schedd.parallel import Gang
    from pool_daemons.schedd.workers import Worker

ACTIVE = (RUNNING, SUSPENDED)
PROVISIONED = ("Cpus", "Memory", "Disk", "GPUs")
A_LOT = 10**15  # another host's figures are believed up to this


@dataclass(eq=False, slots=True)
class Run:
    """A job that is held or removed keeps its run until the worker says that it is dead."""

    id: str
    job: Job
    worker: Worker | None  # None on the submit host itself
    claim: Claim | None = None
    gang: Gang | None = None  # if it is one node of a parallel job
    transfers: bool = False
    lease: float = 0
    route: Route | None = None
    ending: Ended | None = None  # while its files are on their way
    input_bytes: int = 0
    output_bytes: int = 0
    remarks: Sequence[str] = ()  # about where its outputs went
    streamed: dict[bytes, int] = field(default_factory=dict)  # how much of each stream the user has
    fetch: Route | None = None  # a file that a standard job has asked for
    awaited_server: str = ""  # to which its checkpoint is on its way
    left_checkpoint: bool = False
    was_fetched: bool = False  # its outputs have been asked for

    @property
    def is_standard(self) -> bool:
        return self.job.lookup("jobuniverse") == STANDARD

    @property
    def has_started(self) -> bool:
        return "JobCurrentStartExecutingDate" in self.job.own


class Runs:
    def __init__(self, core: Schedd) -> None:
        self.core = core

    def start(self, job: Job, claim: Claim) -> bool:
        """False if the job was held instead."""
        core, slot, worker = self.core, claim.slot, claim.worker
        transfers = wants_transfer(job, claim, core.settings)
        try:
            substituted = substitute(job, slot, transfers)
        except PoolError as error:
            core.actions.hold(job, str(error), holds.FAILED_TO_START)
            return False
        if core.starts.has_missed_its_time(job):
            return False
        run = claim.run = self.begin(job, worker, values.text(slot, "name"), worker.address, transfers)
        run.claim, worker.runs[run.id] = claim, run
        job.own |= provisioned(slot)
        if devices := values.text(slot, "assignedgpus"):
            job.own["AssignedGPUs"] = devices
        shared = None if claim.shared_sent is job.cluster else job.cluster.ad.to_wire()
        claim.shared_sent = job.cluster
        start = Start(run.id, claim.id, job.differences() | substituted, shared, None)
        core.workers.tell(worker, start)
        if transfers:
            core.transfers.send_inputs(run, start)
        return True

    def begin(self, job: Job, worker: Worker | None, slot: str, address: str, transfers: bool = False) -> Run:
        core, own, now = self.core, job.own, int(self.core.now)
        core.groups.remove(job)
        number = values.integer(job, "numshadowstarts") + 1
        run = job.run = Run(f"{job}.{number}", job, worker, transfers=transfers, lease=lease_seconds(job))
        own.pop("JobCurrentStartExecutingDate", None)
        own.setdefault("JobStartDate", now)
        if number > 1:  # a run that is lost before its first report must not be charged the last one's again
            own["RemoteUserCpu"] = own["RemoteSysCpu"] = 0.0
        own["NumShadowStarts"] = own["JobRunCount"] = number
        own["JobCurrentStartDate"] = own["ShadowBday"] = now
        own["RemoteHost"], own["StartdIpAddr"] = slot, address
        own["RunLeaseDuration"], own["RunTransfersFiles"] = run.lease, transfers
        core.queue.set_status(job, RUNNING, now)
        return run

    def recover(self, job: Job) -> Run:
        """The job had a run when the last schedd ended."""
        if "RunNodes" in job.own:
            return self.core.parallel.recover(job)
        address = values.text(job, "startdipaddr")
        worker = None if self.core.local.handles(job) else self.core.workers.at(address)
        run = job.run = Run(f"{job}.{values.integer(job, 'numshadowstarts')}", job, worker)
        run.transfers, run.lease = values.flag(job, "runtransfersfiles"), values.number(job, "runleaseduration")
        if worker:
            worker.runs[run.id] = run
            self.core.workers.start_lease(run, worker)
        return run

    def reattached(self, run: Run) -> None:
        if run.gang:
            self.core.parallel.reattached(run.gang, run)
        elif run.job.status not in ACTIVE:
            self.steer(run, "remove" if run.job.status == REMOVED else "hold")
        elif run.has_started:
            self.core.transfers.stream_outputs(run)

    def steer(self, run: Run, action: Any) -> None:
        if run.worker:
            self.core.workers.tell(run.worker, Steer(run.id, action))
        elif gang := self.core.parallel.gangs.get(run.job):
            self.core.parallel.steer(gang, action)
        else:
            self.core.local.steer(run, action)

    def lost(self, run: Run, reason: str) -> None:
        """The run is surely dead, and nothing of it can be had."""
        has_started = (run.gang.run if run.gang else run).has_started
        self.core.outcomes.conclude(run, Ended(run.id, "evicted" if has_started else "unstarted", reason=reason))

    def detach(self, run: Run) -> None:
        job = run.job
        job.own["LastRemoteHost"] = job.own["RemoteHost"]
        for name in ("RemoteHost", "StartdIpAddr", "RunLeaseDuration", "RunTransfersFiles", "ShadowBday"):
            job.own.pop(name, None)
        self.core.queue.save(job)
        self.leave_worker(run)

    def leave_worker(self, run: Run) -> None:
        job = run.job
        self.core.transfers.abandon(run)
        job.run = None
        self.core.checkpoints.detached(job)
        if run.worker:
            del run.worker.runs[run.id]
            self.core.workers.tell(run.worker, Forget(run.id))
        if run.claim:
            self.core.claims.job_ended(run.claim, job)

    # From workers. A run that is not the job's current one is not in `worker.runs`.

    def started(self, run: Run, message: Started) -> None:
        core, job = self.core, run.job
        run.input_bytes = bounded(message.input_bytes)
        if run.gang:
            core.transfers.stream_outputs(run)
            return
        if run.has_started or job.status not in ACTIVE:
            return
        core.streams.drop(run.route)
        run.route = None
        job.own["JobCurrentStartExecutingDate"] = int(core.now)
        job.count("NumJobStarts")
        core.queue.save(job)
        core.logs.add(job, events.EXECUTE, events.executing(job, message.scratch))
        core.note(f"Job {job} is running on {job.own['RemoteHost']}")
        core.notices.started(job)
        core.dependencies.started(job)
        core.transfers.stream_outputs(run)
        core.policy.review(job)

    def progress(self, run: Run, message: Progress) -> None:
        if run.gang:
            self.core.parallel.progress(run.gang, run, message)
            return
        before = run.job.own.get("MemoryUsage")
        record_usage(run.job, message.usage, message.disk_kb)
        self.core.queue.save(run.job)
        if run.job.own.get("MemoryUsage") != before and run.job.status in ACTIVE:
            self.core.logs.add(run.job, events.IMAGE_SIZE, events.image_size(run.job))
        self.core.policy.review(run.job)

    def paused(self, run: Run, message: Paused) -> None:
        core, job = self.core, run.job
        if run.gang:
            core.parallel.paused(run.gang, run, message)
        elif message.suspended and job.status == RUNNING:
            job.count("TotalSuspensions")
            job.own["LastSuspensionTime"] = int(core.now)
            core.queue.set_status(job, SUSPENDED, core.now)
            core.logs.add(job, events.SUSPENDED, events.suspended(message.processes))
        elif not message.suspended and job.status == SUSPENDED:
            job.count("CumulativeSuspensionTime", int(core.now) - values.integer(job, "lastsuspensiontime"))
            job.own["LastSuspensionTime"] = 0
            core.queue.set_status(job, RUNNING, core.now)
            core.logs.add(job, events.UNSUSPENDED, events.unsuspended())

    def ended(self, run: Run, ending: Ended) -> None:
        self.core.transfers.abandon(run)
        ending.status = max(-255, min(ending.status, 255))
        record_usage(run.job, ending.usage, ending.disk_kb)
        if run.gang:
            self.core.parallel.before_files(run.gang, run, ending)
        if not (ending.has_files and run.transfers and self.core.transfers.fetch(run, as_run(run.job), ending)):
            self.core.outcomes.conclude(run, ending)


def provisioned(slot: Ad) -> dict[str, int]:
    return {f"{name}Provisioned": size for name in PROVISIONED if (size := values.integer(slot, name.lower()))}


def wants_transfer(job: Job, claim: Claim, settings: Settings) -> bool:
    if job.lookup("jobuniverse") == STANDARD:  # its files are saved with each checkpoint
        return True
    mode = values.text(job, "shouldtransferfiles", "IF_NEEDED").upper()
    return mode == "YES" or "StageInFinish" in job.own or (mode != "NO" and not shares_files(job, claim, settings))


def shares_files(job: Job, claim: Claim, settings: Settings) -> bool:
    domain = values.text(job, "filesystemdomain").lower()
    if not domain or domain != values.text(claim.slot, "filesystemdomain").lower():
        return False
    # A reserved account could not use the owner's files, and URLs need a scratch directory to arrive in.
    if not claim.as_owner or job.lookup("wanttransferpluginmethods"):
        return False
    if not settings.shared_directories or claim.worker.address == settings.address:
        return True
    # The worker may have a directory of the same name, such as the user's home, where the output would be stranded.
    paths = {raw(values.text(job, "iwd")), *(path_of(job, key) for key in ("in", "out", "err"))} - {raw(NULL)}
    return all((os.path.normpath(path) + b"/").startswith(settings.shared_directories) for path in paths)


def bounded(figure: Any) -> Any:
    return figure if 0 <= figure < A_LOT else 0


def record_usage(job: Job, usage: Usage, disk_kb: int) -> None:
    own = job.own
    own["RemoteUserCpu"], own["RemoteSysCpu"] = bounded(usage.user_seconds), bounded(usage.system_seconds)
    if kilobytes := bounded(usage.peak_memory_bytes) // 1024:
        own["ImageSize"] = own["ResidentSetSize"] = kilobytes
        own["MemoryUsage"] = -(-kilobytes // 1024)
    if bounded(disk_kb):
        own["DiskUsage"] = disk_kb
