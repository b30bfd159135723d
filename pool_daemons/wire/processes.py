"""What the schedd and startd ask of procd, which alone can start a process under another account.

A connection opens with Supervise or StartHelper. Paths, arguments and environments are bytes, as the kernel has them.
"""

from typing import Literal

from msgspec import Struct

from pool_daemons.wire.message import Message


class StartHelper(Message):
    """Make this connection the standard input of a new helper, or answer with a Failure.

    Procd reads nothing after this frame, and first kills any earlier helper of that kind and account. The helper
    runs in a private directory named after the account, under EXECUTE for a starter and otherwise SPOOL/users.
    """

    kind: Literal["shadow", "starter", "gridmanager"]
    account: str


class Supervise(Message):
    """This connection will start jobs, which are killed when it closes.

    Answered with Supervising, once every job of that daemon's earlier connection is gone.
    """

    daemon: Literal["schedd", "startd"]


class Supervising(Message):
    confinement: Literal["cgroup v2", "cgroup v1", "process tree"]


class Spawn(Message):
    """Answered with Spawned and later Exited, or with SpawnFailed."""

    id: int
    account: str
    program: bytes
    argv: list[bytes]
    environment: dict[bytes, bytes]
    directory: bytes
    stdin: bytes  # these three are absolute, and opened as the account
    stdout: bytes
    stderr: bytes  # shares stdout's descriptor if it is the same path
    append: bool = False
    memory_bytes: int = 0  # 0 is unlimited
    cpus: float = 0.0
    nice: int = 0
    patience_seconds: float = 0.0  # kill it if this connection is silent for so long; 0 is never


class Spawned(Message):
    id: int
    pid: int


class SpawnFailed(Message):
    id: int
    step: Literal["account", "fork", "directory", "stdin", "stdout", "stderr", "program"]
    errno: int
    cause: str


class Signal(Message):
    """SIGKILL, SIGSTOP and SIGCONT go to the job's whole tree, others to its first process. Not answered."""

    id: int
    number: int


class Usage(Struct):
    """Of a job's whole tree. Memory leaves out cache that the kernel can reclaim."""

    user_seconds: float = 0.0
    system_seconds: float = 0.0
    memory_bytes: int = 0
    peak_memory_bytes: int = 0
    processes: int = 0


class Exited(Message):
    """The first process has ended, and nothing else of the job is left."""

    id: int
    status: int  # negative for a signal
    usage: Usage
    out_of_memory: bool = False
    abandoned: bool = False  # procd killed it because of that silence


class Measure(Message):
    """Answered with Measured."""


class Measured(Message):
    usage: dict[int, Usage]
