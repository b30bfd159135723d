"""Putting a standard job's outputs in place. It worked on copies, so the originals may have changed meanwhile."""

import contextlib
import mmap
import os
import stat
import threading
from collections.abc import Iterator

from pool_daemons.disk import sync_path
from pool_daemons.transfer.records import APPENDED, REMOVED, failed, shown
from pool_daemons.transfer.staging import Staging, tidy, write_draft
from pool_daemons.wire.files import CHUNK_BYTES, Original, Placement

one_at_a_time = threading.Lock()  # jobs that end together may have appended to the same file


class Merging(Staging):
    def __init__(self, placement: Placement, label: str) -> None:
        super().__init__(placement, label)
        self.removed: list[bytes] = []
        self.originals: dict[bytes, Original] = {}

    def take_note(self, kind: bytes, name: bytes, size: int, modified: int) -> None:
        path = self._below(self.placement.directory, name.split(b"/"))
        if kind == REMOVED:
            self.removed.append(path)
        else:
            self.originals[tidy(path)] = Original(size, modified, kind == APPENDED)

    def commit(self) -> None:
        with one_at_a_time if self.originals else contextlib.nullcontext():
            for path, original in self.originals.items():
                try:
                    self._reconcile(path, original)
                except OSError as error:
                    raise failed("write", path, error) from None
            written = self.taken | self.staged.keys()
            super().commit()
        # Last, and only if all went well: a file that was renamed has no other copy.
        self._remove([path for path in self.removed if tidy(path) not in written and not self.trouble])

    def _reconcile(self, path: bytes, original: Original) -> None:
        if path not in self.staged or not os.path.isfile(path):
            return
        status, draft, size = os.stat(path), self.staged[path], original.size
        if (status.st_size, status.st_mtime_ns) == (size, original.modified):
            return
        with mapped(path) as theirs, mapped(draft) as ours:
            if not ((size or original.appended) and have_same_start(theirs, ours, size)):
                if len(theirs) != len(ours) or not have_same_start(theirs, ours, len(ours)):
                    self.staged[self._aside(path)] = self.staged.pop(path)
                return
            is_there = self.placement.again and theirs.find(memoryview(ours)[size:], size) >= 0
            parts = [memoryview(theirs), memoryview(ours)[len(ours) if is_there else size :]]
            try:
                write_draft(draft, stat.S_IMODE(status.st_mode), iter(parts))
            finally:
                for part in parts:
                    part.release()

    def _remove(self, paths: list[bytes]) -> None:
        for path in filter(os.path.lexists, paths):
            try:
                (os.rmdir if stat.S_ISDIR(os.lstat(path).st_mode) else os.unlink)(path)
            except OSError as error:
                self.remarks.append(f"The job removed {shown(path)}, which cannot be done here: {error.strerror}")
        for directory in {os.path.dirname(path) for path in paths}:
            with contextlib.suppress(OSError):  # it may have gone too
                sync_path(directory)


@contextlib.contextmanager
def mapped(path: bytes) -> Iterator[mmap.mmap | bytes]:
    with open(path, "rb") as file:
        if not os.fstat(file.fileno()).st_size:
            yield b""
        else:
            with mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as contents:
                yield contents


def have_same_start(one: mmap.mmap | bytes, other: mmap.mmap | bytes, size: int) -> bool:
    spans = (slice(at, min(at + CHUNK_BYTES, size)) for at in range(0, size, CHUNK_BYTES))
    return min(len(one), len(other)) >= size and all(one[span] == other[span] for span in spans)
