"""Shadows, starters and gridmanagers: one of each for an account, in a private directory, logging through procd."""

import os
import signal
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial

from pool_daemons.errors import PoolError
from pool_daemons.procd import procfs
from pool_daemons.procd.accounts import Account, Accounts
from pool_daemons.procd.launch import ForkedLaunch
from pool_daemons.procd.loop import Loop, encode, read_nowait
from pool_daemons.procd.marks import NO_JOB, Marks
from pool_daemons.procd.settings import Settings
from pool_daemons.wire.framing import frame
from pool_daemons.wire.message import Failure
from pool_daemons.wire.processes import Spawn, SpawnFailed, StartHelper

KEPT_NAMES = (b"CONDOR_CONFIG", b"LANG", b"TZ", b"PATH", b"HOME")
KEPT_PREFIXES = (b"LC_", b"SSL_CERT_")
MAX_LINE_BYTES = 4096
PACKAGES = {"shadow": "shadow", "starter": "starter", "gridmanager": "grid"}


class Helpers:
    def __init__(
        self, settings: Settings, loop: Loop, accounts: Accounts, marks: Marks, log: Callable[[str], None]
    ) -> None:
        self.settings = settings
        self.loop = loop
        self.accounts = accounts
        self.marks = marks
        self.log = log
        self.pids: set[int] = set()
        self.running: dict[tuple[str, str], int] = {}
        self.successors: dict[tuple[str, str], int] = {}  # connections that wait for the earlier helper to die

    def start(self, request: StartHelper, connection_fd: int) -> None:
        key = (request.kind, request.account)
        if key in self.running:
            self.kill(key)
            self.successors[key] = connection_fd
        else:
            self.launch(key, connection_fd)

    def kill(self, key: tuple[str, str]) -> None:
        procfs.send_signal(procfs.with_descendants([self.running[key]]))
        if key in self.successors:
            os.close(self.successors.pop(key))

    def kill_all(self, kinds: tuple[str, ...]) -> None:
        for key in self.running:
            if key[0] in kinds:
                self.kill(key)

    def child_ended(self, pid: int, wait_status: int) -> None:
        self.pids.remove(pid)
        key = next(key for key, running in self.running.items() if running == pid)
        del self.running[key]
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)
        if status := os.waitstatus_to_exitcode(wait_status):
            self.log(f"{key[0]} of {key[1]}: ended with {f'signal {-status}' if status < 0 else f'status {status}'}")
        if key in self.successors:
            self.launch(key, self.successors.pop(key))

    def launch(self, key: tuple[str, str], connection_fd: int) -> None:
        kind, name = key
        try:
            self.loop.check_room()
            account = self.accounts.find(name)
            directory = os.fsencode(self.private_directory(kind, name, account))
            argv = [os.fsencode(word) for word in (sys.executable, "-I", "-m", f"pool_daemons.{PACKAGES[kind]}.main")]
            request = Spawn(0, name, argv[0], argv, environment(account), directory, b"", b"", b"")
            output_fd = self.relay(f"{kind} of {name}")
            try:
                os.set_blocking(connection_fd, True)
                self.marks.mark_next_child(NO_JOB)
                stdio = (connection_fd, output_fd, output_fd)
                pid = ForkedLaunch(
                    self.loop, request, account, partial(self.launched, key, connection_fd), (), stdio
                ).pid
            finally:
                os.close(output_fd)
        except (PoolError, OSError) as error:
            self.refuse(key, connection_fd, str(error))
        else:
            self.running[key] = pid
            self.pids.add(pid)

    def launched(self, key: tuple[str, str], connection_fd: int, failure: SpawnFailed | None) -> None:
        if failure:
            self.refuse(key, connection_fd, failure.cause)
        else:
            os.close(connection_fd)

    def refuse(self, key: tuple[str, str], connection_fd: int, cause: str) -> None:
        cause = os.fsencode(f"cannot start a {key[0]} for {key[1][:100]}: {cause[:1000]}").decode(errors="replace")
        self.log(cause)
        with suppress(OSError):
            os.write(connection_fd, frame(encode(Failure(cause))))
        os.close(connection_fd)

    def relay(self, label: str) -> int:
        """A descriptor whose lines go to the log."""
        reader, writer = os.pipe()
        os.set_blocking(reader, False)
        unfinished = b""

        def copy_lines() -> None:
            nonlocal unfinished
            data = read_nowait(reader, MAX_LINE_BYTES)
            if data is None:
                return
            *lines, unfinished = (unfinished + data).split(b"\n")
            if not data or len(unfinished) > MAX_LINE_BYTES:
                lines, unfinished = [*lines, unfinished], b""
            for line in filter(None, lines):
                self.log(f"{label}: {line.decode(errors='replace')}")
            if not data:
                self.loop.close(reader)

        self.loop.watch(reader, copy_lines)
        return writer

    def private_directory(self, kind: str, name: str, account: Account | None) -> str:
        if name in ("", ".", "..") or "/" in name or "\0" in name:
            raise PoolError(f"{name!r} is not an account name")
        path = self.settings.execute if kind == "starter" else self.settings.spool
        owner = (account.uid, account.gid) if account else (os.geteuid(), -1)
        with ExitStack() as opened:
            fd = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
            opened.callback(os.close, fd)
            # Otherwise a link that condor made could lead root anywhere.
            if account and os.fstat(fd).st_uid != self.settings.condor_uid:
                raise PoolError(f"{path} does not belong to the condor account", "Change its owner.")
            if kind != "starter":
                path = os.path.join(path, "users")
                fd = own_directory(fd, path, (self.settings.condor_uid, -1), 0o755, opened)
            path = os.path.join(path, name)
            own_directory(fd, path, owner, 0o700, opened)
        return path


def own_directory(parent_fd: int, path: str, owner: tuple[int, int], mode: int, opened: ExitStack) -> int:
    """Makes or opens the last part of `path`, following no link and taking over nobody else's files."""
    name = os.path.basename(path)
    with suppress(FileExistsError):
        os.mkdir(name, mode, dir_fd=parent_fd)
    try:
        fd = os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent_fd)
    except OSError as error:
        raise PoolError(f"{path} is not a plain directory ({error.strerror})", "Remove it.") from None
    opened.callback(os.close, fd)
    found_uid = os.fstat(fd).st_uid
    if found_uid != owner[0]:
        if found_uid != os.geteuid() or os.listdir(fd):
            raise PoolError(f"{path} belongs to uid {found_uid}, not {owner[0]}", "Move it away, or change its owner.")
        os.fchown(fd, *owner)
    os.fchmod(fd, mode)
    return fd


def environment(account: Account | None) -> dict[bytes, bytes]:
    kept = {
        name: value
        for name, value in os.environb.items()
        if name in KEPT_NAMES or name.startswith(KEPT_PREFIXES) or name.lower().endswith(b"_proxy")
    }
    return kept | ({b"HOME": os.fsencode(account.home)} if account else {})
