"""From a job's ad to the process that procd starts, on an execute host or beside the schedd."""

import errno
import functools
import os
import signal

from pool_daemons.classad import Scope
from pool_daemons.errors import PoolError
from pool_daemons.jobs import holds, values
from pool_daemons.jobs.arguments import split_arguments, split_plain
from pool_daemons.shortages import NO_DESCRIPTORS
from pool_daemons.wire.processes import Spawn, SpawnFailed

ABILITIES: dict[str, bool | str] = {
    "HasFileTransfer": True,
    "HasFileTransferPluginMethods": "file,http,https",
    "HasJobDeferral": True,
    "HasReconnect": True,
    "HasSelfCheckpointTransfers": True,
}
NULL = "/dev/null"
HOLD_FOR_STEP = {
    "account": holds.BAD_ACCOUNT,
    "directory": holds.BAD_DIRECTORY,
    "stdin": holds.CANNOT_OPEN_INPUT,
    "stdout": holds.CANNOT_OPEN_OUTPUT,
    "stderr": holds.CANNOT_OPEN_OUTPUT,
    "program": holds.FAILED_TO_START,
}


def raw(text: str) -> bytes:
    """The bytes that the user typed, whatever this process's locale."""
    return text.encode(errors="surrogateescape")


def path_of(job: Scope, key: str) -> bytes:
    """A file attribute, from the job's initial directory."""
    return raw(os.path.join(values.text(job, "iwd", "/"), values.text(job, key) or NULL))


def split_privately(quoted: str, what: str) -> list[str]:
    """The complaint becomes a hold reason, which others can read, so it does not quote the text."""
    try:
        return split_arguments(quoted)
    except PoolError as error:
        raise PoolError(f"a single quote is never closed in the {what}", error.fix) from None


def word_list(quoted: str, plain: str) -> list[str]:
    return split_privately(quoted, "arguments") if quoted else split_plain(plain)


def arguments(job: Scope) -> list[str]:
    return word_list(values.text(job, "arguments"), values.text(job, "args"))


@functools.lru_cache(maxsize=64)
def variables(quoted: str, plain: str = "") -> dict[bytes, bytes]:
    words = split_privately(quoted, "environment") if quoted else plain.split(";")
    entries = (word.partition("=") for word in words)
    return {raw(name): raw(value) for name, _, value in entries if name}


def spawn_in_place(job: Scope, number: int, account: str, defaults: dict[bytes, bytes]) -> Spawn:
    """The job as it runs in its initial directory. Raises PoolError if its quoting is broken."""
    program, directory = path_of(job, "cmd"), raw(values.text(job, "iwd", "/"))
    return Spawn(
        id=number,
        account=account,
        program=program,
        argv=[program, *map(raw, arguments(job))],
        environment=defaults | variables(values.text(job, "environment"), values.text(job, "env")),
        directory=directory,
        stdin=path_of(job, "in"),
        stdout=path_of(job, "out"),
        stderr=path_of(job, "err"),
    )


def hold_for(failure: SpawnFailed) -> tuple[int, int] | None:
    """None if the host is at fault, and the job should simply try again."""
    if failure.step == "fork" or failure.errno in (errno.EAGAIN, errno.ENOMEM, *NO_DESCRIPTORS):
        return None
    return HOLD_FOR_STEP[failure.step], failure.errno


def soft_signal(job: Scope, action: str) -> int:
    """The signal that asks the job to stop, for "remove", "hold" or any other reason."""
    for key in (f"{action}killsig", "killsig"):
        wanted = values.value(job, key)
        if isinstance(wanted, str):
            name = "SIG" + wanted.upper().removeprefix("SIG")
            wanted = int(wanted) if wanted.isdecimal() and len(wanted) < 3 else signal.Signals.__members__.get(name)
        if isinstance(wanted, int) and 0 < wanted < signal.NSIG:
            return int(wanted)
    return int(signal.SIGTERM)
