"""Checking what a connection submits. Nothing reaches the queue until all of it has passed."""

from collections.abc import Iterable
from dataclasses import dataclass

from pool_daemons.classad import Ad, WireAd, from_wire, is_name, to_wire
from pool_daemons.errors import PoolError
from pool_daemons.jobs import values
from pool_daemons.jobs.attributes import FIXED, STATE, with_access
from pool_daemons.jobs.limits import ATTRIBUTE_CHARACTERS, check_submission_size
from pool_daemons.jobs.status import HELD, IDLE, PARALLEL, RUNNABLE, STANDARD, VANILLA
from pool_daemons.schedd.cron import cron_fields, next_time
from pool_daemons.schedd.job import Cluster, Job
from pool_daemons.schedd.queue import Queue
from pool_daemons.schedd.settings import Settings
from pool_daemons.schedd.sizes import JOB_BYTES, shared_size_of, size_of, too_large
from pool_daemons.schedd.substitution import FILLED_IN
from pool_daemons.wire.requests import AddJobs

RESERVED = with_access(FIXED, STATE)
IDENTITY = frozenset({"accountinggroup", "acctgroup", "acctgroupuser", "submit_group_id"})
NICE_GROUP = "nice-user"
MAX_AD_BYTES = 1 << 20
MAX_NAMES = 2000
LONG_TEXT = 100_000
STARTING_RECORDS: WireAd = {
    **dict.fromkeys(("NumJobStarts", "NumJobCompletions", "NumCkpts", "NumRestarts", "TotalSuspensions"), 0),
    **dict.fromkeys(("RemoteWallClockTime", "RemoteUserCpu", "RemoteSysCpu"), 0.0),
    **dict.fromkeys(("CommittedTime", "CumulativeSuspensionTime", "LastSuspensionTime", "ExitStatus", "JobPrio"), 0),
    "ExitBySignal": False,
    "JobStatus": IDLE,
    "JobUniverse": VANILLA,
}


@dataclass(frozen=True)
class User:
    name: str
    uid: int
    is_super: bool = False
    groups: tuple[str, ...] = ()  # Unix groups, which may be named as accounting groups


def discard(clusters: Iterable[Cluster]) -> None:
    """Jobs and their cluster refer to each other, and the collector counts objects, not the size of their texts."""
    for cluster in clusters:
        cluster.jobs.clear()


