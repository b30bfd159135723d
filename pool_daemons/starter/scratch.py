"""A run's scratch directory. Its standard streams lie beside it, where a job's `rm *` cannot lose them."""

import contextlib
import os
import shutil
import stat

import msgspec

from pool_daemons.starter.leftovers import Leftovers
from pool_daemons.wire.files import STDERR, STDOUT, Source

JOB_AD, MACHINE_AD = b".job.ad", b".machine.ad"
OURS = {JOB_AD, MACHINE_AD, STDOUT, STDERR, b".qsub"}
IMAGE, LEDGER, SOCKET, ARRIVING = b"image", b"ledger", b"socket", b"arriving"  # beside a standard job's directory
TAIL_BYTES = 400

Marks = dict[bytes, tuple[int, int, int]]  # size, modification time and inode of each name at the top
Snapshot = tuple[int, Marks]  # with when it was taken, by the file system's clock


class ScratchDirectory:
    def __init__(self, name: str) -> None:
        self.path = name.encode()

    def beside(self, stream: bytes) -> bytes:
        return self.path + b"." + stream

    def locate(self, name: bytes) -> bytes:
        return self.beside(name) if name in (STDOUT, STDERR) else os.path.join(self.path, name)

    def create(self, job_ad: bytes, machine_ad: bytes) -> None:
        os.mkdir(self.path, 0o700)
        for name, text in ((JOB_AD, job_ad), (MACHINE_AD, machine_ad)):
            handle = os.open(self.path + b"/" + name, os.O_WRONLY | os.O_CREAT, 0o644)
            try:
                os.write(handle, text)
            finally:
                os.close(handle)

    def link_streams(self) -> None:
        """Each stream has a name inside as well, where an earlier run's may already have arrived."""
        for stream in (STDOUT, STDERR):
            inside = os.path.join(self.path, stream)
            os.close(os.open(inside, os.O_WRONLY | os.O_CREAT, 0o666))
            os.link(inside, self.beside(stream))

    def snapshot(self, leave_out: set[bytes]) -> bytes:
        marks = {name: mark for name, mark in self._top().items() if name not in leave_out}
        return msgspec.msgpack.encode((os.stat(self.path).st_ctime_ns, marks))

    def changed_files(self, inputs: bytes) -> list[Source]:
        before = read_snapshot(inputs)[1]
        paths = {name: self.locate(name) for name, mark in sorted(self._top().items()) if before.get(name) != mark}
        return [Source(path, name) for name, path in paths.items() if os.path.isfile(path)]

    def located(self, source: Source) -> list[Source]:
        """The whole directory, listed as `.`, leaves our own files out."""
        if os.path.normpath(source.path) == b".":
            return [Source(self.locate(name), name, optional=True) for name in sorted(self._top())]
        return [Source(self.locate(source.path), source.name, optional=source.optional)]

    def left_behind(self, inputs: bytes, outputs: list[bytes] | None) -> list[str]:
        began, marks = read_snapshot(inputs)
        return Leftovers(self.path, outputs, marks, began).names(ignored=OURS)

    def unlock(self) -> None:
        """The job may have taken away our own permissions."""
        with contextlib.suppress(OSError):
            os.chmod(self.path, 0o700)

    def _top(self) -> Marks:
        marks = {}
        with contextlib.suppress(OSError):
            for entry in os.scandir(self.path):
                if entry.name not in OURS:
                    status = entry.stat(follow_symlinks=False)
                    marks[entry.name] = (status.st_size, status.st_mtime_ns, status.st_ino)
        return marks

    def disk_kb(self) -> int:
        size = 0
        for stream in (STDOUT, STDERR):
            with contextlib.suppress(OSError):
                size += room_taken(os.stat(self.beside(stream)))
        pending = [self.path]
        while pending:
            with contextlib.suppress(OSError), os.scandir(pending.pop()) as entries:
                for entry in entries:
                    if entry.is_dir(follow_symlinks=False):
                        pending.append(entry.path)
                    elif entry.name not in OURS:
                        size += room_taken(entry.stat(follow_symlinks=False))
        return -(-size // 1024)

    def remove_if_unused(self) -> bool:
        """The quick way, for the many jobs that leave nothing there."""
        try:
            os.unlink(self.path + b"/" + JOB_AD)
            os.unlink(self.path + b"/" + MACHINE_AD)
            os.rmdir(self.path)
        except OSError:
            return False
        return True

    def remove(self) -> None:
        parts = [IMAGE + b".tmp", IMAGE, SOCKET, ARRIVING, LEDGER] if self.is_standard() else []
        for path in (self.path, *map(self.beside, (STDOUT, STDERR, *parts))):
            remove_path(path)

    def is_standard(self) -> bool:
        return os.path.exists(self.beside(LEDGER))


def read_snapshot(inputs: bytes) -> Snapshot:
    return msgspec.msgpack.decode(inputs, type=Snapshot) if inputs else (0, {})


def room_taken(status: os.stat_result) -> int:
    return min(status.st_size, status.st_blocks * 512)  # holes take none


def remove_path(path: bytes) -> None:
    try:
        os.unlink(path)
    except FileNotFoundError:
        pass
    except OSError:
        try:
            shutil.rmtree(path)
        except (OSError, RecursionError):  # the job locked a directory, or nested them very deep
            import subprocess

            subprocess.run([b"chmod", b"-R", b"u+rwX", b"--", path], check=False)
            subprocess.run([b"rm", b"-rf", b"--", path], check=False)


def read_part(path: bytes, offset: int, limit: int) -> tuple[bytes, int]:
    """Some bytes and where they start. A negative offset counts from the end."""
    handle = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        status = os.fstat(handle)
        start = max(0, status.st_size + offset) if offset < 0 else offset
        return os.pread(handle, limit, start) if stat.S_ISREG(status.st_mode) else b"", start
    finally:
        os.close(handle)


def tail(path: bytes) -> str:
    try:
        return read_part(path, -TAIL_BYTES, TAIL_BYTES)[0].decode(errors="replace").strip()
    except OSError:
        return ""


def sync(path: bytes) -> None:
    with contextlib.suppress(OSError):  # the job may have removed its own output
        handle = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)
