"""The standard universe's messages: files that follow a job, and checkpoint sets on their way.

A set is all that a job needs to carry on. It travels as a stream of chunks, and counts once the schedd has committed
its number.
"""

from typing import Literal

from msgspec import Struct

from pool_daemons.wire.files import Trouble
from pool_daemons.wire.message import Message

# Of a name in a job's initial directory: a file's contents, only whether it is there, or a directory's entries.
Extent = Literal["contents", "name", "listing"]
ObstacleKind = Literal["refused", "not resumed", "not fetched", "stray"]
Direction = Literal["put", "get"]


# A starter and its startd


class Attend(Message):
    """Take over answering a running job's requests from a starter that was lost."""

    scratch: str


class Want(Message):
    """Also from the startd to the schedd, naming the run. Whoever asks picks a negative stream, and cancels it."""

    run: str  # from a starter, the scratch directory
    stream: int
    name: bytes
    extent: Extent


class Obstacle(Message):
    scratch: str
    kind: ObstacleKind
    trouble: Trouble


class PackSet(Message):
    scratch: str
    stream: int


# A schedd and its shadow


class SendWanted(Message):
    stream: int
    directory: bytes  # empty for a spooled job, which has all its files already
    name: bytes
    extent: Extent


class SendSet(Message):
    stream: int
    directory: bytes


class ReceiveSet(Message):
    """Answered with Received."""

    stream: int
    directory: bytes


# A schedd and a startd


class Remark(Message):
    """For the job's log."""

    run: str
    text: str


class SaveSet(Message):
    """Send the set down `stream`; or with none, to this host's checkpoint server, and answer with SetSaved."""

    run: str
    number: int
    stream: int | None = None


class SetSaved(Message):
    run: str
    number: int
    size: int = 0
    trouble: Trouble | None = None


# To a checkpoint server


class Holding(Struct):
    """Which of a job's sets to keep, and which host may read that one and write the next. 0 is none."""

    job: str
    kept: int = 0
    coming: int = 0
    worker: str = ""


class Holdings(Message):
    """From a schedd. With `complete`, its other jobs have no sets here."""

    holdings: list[Holding]
    complete: bool = False


class MoveSet(Message):
    """From a startd, which opens a connection for each. A set that is put is answered with Received."""

    direction: Direction
    submit_host: str
    job: str
    number: int


class Probe(Message):
    """Answered with Done, so that a startd can time its link."""

    data: bytes = b""


SET_STREAM = 1  # the one stream on such a connection


class CheckpointSlots(Message):
    """To a startd, from an administrator: for the standard job on one slot, or on all. Answered with Done."""

    slot: str = ""
