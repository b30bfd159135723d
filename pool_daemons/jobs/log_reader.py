"""Following a user log in HTCondor's format as it grows."""

from __future__ import annotations

import os
import select
import stat
import time

from pool_daemons.errors import PoolError, SourceError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

SUBMIT, EXECUTE, EVICTED, TERMINATED, ABORTED, HELD, RELEASED = 0, 1, 4, 5, 9, 12, 13
RECONNECT_FAILED, CLUSTER_SUBMIT, CLUSTER_REMOVE = 24, 35, 36

END_OF_EVENT = "..."
MAX_EVENT_BYTES = 1 << 20
# Another host's writes to a network file system raise no inotify event.
POLL_SECONDS = 1.0
IN_MODIFY = 2


class Event:
    __slots__ = ("cluster", "code", "lines", "proc")

    def __init__(self, lines: list[str]) -> None:
        """Raises ValueError unless the first line starts as `005 (012.000.000)` does."""
        self.lines = lines
        self.code, self.cluster, self.proc = read_header(lines[0])


def read_header(line: str) -> tuple[int, int, int]:
    code, _, rest = line.partition(" (")
    cluster, proc, _ = rest.partition(")")[0].split(".")
    return int(code), int(cluster), int(proc)


class LogReader:
    def __init__(self, path: str) -> None:
        self.path = path
        self._open()

    def _open(self) -> None:
        try:
            if not stat.S_ISREG(os.stat(self.path).st_mode):
                raise PoolError(f"{self.path} is not a regular file", "Name the file that the job's `log` names.")
            self.file = open(self.path, "rb")  # noqa: SIM115
        except OSError as error:
            raise PoolError(f"Couldn't open {self.path}: {error.strerror}") from None
        self.line_number = 0
        self.partial = b""
        self.lines: list[str] = []
        self.event_bytes = 0

    def close(self) -> None:
        self.file.close()

    def events(self) -> Iterator[Event]:
        """The events completed since the last call. A log that was replaced or emptied is read from its start."""
        yield from self._read()
        if self._was_replaced():
            self.close()
            self._open()
            yield from self._read()

    def _was_replaced(self) -> bool:
        try:
            now = os.stat(self.path)
        except FileNotFoundError:
            return False
        return not os.path.samestat(now, os.fstat(self.file.fileno())) or now.st_size < self.file.tell()

    def _read(self) -> Iterator[Event]:
        while data := self.file.readline(MAX_EVENT_BYTES):
            self.partial += data
            self.event_bytes += len(data)
            if self.event_bytes > MAX_EVENT_BYTES:
                raise self._not_a_log(f"an event is longer than {MAX_EVENT_BYTES:,} bytes")
            whole_line = data.endswith(b"\n") or self.partial == END_OF_EVENT.encode()
            if whole_line and (event := self._take_line()):
                yield event

    def _take_line(self) -> Event | None:
        line = self.partial.decode("utf-8" if self.line_number else "utf-8-sig", "surrogateescape").rstrip("\r\n")
        self.partial = b""
        self.line_number += 1
        if line.rstrip() == END_OF_EVENT or not (self.lines or line.strip()):
            lines, self.lines, self.event_bytes = self.lines, [], 0
            return Event(lines) if lines else None
        if not self.lines:
            try:
                read_header(line)
            except ValueError:
                raise self._not_a_log(f"{line[:40]!r} does not start an event") from None
        self.lines.append(line)
        return None

    def _not_a_log(self, cause: str) -> SourceError:
        return SourceError(self.path, self.line_number, cause, "Name the file that the job's `log` names.")


class Watch:
    """Sleeps until one of some files is written to."""

    def __init__(self, paths: Iterable[str]) -> None:
        import ctypes  # the standard library has no other way to reach inotify

        libc = ctypes.CDLL(None)
        self.handle: int = libc.inotify_init1(os.O_CLOEXEC)  # -1 past the user's limit; the poll then does the work
        for path in paths:
            libc.inotify_add_watch(self.handle, os.fsencode(path), IN_MODIFY)

    def wait(self, seconds: float = POLL_SECONDS) -> None:
        seconds = max(min(seconds, POLL_SECONDS), 0)
        if self.handle < 0:
            time.sleep(seconds)
        elif select.select([self.handle], [], [], seconds)[0]:
            os.read(self.handle, 1 << 16)
