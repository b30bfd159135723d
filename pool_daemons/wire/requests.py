"""What commands ask of daemons, and the replies. Any request may be answered with a Failure instead.

Commands send and receive these as plain dicts (see `client.py`). Constraints, columns and edited values
are ClassAd text as a user types it.
"""

from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from pool_daemons.classad.wire import WireAd, WireValue
from pool_daemons.wire.message import Message

# Any daemon


class AskKnob(Message):
    name: str


class KnobValue(Message):
    value: str | None
    source: str


class Ping(Message):
    """Answered with a Pong."""


class Pong(Message):
    identity: str
    method: str
    refusals: dict[str, str]  # for each permission level, why it is refused, or "" if it is granted


# Listings: any number of Rows (if columns were asked for) or Ads, then Done


class Query(Message):
    constraint: str = ""
    columns: list[str] | None = None  # expressions to evaluate in each ad
    attributes: list[str] | None = None  # otherwise: the attributes to send unevaluated; None is all
    limit: int | None = None


class Rows(Message):
    rows: list[list[WireValue]]

    divisible = "rows"


class Ads(Message):
    ads: list[WireAd]

    divisible = "ads"


# The master


class Relay(Message):
    """Join this connection to a daemon on another host. Answered with Relayed."""

    daemon: str
    address: str


class Relayed(Message):
    local: bool  # the address is this host's own, so nothing was joined


class Control(Message):
    """Answered with Done. No daemons means all of them; to stop or restart the master, name it."""

    action: Literal["on", "off", "restart", "reconfig"]
    daemons: list[str] = []
    manner: Literal["graceful", "fast", "peaceful"] = "graceful"


# The gateway


class Login(Message):
    """Opens a connection to a gateway. Answered with Done, after which the connection leads to that daemon."""

    daemon: Literal["schedd", "collector", "negotiator"]
    token: str = ""  # none if a certificate was shown
    host: str = ""  # the daemon's, if the user named one


# The collector


class QueryAds(Query):
    kinds: list[str] = []  # values of MyType; none means all
    names: list[str] = []  # each matches Name, Machine, or either without its domain


class CheckJob(Message):
    """Could any slot ever run this job? Answered with Warnings."""

    ad: WireAd


class Warnings(Message):
    warnings: list[str]


# The negotiator


class QueryPriorities(Query):
    """A listing of the fair-share accounts, with the attributes of HTCondor's Accounting ads."""


class SetPriority(Message):
    """Answered with Done, once it is on disk."""

    change: Literal["factor", "priority", "reset_usage", "reset_all", "delete"]
    submitter: str = ""
    value: float = 0.0


# The startd


class Drain(Message):
    """Answered with Done."""

    cancel: bool = False
    manner: Literal["graceful", "quick", "fast"] = "graceful"
    resume: bool = False  # take jobs again once the machine is empty
    reason: str = ""


class VacateSlots(Message):
    """Evict the job on one slot, or on all. Answered with Done."""

    slot: str = ""
    fast: bool = False


# The schedd


class Selection(Struct):
    """The jobs that any of `ids` and `owners` names; all jobs if they name none."""

    ids: list[tuple[int, int]] = []  # (cluster, proc); proc -1 is the whole cluster
    owners: list[str] = []
    mine: bool = False  # only the caller's jobs, unless the caller administers the queue
    discreet: bool = False  # queries see no job's arguments or environment, not even the caller's


class NewCluster(Message):
    """Answered with a ClusterNumber, which this connection may then fill."""


class ClusterNumber(Message):
    cluster: int


class AddJobs(Message):
    """The next jobs of a cluster, numbered from 0. Not answered: CommitJobs reports any failure."""

    cluster: int
    jobs: list[WireAd]  # how each differs from the shared ad; ("undefined",) hides a shared attribute
    shared: WireAd | None = None  # with the cluster's first jobs


class CommitJobs(Message):
    """Queue all that this connection added, or nothing. Answered with Done, once it is on disk."""


class ClusterAds(Message):
    clusters: list[tuple[WireAd, list[WireAd]]]  # a shared ad, and how some jobs differ from it, as in AddJobs