class Submission:
    def __init__(self, user: User, settings: Settings, queue: Queue) -> None:
        self.user = user
        self.settings = settings
        self.queue = queue
        self.numbers: set[int] = set()
        self.clusters: dict[int, Cluster] = {}
        self.size = self.characters = self.bytes = 0
        self.characters_elsewhere = self.bytes_elsewhere = 0  # in the user's other open submissions
        self.failure: PoolError | None = None

    def new_cluster(self) -> int:
        if len(self.numbers) >= self.settings.most_jobs_per_submission:
            raise PoolError("this submission has too many clusters", "Submit it in parts.")
        number = self.queue.new_cluster_number()
        self.numbers.add(number)
        return number

    def count_beside(self, others: Iterable["Submission"]) -> None:
        own = [other for other in others if other is not self and other.user.uid == self.user.uid]
        self.characters_elsewhere = sum(other.characters for other in own)
        self.bytes_elsewhere = sum(other.bytes for other in own)

    def add(self, request: AddJobs, now: float) -> None:
        if self.failure:
            return
        try:
            self._add(request, now)
        except PoolError as error:
            self.failure = PoolError(error.cause, error.fix)  # the traceback would keep the request
            self.drop()

    def drop(self) -> None:
        discard(self.clusters.values())
        self.clusters, self.characters, self.bytes = {}, 0, 0

    def take(self) -> list[Cluster]:
        """The finished clusters, with their jobs. The connection may then submit again."""
        clusters, size, failure = list(self.clusters.values()), self.size, self.failure
        self.numbers -= self.clusters.keys()
        self.clusters, self.size, self.characters, self.bytes, self.failure = {}, 0, 0, 0, None
        if failure:
            raise failure
        try:
            self._check_room(size)
        except PoolError:
            discard(clusters)
            raise
        for cluster in clusters:
            cluster.ad["TotalSubmitProcs"] = len(cluster.jobs)
        return [cluster for cluster in clusters if cluster.jobs]

    def _add(self, request: AddJobs, now: float) -> None:
        if request.cluster not in self.numbers or (request.shared is None) == (request.cluster not in self.clusters):
            raise PoolError(f"cluster {request.cluster} is not open on this connection")
        self.size += len(request.jobs)
        self._check_room(self.size)
        if request.shared is not None:
            self.clusters[request.cluster] = self._new(request.cluster, request.shared, now)
        cluster = self.clusters[request.cluster]
        names: frozenset[str] = frozenset()
        for differences in request.jobs:
            if not names.issuperset(differences):
                names |= differences.keys()
                keys = check_names(names, len(cluster.spellings))
                is_plain = not any(map(is_reserved, keys)) and keys.isdisjoint(IDENTITY) and "jobuniverse" not in keys
            self._count(own := cluster.respelled(differences))
            job = Job(cluster, len(cluster.jobs), own, size_of(own))
            self._weigh(JOB_BYTES + job.size)
            if names and not is_plain:
                job.own = {name: value for name, value in own.items() if not is_reserved(name.lower())}
                self._check_identity(job)
            if job.status not in (IDLE, HELD) or type(job.lookup("jobstatus")) is not int:
                raise PoolError("a job can only be submitted idle or held", "Leave JobStatus alone.")
            cluster.jobs[job.proc] = job

    def _count(self, attributes: WireAd) -> None:
        self.characters += check_values(attributes) + ATTRIBUTE_CHARACTERS * len(attributes)
        check_submission_size(self.characters + self.characters_elsewhere)

    def _weigh(self, size: int) -> None:
        self.bytes += size
        owner, limit = self.user.name, self.settings.most_bytes_per_owner
        if self.queue.bytes_of[owner] + self.bytes_elsewhere + self.bytes > limit:
            raise too_large(owner, limit)

    def _new(self, number: int, shared: WireAd, now: float) -> Cluster:
        settings, owner = self.settings, self.user.name
        check_names(frozenset(shared), 0)
        self._count(shared)
        self._weigh(size := shared_size_of(shared))
        ad = Ad.from_wire(STARTING_RECORDS)
        ad.update(Ad.from_wire({name: value for name, value in shared.items() if not is_reserved(name.lower())}))
        ad.update(ClusterId=number, Owner=owner, User=f"{owner}@{settings.uid_domain}", MyType="Job")
        ad.update(QDate=int(now), EnteredCurrentStatus=int(now), ScheddName=settings.name)
        ad["SUBMIT_UID_DOMAIN"] = settings.uid_domain
        if groups := settings.workgroups.get(owner):
            group = values.text(ad, "acctgroup")
            ad["SUBMIT_GROUP_ID"] = ad.get("SUBMIT_GROUP_ID", group if group in groups else groups[0])
            if "AccountingGroup" not in ad:
                ad.update({"AcctGroup": groups[0], "AcctGroupUser": owner, "AccountingGroup": f"{groups[0]}.{owner}"})
        if ad.get("JobUniverse") == PARALLEL:  # as START and RANK of HTCondor's dedicated machines expect
            ad["Scheduler"] = f"DedicatedScheduler@{settings.name}"
        cluster = Cluster(number, self.user.uid, ad, size)
        self._check_identity(Job(cluster, 0, {}))
        if "DeferralWindow" in ad and (fields := cron_fields(ad)):
            next_time(fields, now)  # raises for fields that allow no time
        return cluster

    def _check_identity(self, job: Job) -> None:
        universe = job.lookup("jobuniverse")
        kin = (STANDARD, VANILLA) if job.cluster.universe in (STANDARD, VANILLA) else (job.cluster.universe,)
        if universe not in kin or universe not in RUNNABLE:
            raise PoolError(f"this pool cannot run universe {universe}", "Use vanilla, or a container.")
        claimed = {key: value for key in IDENTITY if (value := job.lookup(key)) is not None}
        if not all(isinstance(value, str) and value.isprintable() and " " not in value for value in claimed.values()):
            raise PoolError("an accounting group or user must be one word in quotes")
        if self.settings.personal or self.user.is_super:
            return
        owner = self.user.name
        groups = [*self.settings.workgroups.get(owner, ()), *self.user.groups, NICE_GROUP]
        allowed = {
            "acctgroupuser": [owner],
            "acctgroup": groups,
            "submit_group_id": groups,
            "accountinggroup": [owner, *(f"{group}.{owner}" for group in groups)],
        }
        for key, value in sorted(claimed.items()):
            if value not in allowed[key]:
                raise PoolError(
                    f"{owner} may not submit as {value}",
                    f"Use your own name, and one of your groups ({', '.join(groups)}). POOL_WORKGROUPS grants more.",
                )

    def _check_room(self, size: int) -> None:
        settings, queue = self.settings, self.queue
        for knob, limit, present in (
            ("MAX_JOBS_PER_SUBMISSION", settings.most_jobs_per_submission, 0),
            ("MAX_JOBS_PER_OWNER", settings.most_jobs_per_owner, sum(queue.counts_of[self.user.name])),
            ("MAX_JOBS_SUBMITTED", settings.most_jobs, sum(queue.counts)),
        ):
            if present + size > limit:
                raise PoolError(
                    f"that would make more than {limit:,} jobs, which is {knob}",
                    "Submit fewer at a time, or ask the administrator to raise it.",
                )


def is_reserved(key: str) -> bool:
    """Only the schedd sets it. A filled-in copy would stand in for an attribute that may not be edited."""
    return key in RESERVED or key.startswith(FILLED_IN)


def check_names(names: frozenset[str], already: int) -> set[str]:
    if len(names) + already > MAX_NAMES:
        raise PoolError(f"a cluster may have at most {MAX_NAMES:,} different attributes")
    for name in names:
        if not is_name(name):
            raise PoolError(f"{name[:80]!r} cannot be the name of an attribute")
    return {name.lower() for name in names}


def check_values(attributes: WireAd) -> int:
    """Returns their size in bytes."""
    size = sum(map(len, attributes))
    for value in attributes.values():
        if type(value) is str:
            size += len(value if value.isascii() else value.encode())
            if "\0" in value:
                raise PoolError(f"{value[:80]!r} has a NUL character, which no name or argument can hold")
            continue
        stored = from_wire(value)
        if type(value) is tuple and (size := size + len(value[0].encode())) > LONG_TEXT:
            from_wire(to_wire(stored))  # as it will be stored and sent on, it must still be within the parser's limits
    if size > MAX_AD_BYTES:
        raise PoolError(f"a job's ad may hold {MAX_AD_BYTES:,} bytes, and this has {size:,}", "Put data in files.")
    return size
