"""Between a schedd and a startd, over one connection that the schedd opens. File streams share it.

A run is one attempt at a job, named "cluster.proc.number".
"""

from typing import Literal

from msgspec import field

from pool_daemons.classad import Scope, WireAd
from pool_daemons.wire.files import MOST_REPORTED_CHARACTERS, Source
from pool_daemons.wire.message import Message
from pool_daemons.wire.processes import Usage

DEFAULT_LEASE_SECONDS = 2400
SHORTEST_LEASE_SECONDS = 20
# The schedd counts a lease from when it notices that the connection is gone. The startd may notice later, by the
# link's silence limit and one keepalive, and then needs a moment to kill the job.
LEASE_MARGIN_SECONDS = 45


def lease_seconds(job: Scope) -> float:
    stated = job.lookup("jobleaseduration")  # a plain number only, so that both ends always agree
    return max(stated, SHORTEST_LEASE_SECONDS) if isinstance(stated, int) else DEFAULT_LEASE_SECONDS


class Attach(Message):
    """Opens the conversation. Claims take no more jobs once a connection is lost; runs not listed here are ended."""

    schedd: str
    queue: str  # a random name that stays with the queue if its host or schedd is renamed
    runs: list[str]


class Attached(Message):
    """Those of the runs that the startd has. Their states follow."""

    runs: list[str]


class Claim(Message):
    """Answered with Claimed or Unclaimed, perhaps only after `preempts` have been evicted."""

    claim: str
    slot: str
    job: WireAd
    submitter: str
    owner: str
    uid: int
    uid_domain: str
    preempts: list[str] = []


class Claimed(Message):
    claim: str
    slot: WireAd
    as_owner: bool  # jobs will run under their owner's own account


class Unclaimed(Message):
    """The claim was refused, or takes no more jobs."""

    claim: str
    reason: str


class Release(Message):
    claim: str


class Start(Message):
    """Answered in the end with Ended."""

    run: str
    claim: str
    job: WireAd  # on top of the shared ad
    shared: WireAd | None  # None is the one that this claim was last sent
    inputs: int | None  # their stream; None runs the job in its initial directory
    resumes: bool = False  # the inputs include saved files
    stored: tuple[str, int] | None = None  # they are that checkpoint server's set of that number instead
    waits: bool = False  # it says when it is Ready, and its program starts when it is steered to "go"


class Ready(Message):
    run: str


class Started(Message):
    run: str
    at: int
    scratch: str
    input_bytes: int = 0


class Progress(Message):
    run: str
    usage: Usage
    disk_kb: int


class Paused(Message):
    run: str
    suspended: bool
    processes: int = 0


class Steer(Message):
    """To "restart" is to run the program again in its scratch directory, after its checkpoint was saved.

    To "park" an ended run is to free its slot and keep its files.
    """

    run: str
    action: Literal["vacate", "remove", "hold", "kill", "suspend", "continue", "restart", "go", "checkpoint", "park"]


class Ended(Message):
    """Nothing of the run is alive. Repeated on each new connection until the schedd says Forget."""

    run: str
    how: Literal["exited", "checkpointed", "evicted", "failed", "unstarted"]
    at: int = 0
    status: int = 0  # negative for a signal
    reason: str = ""
    hold: tuple[int, int] | None = None  # code and subcode; a failure without them is the host's fault
    usage: Usage = field(default_factory=Usage)
    disk_kb: int = 0
    has_files: bool = False  # the program ran in a scratch directory that is still there
    stderr_tail: str = ""
    left_behind: list[str] = []
    platform: str = ""  # set if a standard job has left a checkpoint, which needs these features
    server: str = ""  # where this host sends checkpoints, if not to the schedd
    spoilt: bool = False  # the checkpoint that it was given is of no use

    def __post_init__(self) -> None:
        self.reason = self.reason[:MOST_REPORTED_CHARACTERS]
        self.stderr_tail = self.stderr_tail[-MOST_REPORTED_CHARACTERS:]


class SendOutputs(Message):
    run: str
    stream: int
    sources: list[Source]
    changed: bool


class Forget(Message):
    """The ending is on disk, or is not wanted."""

    run: str


class SetAside(Message):
    """This host keeps failing a user's jobs that succeed elsewhere: say so in its ads for a while."""

    owner: str
    reason: str
    seconds: float
