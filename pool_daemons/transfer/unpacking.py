"""The receiving side: reading records, and putting inputs down."""

import contextlib
import errno
import os
from collections.abc import Callable, Iterable, Iterator
from typing import Protocol

from pool_daemons.transfer.records import (
    APPENDED,
    DIRECTORY,
    END,
    FILE,
    HEADER,
    ORIGINAL,
    PROBLEM,
    REMOVED,
    SAVED,
    TransferError,
    check_name,
    failed,
    shown,
)
from pool_daemons.wire.files import CHUNK_BYTES, Trouble

Pieces = Iterator[memoryview]
Notes = Callable[[bytes, bytes, int, int], None]  # a standard job's: kind, name, size and time
ZEROS = bytes(CHUNK_BYTES)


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


def unpack(
    chunks: Iterable[bytes], destination: Destination, take_note: Notes = lambda *_: None
) -> tuple[int, Trouble | None]:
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
        elif kind in (REMOVED, ORIGINAL, APPENDED):
            check_name(name)
            take_note(kind, name, size, modified)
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


def write_with_holes(handle: int, contents: Pieces) -> None:
    """To a new file. Runs of zeros are skipped, so that a sparse file does not fill the disk."""
    has_holes = False
    for piece in contents:
        if ZEROS.startswith(piece):
            os.lseek(handle, len(piece), os.SEEK_CUR)
            has_holes = True
        else:
            write_all(handle, iter([piece]))
    if has_holes:
        os.ftruncate(handle, os.lseek(handle, 0, os.SEEK_CUR))


def has_contents(path: bytes, contents: Pieces) -> bool:
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return all(file.read(len(piece)) == piece.tobytes() for piece in contents) and not file.read(1)


def create(path: bytes, flags: int, mode: int) -> int:
    try:
        return os.open(path, os.O_WRONLY | os.O_CREAT | flags, mode)
    except FileNotFoundError:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        return os.open(path, os.O_WRONLY | os.O_CREAT | flags, mode)


class Scratch:
    """Inputs go straight into a new directory. They keep their times, so that any later write shows."""

    def __init__(self, directory: bytes, exact_modes: bool = False) -> None:
        self.directory = directory
        self.exact_modes = exact_modes  # whatever our umask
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
            handle = create(path, os.O_EXCL, mode | 0o400)
            try:
                write_with_holes(handle, contents)
                os.utime(handle, ns=(modified, modified))
                if self.exact_modes:
                    os.fchmod(handle, mode)
            finally:
                os.close(handle)
        except FileExistsError:
            if has_contents(path, contents):  # one file reached by two routes, such as the program and ./
                return
            cause = f"two inputs would both be named {shown(name)}; rename one, or set preserve_relative_paths"
            raise TransferError(cause, errno.EEXIST) from None
        except OSError as error:
            raise failed("write", name, error) from None

    def drop_last_file(self) -> None:
        """The job will not run, and the whole directory goes."""

    def expect_saved_files(self) -> None:
        self.saved = set()
