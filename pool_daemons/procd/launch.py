"""Starting one process: by vfork where that can neither block nor needs privilege, else by fork."""

import errno
import os
import signal
import stat
import subprocess
from collections.abc import Callable, Sequence
from typing import Literal, NoReturn

import msgspec

from pool_daemons.descriptors import close_all_but
from pool_daemons.procd.accounts import Account
from pool_daemons.procd.diagnosis import explain_exec_failure
from pool_daemons.procd.loop import Loop, encode, read_nowait
from pool_daemons.procd.mounts import RemoteMounts
from pool_daemons.wire.processes import Spawn, SpawnFailed

Step = Literal["account", "fork", "directory", "stdin", "stdout", "stderr", "program"]
Stdio = tuple[int, int, int]

REPORT_FD = 3
MAX_CAUSE_CHARACTERS = 900  # so that a report is one atomic write to its pipe
ATTEMPTS: dict[Step, str] = {
    "account": "switch to the account",
    "fork": "start a process",
    "directory": "enter the directory",
    "stdin": "read the input file",
    "stdout": "write the output file",
    "stderr": "write the error file",
    "program": "run",
}


class LaunchError(Exception):
    def __init__(self, step: Step, code: int, cause: str) -> None:
        super().__init__(cause)
        self.step = step
        self.code = code
        self.cause = cause

    @classmethod
    def during(cls, step: Step, error: OSError | ValueError, subject: bytes = b"") -> "LaunchError":
        code = getattr(error, "errno", None) or errno.EINVAL
        if step == "program" and isinstance(error, OSError):
            return cls(step, code, explain_exec_failure(subject, code))
        attempt = f"{ATTEMPTS[step]} {os.fsdecode(subject)}".rstrip()
        return cls(step, code, f"cannot {attempt}: {getattr(error, 'strerror', error)}")

    def report(self, request: Spawn) -> SpawnFailed:
        cause = os.fsencode(self.cause).decode(errors="replace")
        if len(cause) > MAX_CAUSE_CHARACTERS:
            half = MAX_CAUSE_CHARACTERS // 2
            cause = f"{cause[:half]}...{cause[-half:]}"
        return SpawnFailed(request.id, self.step, self.code, cause)


def may_block(request: Spawn, remote: RemoteMounts) -> bool:
    """Whether opening the job's files might wait: for a file server, a device, or the other end of a FIFO."""
    streams = [path for path in (request.stdin, request.stdout, request.stderr) if path != b"/dev/null"]
    if any(remote.crossed_by(os.path.join(request.directory, path)) for path in (b"", request.program, *streams)):
        return True
    for path in streams:
        try:
            if not stat.S_ISREG(os.stat(path).st_mode):
                return True
        except (OSError, ValueError):  # open() will create it, or say what is wrong
            continue
    return False


def enter_directory(request: Spawn) -> None:
    try:
        os.chdir(request.directory)
    except (OSError, ValueError) as error:
        raise LaunchError.during("directory", error, request.directory) from None


def open_stdio(request: Spawn, opened: list[int]) -> Stdio:
    def open_stream(step: Step, path: bytes, flags: int) -> int:
        try:
            opened.append(os.open(path, flags | os.O_NOCTTY, 0o666))
        except (OSError, ValueError) as error:
            raise LaunchError.during(step, error, path) from None
        return opened[-1]

    writing = os.O_WRONLY | os.O_CREAT | (os.O_APPEND if request.append else os.O_TRUNC)
    stdin = open_stream("stdin", request.stdin, os.O_RDONLY)
    stdout = open_stream("stdout", request.stdout, writing)
    return stdin, stdout, stdout if request.stderr == request.stdout else open_stream("stderr", request.stderr, writing)


def spawn_directly(request: Spawn) -> int:
    """Returns once the program is running. Popen uses vfork, and os.posix_spawn lacks setsid in conda's Pythons."""
    opened: list[int] = []
    enter_directory(request)
    try:
        stdin, stdout, stderr = open_stdio(request, opened)
        if not request.argv:  # execve refuses that, and Popen would not
            raise ValueError("argv must not be empty")
        process = subprocess.Popen(
            request.argv,
            executable=os.path.join(request.directory, request.program),  # never looked up in PATH
            env=request.environment,
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
            close_fds=False,  # all of procd's close on exec
            start_new_session=True,
        )
        process.returncode = 0  # procd reaps its children, so Popen must not
        return process.pid
    except (OSError, ValueError) as error:
        raise LaunchError.during("program", error, request.program) from None
    finally:
        os.chdir("/")
        for fd in opened:
            os.close(fd)


class ForkedLaunch:
    """A child on its way to exec. `on_outcome` is called once: with its failure, or with None."""

    def __init__(
        self,
        loop: Loop,
        request: Spawn,
        account: Account | None,
        on_outcome: Callable[[SpawnFailed | None], None],
        cgroup_doors: Sequence[str] = (),
        stdio: Stdio | None = None,
    ) -> None:
        self.loop = loop
        self.on_outcome = on_outcome
        self.pending = True
        self.fd, report_fd = os.pipe2(os.O_CLOEXEC | os.O_NONBLOCK)
        try:
            self.pid = os.fork()
            if self.pid == 0:
                become(request, account, cgroup_doors, stdio, report_fd)
        except OSError:
            os.close(self.fd)
            raise
        finally:
            os.close(report_fd)
        loop.watch(self.fd, self.poll)

    def poll(self) -> None:
        if self.pending and (report := read_nowait(self.fd)) is not None:
            self.pending = False
            self.loop.close(self.fd)
            self.on_outcome(msgspec.msgpack.decode(report, type=SpawnFailed) if report else None)


def become(
    request: Spawn, account: Account | None, cgroup_doors: Sequence[str], stdio: Stdio | None, report_fd: int
) -> NoReturn:
    """The child's side of a fork. It lets go of procd's descriptors and privilege before it touches a job's file."""
    step: Step = "fork"
    subject = b""
    try:
        try:
            signal.set_wakeup_fd(-1)
            os.setsid()
            install(stdio or ())
            if report_fd != REPORT_FD:
                report_fd = os.dup2(report_fd, REPORT_FD, inheritable=False)
            close_all_but(0, 1, 2, REPORT_FD)
            for door in cgroup_doors:
                os.write(os.open(door, os.O_WRONLY), b"0")
            if request.nice > 0:
                os.nice(min(request.nice, 40))
            step = "account"
            if account:
                account.become()
            enter_directory(request)
            if stdio is None:
                install(open_stdio(request, []))
            step, subject = "program", request.program
            os.execve(request.program, request.argv, request.environment)
        except (OSError, ValueError) as error:
            raise LaunchError.during(step, error, subject) from None
    except LaunchError as error:
        os.write(report_fd, encode(error.report(request)))
    finally:
        os._exit(127)


def install(stdio: Sequence[int]) -> None:
    for number, fd in enumerate(stdio):
        os.dup2(fd, number)
