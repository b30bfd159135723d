"""The table of jobs, its counters, and the list of changes that the next commit must hold."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field

from pool_daemons.classad import WireAd
from pool_daemons.jobs.status import STATUS_COUNT
from pool_daemons.schedd.job import Cluster, Job
from pool_daemons.schedd.sizes import JOB_BYTES, size_of
from pool_daemons.wire.requests import Selection


@dataclass(slots=True)
class PendingEvents:
    """User log text that is committed with the change that it tells of, and kept until it is safe in the logs."""

    id: int
    owner: str
    entries: dict[bytes, bytes]


@dataclass(slots=True)
class Changes:
    clusters: list[Cluster] = field(default_factory=list)
    jobs: dict[Job, bool] = field(default_factory=dict)  # and whether it is latent
    finished: list[Job] = field(default_factory=list)  # from the queue to history
    dropped: list[Job] = field(default_factory=list)  # latent jobs that were removed
    events: list[PendingEvents] = field(default_factory=list)
    logged: list[int] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.jobs or self.finished or self.events or self.dropped or self.logged)


@dataclass
class Recovered:
    """What a schedd finds on disk when it starts."""

    clusters: list[Cluster] = field(default_factory=list)
    events: list[PendingEvents] = field(default_factory=list)
    last_cluster: int = 0
    identity: str = ""
    damaged: list[Job] = field(default_factory=list)  # their records could not be read
    blamed: dict[Job, str] = field(default_factory=dict)  # for crashes, with the reason
    has_ended: Callable[[int, int], bool] = lambda cluster, proc: False  # a proc of -1 is any
    history_of: Callable[[int], Iterable[Job]] = lambda _: ()  # a cluster's jobs that have left the queue


def no_counts() -> list[int]:
    return [0] * STATUS_COUNT


class Queue:
    def __init__(self, last_cluster: int) -> None:
        self.last_cluster = last_cluster
        self.clusters: dict[int, Cluster] = {}
        self.counts = no_counts()
        self.counts_of: defaultdict[str, list[int]] = defaultdict(no_counts)
        self.bytes_of = Counter[str]()
        self.changes = Changes()

    def new_cluster_number(self) -> int:
        self.last_cluster += 1
        return self.last_cluster

    def enrol(self, cluster: Cluster) -> None:
        self.clusters[cluster.id] = cluster
        self.bytes_of[cluster.owner] += cluster.size + room_for(cluster.jobs.values()) + room_for(cluster.latent or ())

    def edit(self, job: Job, changes: WireAd, is_latent: bool = False) -> None:
        job.own |= job.cluster.respelled(changes)
        before, job.size = job.size, size_of(job.own)
        self.bytes_of[job.cluster.owner] += job.size - before
        self.changes.jobs[job] = is_latent

    def add(self, job: Job) -> None:
        job.cluster.jobs[job.proc] = job
        self._tally(job, 1)

    def save(self, job: Job) -> None:
        self.changes.jobs[job] = False

    def set_status(self, job: Job, status: int, now: float) -> None:
        self._tally(job, -1)
        own = job.own
        own["LastJobStatus"], own["JobStatus"], own["EnteredCurrentStatus"] = job.status, status, int(now)
        job.status = status
        self._tally(job, 1)
        self.save(job)

    def finish(self, job: Job) -> None:
        self._tally(job, -1)
        del job.cluster.jobs[job.proc]
        self.changes.jobs.pop(job, None)
        self.changes.finished.append(job)
        self.let_go(job.cluster, [job])

    def let_go(self, cluster: Cluster, gone: Collection[Job]) -> None:
        """Of jobs that the cluster no longer has, and of the cluster if they were its last."""
        self.bytes_of[cluster.owner] -= room_for(gone)
        if not cluster.jobs and not cluster.latent and cluster.id in self.clusters:
            del self.clusters[cluster.id]
            self.bytes_of[cluster.owner] -= cluster.size

    def holds(self, job: Job) -> bool:
        return job.cluster.jobs.get(job.proc) is job

    def find(self, cluster: int, proc: int) -> Job | None:
        return self.clusters[cluster].jobs.get(proc) if cluster in self.clusters else None

    def __iter__(self) -> Iterator[Job]:
        return (job for cluster in list(self.clusters.values()) for job in list(cluster.jobs.values()))

    def select(self, selection: Selection, only_owner: str = "") -> Iterator[tuple[Cluster, list[int] | None]]:
        """Each chosen cluster in order, with the chosen procs, or None for all of them."""
        procs: dict[int, set[int]] = {}
        for number, proc in selection.ids:
            procs.setdefault(number, set()).add(proc)
        owners = {owner.partition("@")[0] for owner in selection.owners} | set(selection.owners)
        for number in sorted(procs if procs and not owners else self.clusters):
            cluster = self.clusters.get(number)
            if cluster is None or only_owner not in ("", cluster.owner):
                continue
            if not (procs or owners) or cluster.owner in owners or -1 in procs.get(number, ()):
                yield cluster, None
            elif number in procs:
                yield cluster, sorted(procs[number])

    def _tally(self, job: Job, step: int) -> None:
        status, cluster = job.status, job.cluster
        self.counts[status] += step
        cluster.counts[status] += step
        self.counts_of[cluster.owner][status] += step


def room_for(jobs: Collection[Job]) -> int:
    return JOB_BYTES * len(jobs) + sum(job.size for job in jobs)


def jobs_of(cluster: Cluster, procs: list[int] | None) -> list[Job]:
    if procs is None:
        return list(cluster.jobs.values())
    return [cluster.jobs[proc] for proc in procs if proc in cluster.jobs]
