"""Appending to user logs. An event is written at once, and reported safe when it has been synced."""

import errno
import os
import stat
import time
from collections.abc import Iterator

from pool_daemons.shortages import SHORTAGES
from pool_daemons.transfer.records import shown
from pool_daemons.wire.files import AppendEvents, EventsSafe, Trouble

SYNC_SECONDS = 0.2
RETRY_SECONDS = 2.0
MOST_OPEN_LOGS = 200
BLOCK_BYTES = 65536
SEPARATOR = b"\n...\n"
# The log may well be writable later. With any other error it will not, and its events are given up.
PASSING_ERRORS = {*SHORTAGES, errno.EIO, errno.ESTALE, errno.EROFS}
PASSING_ERRORS |= {errno.ENOTCONN, errno.ECONNABORTED, errno.ETIMEDOUT, errno.EHOSTDOWN}  # its file server is away


class UserLogs:
    def __init__(self) -> None:
        self.waiting: dict[bytes, list[bytes]] = {}
        self.doubtful: set[bytes] = set()  # logs that may already hold some of what is waiting
        self.stuck: dict[bytes, list[bytes]] = {}
        self.unsynced: dict[bytes, int] = {}  # open descriptors
        self.owed: dict[int, set[bytes]] = {}
        self.abandoned: dict[bytes, Trouble] = {}
        self.complaint = ""  # about the last log that got stuck
        self.in_hand = b""
        self.sync_at = self.retry_at = float("inf")

    def add(self, request: AppendEvents) -> None:
        for path, text in request.entries.items():
            (self.stuck if path in self.stuck else self.waiting).setdefault(path, []).append(text)
        if request.check:
            self.doubtful.update(request.entries)
        self.owed[request.id] = set(request.entries)
        self.sync_at = min(self.sync_at, time.monotonic() + (0 if request.urgent else SYNC_SECONDS))

    def work(self) -> EventsSafe | None:
        now = time.monotonic()
        if now >= self.retry_at:
            self.waiting |= self.stuck
            self.stuck, self.retry_at, self.sync_at = {}, float("inf"), now
        waiting, self.waiting = self.waiting, {}
        for path, texts in waiting.items():
            self._write(path, b"".join(texts))
        if now < self.sync_at:
            return None
        self._sync()
        self.sync_at = float("inf")
        safe = [number for number, paths in self.owed.items() if paths.isdisjoint(self.stuck)]
        for number in safe:
            del self.owed[number]
        abandoned, self.abandoned = self.abandoned, {}
        return EventsSafe(safe, abandoned) if safe or abandoned else None

    def seconds_to_wait(self) -> float | None:
        due = min(self.sync_at, self.retry_at)
        return None if due == float("inf") else max(0.0, due - time.monotonic())

    def _write(self, path: bytes, text: bytes) -> None:
        self.in_hand = path
        try:
            if path in self.doubtful:
                drop_trailing_zeros(path)
                text = missing_from(path, text)
                self.doubtful.discard(path)
            if len(self.unsynced) >= MOST_OPEN_LOGS:
                self._sync()
            # Opened anew each time: users delete a log and submit again at once.
            handle = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_NONBLOCK, 0o664)
            if path in self.unsynced:
                os.close(self.unsynced[path])
            self.unsynced[path] = handle
            while text:
                text = text[os.write(handle, text) :]
        except OSError as error:
            if error.errno in PASSING_ERRORS:
                self.stuck[path] = [text]
                self.complaint = f"the log {shown(path)} cannot be written: {error.strerror}"
                self.retry_at = min(self.retry_at, time.monotonic() + RETRY_SECONDS)
            else:
                self.abandoned[path] = Trouble(error.strerror or "", error.errno or 0)

    def _sync(self) -> None:
        for path, handle in self.unsynced.items():
            self.in_hand = path
            try:
                if stat.S_ISREG(os.fstat(handle).st_mode):
                    os.fdatasync(handle)
            except OSError as error:
                self.abandoned[path] = Trouble(error.strerror or "", error.errno or 0)
            finally:
                os.close(handle)
        self.unsynced.clear()
        self.in_hand = b""


def drop_trailing_zeros(path: bytes) -> None:
    """After a power cut a file may have its new length without its new contents. Those events are still pending."""
    if not os.path.isfile(path):
        return
    with open(path, "rb") as log:
        size = end = log.seek(0, os.SEEK_END)
        while end:
            start = log.seek(max(0, end - BLOCK_BYTES))
            end = start + len(log.read(end - start).rstrip(b"\0"))
            if end > start:
                break
    if end < size:
        os.truncate(path, end)


def missing_from(path: bytes, text: bytes) -> bytes:
    """What must still be appended for the log to hold each event of `text`, the rest of a torn one included."""
    wanted = dict.fromkeys(event + SEPARATOR for event in text.split(SEPARATOR)[:-1])
    last = SEPARATOR
    for last in events_in(path):
        wanted.pop(last, None)
    rest = b"".join(wanted)
    if last.endswith(SEPARATOR):
        return rest
    return rest.removeprefix(last) if rest.startswith(last) else SEPARATOR + rest


def events_in(path: bytes) -> Iterator[bytes]:
    if not os.path.isfile(path):
        return
    with open(path, "rb") as log:
        lines: list[bytes] = []
        for line in log:
            lines.append(line)
            if line == SEPARATOR[1:]:
                yield b"".join(lines)
                lines = []
        if lines:
            yield b"".join(lines)
