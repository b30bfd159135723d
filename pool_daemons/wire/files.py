"""What the schedd asks of a shadow and the startd of a starter, and the file streams between those two.

Paths are bytes, as the kernel has them. Helpers are not trusted: nothing that they say affects another user.
"""

from typing import Annotated

from msgspec import Meta, Struct

from pool_daemons.wire.message import Message

CHUNK_BYTES = 512 * 1024
WINDOW_BYTES = 4 * CHUNK_BYTES  # the most that a sender may be ahead, so no daemon on the way buffers more
HUNG_SECONDS = 20
MOST_REMARKS = 20
MOST_REPORTED_CHARACTERS = 5000  # of a text from a helper or a worker, which daemons store and pass on
Kilobytes = Annotated[int, Meta(ge=0, lt=2**53)]

# What a job's standard streams are called in a file stream.
STDOUT, STDERR = b"_condor_stdout", b"_condor_stderr"


class Trouble(Struct):
    cause: str
    errno: int = 0
    of_host: bool = False  # the execute host's fault and not the job's, so another might do better

    def __post_init__(self) -> None:
        self.cause = self.cause[:MOST_REPORTED_CHARACTERS]

    is_lasting: bool = False  # though its errno suggests that waiting would help


class Original(Struct):
    """How a file was when a standard job fetched it. One that was not there has zeros."""

    size: int
    modified: int
    appended: bool = False  # it was not there, and the job opened it to append


class Source(Struct):
    """A file or directory to send as `name`. A directory with no name sends only its contents."""

    path: bytes
    name: bytes
    executable: bool = False
    optional: bool = False
    empty: bool = False  # without its contents or entries
    removed: bool = False  # only word that the name is gone
    original: Original | None = None


class Placement(Struct):
    """Where arriving files go: under `directory`, unless `remaps` names them or a directory above them."""

    directory: bytes
    remaps: dict[bytes, bytes] = {}
    in_place: list[bytes] = []  # names whose destination is being watched, and must stay the same file
    logs: list[bytes] = []  # which no output may replace
    merges: bool = False  # they are a standard job's changes to that directory
    again: bool = False  # an earlier attempt may have put them in place already


class Chunk(Message):
    stream: int
    data: bytes


class Credit(Message):
    """The receiver has used up this many bytes of the window."""

    stream: int
    count: int


class Cancel(Message):
    stream: int


class Peek(Message):
    """Read part of a running job's file, as a Tail asks. Answered with Peeked."""

    request: int
    run: str  # to a starter, the scratch directory
    file: bytes
    offset: int
    limit: int


class Peeked(Message):
    request: int
    data: bytes = b""
    offset: int = 0  # of the data
    trouble: Trouble | None = None


# Shadows


class AppendEvents(Message):
    """Answered with EventsSafe once they are on disk, which may wait a moment for company unless `urgent`."""

    id: int
    entries: dict[bytes, bytes]  # log file to text
    check: bool = False  # an earlier shadow may have written some already
    urgent: bool = False


class EventsSafe(Message):
    ids: list[int]
    abandoned: dict[bytes, Trouble] = {}  # logs that cannot be written at all


class Hindered(Message):
    """From a shadow, again and again while something is wrong, and once empty when it no longer is."""

    streams: list[int] = []  # that have waited on the file system for HUNG_SECONDS
    hung: str = ""  # what its main thread has waited on for that long, which stops everything
    full_log: str = ""  # why events cannot be written for now


class SendInputs(Message):
    stream: int
    sources: list[Source]
    saved: bytes = b""  # a directory of files from an earlier run, which replace inputs of the same name


class ReceiveOutputs(Message):
    """Answered with Received."""

    stream: int
    placement: Placement
    label: str  # names the temporary files, so that another attempt replaces those left by a crash
    fresh: bool = False  # the directory is the spool's: make it anew


class CopyFiles(Message):
    """Into or out of the spool. Answered with Received."""

    stream: int
    sources: list[Source]
    placement: Placement
    fresh: bool = False


class Received(Message):
    stream: int
    size: int = 0
    trouble: Trouble | None = None
    remarks: list[str] = []  # for the job's log


class WriteOutput(Message):
    """Part of a streamed output."""

    path: bytes
    offset: int
    data: bytes


class Spooled(Message):
    """From a new shadow: what its user's spool holds, if anything. A crash may have lost a RemoveSpooled."""

    names: list[bytes]


class RemoveSpooled(Message):
    path: bytes


class Mail(Message):
    program: str
    recipients: str
    subject: str
    body: str


class Complaint(Message):
    """For the daemon's log."""

    text: str


# Starters, which know a run by the name of its scratch directory


class Sweep(Message):
    """Remove every other scratch directory. The first thing that a starter is told."""

    keep: list[str]


class Prepare(Message):
    """Answered with Prepared."""

    scratch: str
    job_ad: bytes
    machine_ad: bytes
    stream: int | None = None  # the inputs
    urls: list[str] = []
    standard: bool = False  # the job will ask for more files as it runs
    resumes: bool = False  # and the stream is a checkpoint set
    moves: dict[bytes, bytes] = {}  # inputs to rename once they have arrived


class Prepared(Message):
    scratch: str
    size: int = 0
    inputs: bytes = b""  # how they were on arrival, for the starter that later looks for changes
    trouble: Trouble | None = None


class Finish(Message):
    """The program has ended. Answered with Finished."""

    scratch: str
    sync: list[bytes]  # outputs on the shared file system
    stderr: bytes  # a file whose end is wanted, if any
    remove: bool
    outputs: list[bytes] | None = None  # what will be sent; None is the new and changed files
    inputs: bytes = b""


class Finished(Message):
    scratch: str
    disk_kb: Kilobytes = 0
    stderr_tail: str = ""
    left_behind: list[str] = []
    has_image: bool = False  # a standard job has written one
    obstacle: str = ""  # why that cannot become a checkpoint


class Pack(Message):
    scratch: str
    stream: int
    sources: list[Source]  # relative to the scratch directory
    changed: bool  # and the new and changed files at its top
    inputs: bytes = b""


class MeasureDisk(Message):
    scratch: str


class DiskMeasured(Message):
    scratch: str
    disk_kb: Kilobytes


class Discard(Message):
    scratch: str
