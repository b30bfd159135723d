"""What a client has asked of the queue since its last commit. Nothing reaches the schedd's queue before the next."""

from collections import defaultdict
from copy import copy

from pool_daemons.cedar.factory import Factory
from pool_daemons.cedar.selection import JobId, selection_for
from pool_daemons.cedar.upstream import Upstream
from pool_daemons.commands.submitting import add_jobs
from pool_daemons.config import Config
from pool_daemons.daemon.budget import Weigh
from pool_daemons.errors import PoolError
from pool_daemons.jobs.limits import check_submission_size
from pool_daemons.submit import Cluster
from pool_daemons.submit.resources import GUESSED_MEMORY
from pool_daemons.wire.cedar.expressions import understand
from pool_daemons.wire.message import Done
from pool_daemons.wire.requests import Acted, ClusterNumber, CommitJobs, Edit, NewCluster, Selection

ENTRY_CHARACTERS = 100  # what keeping any value costs, however short it is
DEFAULT_MEMORY = (str(GUESSED_MEMORY), "ifthenelse(memoryusage =!= undefined,memoryusage,(imagesize + 1023) / 1024)")
MEMORY_RETRIES = ("RetryRequestMemory", "NextRequestMemory", "OnEvictChecks")
SCHEDDS_OWN = frozenset({"ProcId", "ClusterId"})

Target = JobId | str  # one job, a whole cluster, or a constraint


class Missing(PoolError):
    """No such job."""


class Transaction:
    def __init__(self, schedd: Upstream, config: Config, weigh: Weigh) -> None:
        weigh(0)
        self.weigh = weigh
        self.schedd = schedd
        self.config = config
        self.most_jobs = config.integer("MAX_JOBS_PER_SUBMISSION")
        self.clusters: dict[int, Cluster] = {}
        self.digests: dict[int, str] = {}
        self.rows: dict[int, list[str]] = {}
        self.edits: dict[Target, dict[str, str]] = {}
        self.jobs = self.characters = 0
        self.failure: PoolError | None = None  # of a call that asked for no answer

    def reserve(self, characters: int) -> None:
        self.characters += characters + ENTRY_CHARACTERS
        check_submission_size(self.characters)
        self.weigh(self.characters)

    # New jobs

    async def new_cluster(self) -> int:
        number = (await self.schedd.ask(NewCluster(), ClusterNumber)).cluster
        self.clusters[number] = Cluster(number)
        return number

    def opened(self, number: int) -> Cluster:
        if number not in self.clusters:
            raise PoolError(f"cluster {number} is not open on this connection")
        return self.clusters[number]

    def new_job(self, number: int) -> int:
        jobs = self.opened(number).jobs
        self.reserve(0)
        self.jobs += 1
        jobs.append({})
        return len(jobs) - 1

    def define(self, number: int, proc: int, name: str, text: str) -> None:
        cluster = self.clusters[number]
        self.reserve(len(name) + len(text))
        if proc >= len(cluster.jobs):
            raise Missing(f"there is no job {number}.{proc}")
        try:
            value = understand(text)
        except PoolError as error:
            raise PoolError(f"cannot read the value of {name[:80]}: {error.cause}", error.fix) from None
        if proc < 0:
            cluster.shared[name] = value
        elif name not in SCHEDDS_OWN:
            cluster.jobs[proc][name] = value

    # Jobs in the queue

    async def edit(self, target: Target, name: str, text: str, only_mine: bool, only_check: bool) -> int:
        """The schedd judges it now, and makes it at the commit. Returns how many jobs it would change."""
        self.reserve(len(name) + len(text) + len(str(target)))
        request = edit_request([target], {name: text})
        request.check_only, request.selection.mine = True, only_mine
        acted = await self.schedd.ask(request, Acted)
        if acted.denied and not acted.changed:
            raise PoolError(f"the {acted.denied} job(s) to be edited belong to someone else")
        if not acted.changed:
            raise Missing(f"there is no job to edit: {str(target)[:200]}")
        if not only_check:
            self.edits.setdefault(target, {})[name] = text
        return acted.changed

    async def commit(self) -> None:
        if self.failure:
            raise copy(self.failure)
        for number, digest in self.digests.items():
            await Factory(digest, self.rows.get(number, []), self.opened(number), self.config).fill_cluster()
        clusters = [cluster for cluster in self.clusters.values() if cluster.jobs]
        for cluster in clusters:
            share_status(cluster)
            mark_unstated_memory(cluster)
            for request in add_jobs(cluster):
                await self.schedd.send(request)
        if clusters:
            await self.schedd.ask(CommitJobs(), Done)
        alike: defaultdict[object, list[Target]] = defaultdict(list)
        for target, changes in self.edits.items():
            alike[target if isinstance(target, str) else tuple(changes.items())].append(target)
        for targets in alike.values():
            await self.schedd.ask(edit_request(targets, self.edits[targets[0]]), Acted)


def edit_request(targets: list[Target], changes: dict[str, str]) -> Edit:
    """For some ids, or for one constraint."""
    if isinstance(constraint := targets[0], str):
        return Edit(changes, selection_for(constraint), constraint)
    return Edit(changes, Selection([target for target in targets if not isinstance(target, str)]))


def mark_unstated_memory(cluster: Cluster) -> None:
    """Clients do not say whether the user chose a size, so their built-in default is taken to mean no."""
    shared = cluster.shared
    if str(shared.get("RequestMemory")).lower() in DEFAULT_MEMORY and not any(
        name in shared for name in MEMORY_RETRIES
    ):
        shared["MemoryUnstated"] = True
        for job in cluster.jobs:
            if "RequestMemory" in job and str(job["RequestMemory"]).lower() not in DEFAULT_MEMORY:
                job["MemoryUnstated"] = False


def share_status(cluster: Cluster) -> None:
    """Clients repeat JobStatus in every job."""
    if (status := cluster.jobs[0].get("JobStatus")) is not None and "JobStatus" not in cluster.shared:
        cluster.shared["JobStatus"] = status
        for job in cluster.jobs:
            if job.get("JobStatus") == status:
                del job["JobStatus"]
