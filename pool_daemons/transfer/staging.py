"""Putting outputs in place. They wait beside their destinations under temporary names until all are on disk."""

import contextlib
import errno
import itertools
import os
import stat
from concurrent.futures import ThreadPoolExecutor

from pool_daemons.disk import sync_path
from pool_daemons.transfer.records import failed, shown
from pool_daemons.transfer.unpacking import Pieces, create, has_contents, write_all, write_with_holes
from pool_daemons.wire.files import STDERR, STDOUT, Placement, Trouble

LONGEST_STEM = 200  # leaves room for a suffix within a file name's 255 bytes
FEW_FILES, SYNC_THREADS, SYNC_BATCH = 4, 32, 1024


class Staging:
    """A file that cannot be written does not stop the others; `trouble` names the first."""

    def __init__(self, placement: Placement, label: str) -> None:
        self.placement = placement
        self.label = label.encode()
        self.numbers = itertools.count()
        self.staged: dict[bytes, bytes] = {}  # destination to draft
        self.streams: set[bytes] = set()  # the drafts that hold standard output or error
        self.taken = set(map(tidy, placement.logs))  # destinations that must not be replaced
        self.touched: set[bytes] = set()
        self.unhidden: set[bytes] = set()
        self.last = b""
        self.trouble: Trouble | None = None
        self.remarks: list[str] = []

    def add_directory(self, name: bytes, mode: int) -> None:
        path = self._path_for(name).rstrip(b"/") or b"/"
        try:
            os.makedirs(path, mode, exist_ok=True)
            self.touched.add(os.path.dirname(path))
        except OSError as error:
            self.trouble = self.trouble or failed("create", path, error).trouble

    def add_file(self, name: bytes, mode: int, modified: int, contents: Pieces) -> None:
        path, self.last = self._path_for(name), b""
        try:
            if name in self.placement.remaps and (path.endswith(b"/") or os.path.isdir(path)):
                path = os.path.join(path, os.path.basename(name))
            path = tidy(path)
            if name in self.placement.in_place:
                self._overwrite(path, mode, contents)
            else:
                self._stage(name, self._aside(path) if path in self.taken else path, mode, contents)
        except OSError as error:
            trouble = failed("write", path, error).trouble
            trouble.is_lasting = os.path.exists(path) and not os.path.isfile(path)  # a device gets no more room
            self.trouble = self.trouble or trouble
            for _ in contents:
                pass

    def drop_last_file(self) -> None:
        if self.last:
            os.unlink(self.staged.pop(self.last))
            self.last = b""

    def expect_saved_files(self) -> None:
        """Only inputs have any."""

    def take_note(self, kind: bytes, name: bytes, size: int, modified: int) -> None:
        """Only `Merging` acts on these."""

    def commit(self) -> None:
        path = self.placement.directory
        try:
            sync_all([draft for draft in self.staged.values() if os.path.getsize(draft)])
            for path, draft in self.staged.items():
                os.rename(draft, path)
                self.touched.add(os.path.dirname(path))
            self.staged = {}
            sync_all([path for path in self.touched if os.access(path, os.R_OK)])  # a drop box cannot be opened
        except OSError as error:
            raise failed("write", path, error) from None

    def discard(self) -> None:
        for draft in self.staged.values():
            with contextlib.suppress(OSError):
                os.unlink(draft)

    def _path_for(self, name: bytes) -> bytes:
        head, below = name, list[bytes]()
        while head and head not in self.placement.remaps:
            head, last = os.path.split(head)
            below.insert(0, last)
        return self._below(os.path.join(self.placement.directory, self.placement.remaps[head] if head else b""), below)

    def _below(self, path: bytes, parts: list[bytes]) -> bytes:
        """The other host chose `parts`. People submit from their home directory, which must not let it write ~/.ssh."""
        for part in parts:
            is_guarded = part.startswith(b".") and os.path.realpath(path) == os.path.realpath(os.path.expanduser(b"~"))
            path = os.path.join(path, b"condor" + part if is_guarded else part)
            if is_guarded and part not in self.unhidden:
                self.unhidden.add(part)
                self.remarks.append(f"{shown(part)} is not in transfer_output_files, so is kept as condor{shown(part)}")
        return path

    def _stage(self, name: bytes, path: bytes, mode: int, contents: Pieces) -> None:
        existing = os.stat(path).st_mode if os.path.exists(path) else None
        if existing is not None:
            if not (stat.S_ISREG(existing) and os.access(os.path.dirname(path), os.W_OK)):
                self._overwrite(path, mode, contents)
                return
            # A read-only file gives way only to another, such as the same output of a later run.
            if mode & stat.S_IWUSR and not os.access(path, os.W_OK):
                raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
            mode &= existing | 0o700  # replacing a private file must not publish it
        draft = os.path.join(os.path.dirname(path), b".condor-%s-%d" % (self.label, next(self.numbers)))
        write_draft(draft, mode, contents)
        if earlier := self.staged.pop(path, None):
            self._give_way(earlier, path, draft)
        self.staged[path], self.last = draft, path
        if name in (STDOUT, STDERR):
            self.streams.add(draft)

    def _overwrite(self, path: bytes, mode: int, contents: Pieces) -> None:
        """Not emptied first, so that `tail -f` on a streamed file sees only what is new."""
        handle = create(path, 0, mode)
        try:
            write_all(handle, contents)
            if stat.S_ISREG(os.fstat(handle).st_mode):
                os.ftruncate(handle, os.lseek(handle, 0, os.SEEK_CUR))
                os.fsync(handle)
                self.taken.add(path)
        finally:
            os.close(handle)

    def _give_way(self, earlier: bytes, path: bytes, draft: bytes) -> None:
        with open(draft, "rb") as later:
            is_copy = has_contents(earlier, map(memoryview, iter(lambda: later.read(1 << 16), b"")))
        if is_copy or (earlier in self.streams and not os.path.getsize(earlier)):
            os.unlink(earlier)
        else:
            self.staged[self._aside(path)] = earlier

    def _aside(self, path: bytes) -> bytes:
        directory, name = os.path.split(path)
        suffix = b".%s.%d" % (self.label.rpartition(b"-")[2], len(self.remarks) + 1)
        spare = os.path.join(directory, name[:LONGEST_STEM] + suffix)
        self.remarks.append(f"Two files are named {shown(path)}, so one is kept as {shown(os.path.basename(spare))}")
        return spare


def tidy(path: bytes) -> bytes:
    """One spelling for each file, so that two outputs cannot replace each other unnoticed."""
    if os.path.islink(path) or b"/." in path or b"//" in path:
        return os.path.realpath(path)
    return path


def write_draft(draft: bytes, mode: int, contents: Pieces) -> None:
    with contextlib.suppress(FileNotFoundError):  # left by an attempt that crashed
        os.unlink(draft)
    handle = create(draft, os.O_EXCL, mode | 0o400)
    try:
        try:
            write_with_holes(handle, contents)
        finally:
            os.close(handle)  # where a file server reports that it is full
    except BaseException:
        os.unlink(draft)
        raise


def sync_all(paths: list[bytes]) -> None:
    """Syncs that wait side by side share the file system's commits."""
    if len(paths) <= FEW_FILES:
        for path in paths:
            sync_path(path)
        return
    with ThreadPoolExecutor(SYNC_THREADS) as threads:
        for batch in range(0, len(paths), SYNC_BATCH):
            list(threads.map(sync_path, paths[batch : batch + SYNC_BATCH]))
