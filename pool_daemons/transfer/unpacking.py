"""The receiving side: reading records, and the two ways of putting files down."""

import contextlib
import errno
import os
import stat
from collections.abc import Iterable, Iterator
from typing import Protocol

from pool_daemons.transfer.records import (
    DIRECTORY,
    END,
    FILE,
    HEADER,
    PROBLEM,
    SAVED,
    TransferError,
    check_name,
    failed,
    shown,
    sync_directory,
)
from pool_daemons.wire.files import Placement, Trouble

Pieces = Iterator[memoryview]


class Destination(Protocol):
    def add_directory(self, name: bytes, mode: int) -> None: ...

    def add_file(self, name: bytes, mode: int, modified: int, contents: Pieces) -> None: ...

    def drop_last_file(self) -> None: ...

    def expect_saved_files(self) -> None: ...


class Reader:
    def __init__(self, chunks: Iterable[bytes]) -> None:
        self.chunks = iter(chunks)
        self.rest = memoryview(b"")

    def pieces(self, size: int) -> Pieces:
        while size:
            if not self.rest:
                chunk = next(self.chunks, None)
                if chunk is None:
                    raise TransferError("the transfer was cut short")
                self.rest = memoryview(chunk)
            piece, self.rest = self.rest[:size], self.rest[size:]
            size -= len(piece)
            yield piece

    def read(self, size: int) -> bytes:
        return b"".join(self.pieces(size))


def unpack(chunks: Iterable[bytes], destination: Destination) -> tuple[int, Trouble | None]:
    """Returns the bytes in all files, and the sender's first problem. Raises TransferError for one of its own."""
    reader = Reader(chunks)
    total, problem = 0, None
    while True:
        kind, mode, name_length, size, modified = HEADER.unpack(reader.read(HEADER.size))
        name = reader.read(name_length)
        if kind == END:
            return total, problem
        if kind == PROBLEM and not name:
            destination.drop_last_file()
        elif kind == PROBLEM:
            problem = problem or Trouble(shown(name), mode)
        elif kind == SAVED:
            destination.expect_saved_files()
        elif kind == DIRECTORY:
            check_name(name)
            destination.add_directory(name, mode & 0o777 | 0o700)
        elif kind == FILE:
            check_name(name)
            destination.add_file(name, mode & 0o777, modified, reader.pieces(size))
            total += size
        else:
            raise TransferError("the file stream is damaged")


def write_all(handle: int, contents: Pieces) -> None:
    for piece in contents:
        while piece:
            piece = piece[os.write(handle, piece) :]


def create(path: bytes, flags: int, mode: int) -> int:
    try:
        return os.open(path, os.O_WRONLY | os.O_CREAT | flags, mode)
    except FileNotFoundError:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        return os.open(path, os.O_WRONLY | os.O_CREAT | flags, mode)


class Scratch:
    """Inputs go straight into a new directory. They keep their times, so that any later write shows."""

    def __init__(self, directory: bytes) -> None:
        self.directory = directory
        self.saved: set[bytes] | None = None

    def add_directory(self, name: bytes, mode: int) -> None:
        try:
            os.makedirs(os.path.join(self.directory, name), mode, exist_ok=True)
        except OSError as error:
            raise failed("create", name, error) from None

    def add_file(self, name: bytes, mode: int, modified: int, contents: Pieces) -> None:
        path = os.path.join(self.directory, name)
        try:
            if self.saved is not None:
                self.saved.add(name)
                with contextlib.suppress(FileNotFoundError):
                    os.unlink(path)
            handle = create(path, os.O_EXCL, mode | 0o600)
            try:
                write_all(handle, contents)
                os.utime(handle, ns=(modified, modified))
            finally:
                os.close(handle)
        except FileExistsError:
            cause = f"two inputs would both be named {shown(name)}; rename one, or set preserve_relative_paths"
            raise TransferError(cause, errno.EEXIST) from None
        except OSError as error:
            raise failed("write", name, error) from None

    def drop_last_file(self) -> None:
        """The job will not run, and the whole directory goes."""

    def expect_saved_files(self) -> None:
        self.saved = set()


class Staging:
    """Outputs wait beside their destinations under temporary names, until all have arrived and are on disk."""

    def __init__(self, placement: Placement, label: str) -> None:
        self.placement = placement
        self.label = label
        self.staged: list[tuple[bytes, bytes]] = []
        self.touched: set[bytes] = set()
        self.last_was_staged = False

    def path_for(self, name: bytes) -> bytes:
        head, below = name, b""
        while head and head not in self.placement.remaps:
            head, last = os.path.split(head)
            below = os.path.join(last, below) if below else last
        path = os.path.join(self.placement.directory, self.placement.remaps[head] if head else b"", below)
        return path.rstrip(b"/") or b"/"

    def add_directory(self, name: bytes, mode: int) -> None:
        path = self.path_for(name)
        try:
            os.makedirs(path, mode, exist_ok=True)
        except OSError as error:
            raise failed("create", path, error) from None
        self.touched.add(os.path.dirname(path))

    def add_file(self, name: bytes, mode: int, modified: int, contents: Pieces) -> None:
        path = self.path_for(name)
        self.last_was_staged = False
        try:
            if os.path.isdir(path) and name in self.placement.remaps:
                path = os.path.join(path, os.path.basename(name))
            if os.path.islink(path):
                path = os.path.realpath(path)
            existing = os.stat(path).st_mode if os.path.exists(path) else None
            if name in self.placement.in_place or not (existing is None or stat.S_ISREG(existing)):
                self._write(create(path, os.O_TRUNC, mode), contents)
                return
            if existing is not None:
                if not os.access(path, os.W_OK):
                    raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
                mode &= existing | 0o700  # replacing a private file must not publish it
            draft = os.path.join(os.path.dirname(path), f".condor-{self.label}-{len(self.staged)}".encode())
            with contextlib.suppress(FileNotFoundError):
                os.unlink(draft)
            self.staged.append((draft, path))
            self.last_was_staged = True
            self._write(create(draft, os.O_EXCL, mode | 0o600), contents)
        except OSError as error:
            raise failed("write", path, error) from None

    def _write(self, handle: int, contents: Pieces) -> None:
        try:
            write_all(handle, contents)
            if stat.S_ISREG(os.fstat(handle).st_mode):
                os.fsync(handle)
        finally:
            os.close(handle)

    def drop_last_file(self) -> None:
        if self.last_was_staged:
            self.last_was_staged = False
            os.unlink(self.staged.pop()[0])

    def expect_saved_files(self) -> None:
        """Only inputs have any."""

    def commit(self) -> None:
        try:
            for draft, path in self.staged:
                os.rename(draft, path)
                self.touched.add(os.path.dirname(path))
            self.staged = []
            for path in self.touched:
                with contextlib.suppress(PermissionError):  # a drop box can be written but not opened
                    sync_directory(path)
        except OSError as error:
            raise failed("write", path, error) from None

    def discard(self) -> None:
        for draft, _ in self.staged:
            with contextlib.suppress(OSError):
                os.unlink(draft)