class QueryJobs(Query):
    """In order of job id. A QueueTotals comes last, before Done."""

    by_cluster: bool = False  # answer with ClusterAds, which hold every attribute
    selection: Selection = field(default_factory=Selection)


class QueryBatches(Message):
    """Answered with Batches (unless only totals are wanted), a QueueTotals and Done."""

    selection: Selection = field(default_factory=Selection)
    constraint: str = ""
    totals_only: bool = False


class Batch(Struct):
    """One owner's jobs with one batch name, of one DAG, or else of one cluster."""

    owner: str
    name: str
    submitted: int
    total: int  # including those that have left the queue
    counts: list[int]  # indexed by JobStatus
    first: tuple[int, int]
    last: tuple[int, int]
    unsubmitted: int = 0  # a DAG's nodes that are still to come


class Batches(Message):
    batches: list[Batch]

    divisible = "batches"


class QueueTotals(Message):
    """Counts indexed by JobStatus."""

    schedd: str
    address: str
    user: str
    matched: list[int]
    mine: list[int]
    everyone: list[int]
    warnings: list[str] = []  # why jobs are not moving, where their ads do not show it


class QueryHistory(Query):
    """Newest first, unless `forwards`."""

    selection: Selection = field(default_factory=Selection)
    forwards: bool = False
    by_cluster: bool = False


class Act(Message):
    """Answered with Acted, once it is on disk."""

    action: Literal[
        "remove", "force_remove", "hold", "release", "vacate", "vacate_fast", "suspend", "continue", "checkpoint"
    ]
    selection: Selection = field(default_factory=Selection)
    constraint: str = ""
    reason: str = ""
    subcode: int = 0
    itemize: bool = False  # fill in Acted.jobs


class Edit(Message):
    """Set attributes; with `add`, add whole numbers to them. Answered with Acted, once it is on disk."""

    changes: dict[str, str]
    selection: Selection = field(default_factory=Selection)
    constraint: str = ""
    add: bool = False
    check_only: bool = False  # answer as if it had been done


class Acted(Message):
    """All three are zero when no job was found."""

    changed: int
    denied: int  # someone else's jobs
    unsuitable: int  # in a state that the action does not apply to
    jobs: list[tuple[int, int, str, int]] = []  # cluster, proc, which of those three, and JobStatus afterwards


class Tail(Message):
    """Read a running job's "stdout", "stderr" or a file in its scratch directory. Answered with Tailed."""

    job: tuple[int, int]
    file: Annotated[str, Meta(max_length=4096)]
    offset: int  # negative counts from the end
    limit: int


class Tailed(Message):
    data: bytes
    offset: int  # where the next read starts


class FetchOutput(Message):
    """Move finished spooled jobs' output to their initial directories. Answered with Acted."""

    selection: Selection = field(default_factory=Selection)
    constraint: str = ""


# Spooled files of jobs that came through a door. They travel as a stream of `transfer/` records, in the Chunks and
# Credits of `files.py`. The asker numbers its streams, and may Cancel one.


class UploadInputs(Message):
    """The inputs of jobs that wait for them. Answered with Received, once they are on disk and the jobs released.

    The stream holds a directory for each job that has files of its own, named by its proc, and `all` for the rest.
    """

    stream: int
    cluster: int
    procs: list[int]


class DownloadOutputs(Message):
    """Finished jobs' output, each in a directory named CLUSTER.PROC. A Received comes only to tell of trouble.

    The asker sends Cancel when it has read the last record.
    """

    stream: int
    jobs: list[tuple[int, int]]


class OutputsFetched(Message):
    """The downloaded files are safe, which sets StageOutFinish. Answered with Acted."""

    selection: Selection
    constraint: str = ""


class WatchNodes(Message):
    """Answered with Done; from then on, a NodeEnded is pushed for each job of this DAG that leaves the queue."""

    dag: int  # the jobs' DAGManJobId


class NodeEnded(Message):
    cluster: int
    proc: int
    status: int  # JobStatus: completed or removed
    exit_code: int  # negative for a signal
