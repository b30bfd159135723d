"""A checkpoint set: a stream of file records, behind a format number, in frames that each carry a checksum."""

import contextlib
import errno
import os
import struct
import zlib
from collections.abc import Callable, Iterable, Iterator

from pool_daemons.disk import sync_path
from pool_daemons.transfer.records import TransferError, failed
from pool_daemons.transfer.unpacking import Pieces, Reader, unpack
from pool_daemons.wire.files import CHUNK_BYTES

FORMAT = 1
START, UNREADABLE = b"pool checkpoint\n", b"cannot be read:\n"  # the second is followed by an errno
HEADER = struct.Struct("!16sI")
FRAME = struct.Struct("!II")  # its length, and the CRC-32 of the contents of all frames so far
DAMAGED = errno.EBADMSG


def sealed(records: Iterable[bytes]) -> Iterator[bytes]:
    yield HEADER.pack(START, FORMAT)
    checksum = 0
    for chunk in records:
        checksum = zlib.crc32(chunk, checksum)
        yield FRAME.pack(len(chunk), checksum) + chunk


def unsealed(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Gives nothing that has not been checked. An empty chunk ends the input."""

    def until_empty() -> Iterator[bytes]:
        yield from iter(iter(chunks).__next__, b"")
        raise TransferError("its checkpoint is missing or cut short", DAMAGED)

    reader = Reader(until_empty())
    start, number = HEADER.unpack(reader.read(HEADER.size))
    if start == UNREADABLE:
        raise TransferError(f"its checkpoint cannot be read: {os.strerror(number % 256)}", errno.EACCES)
    if start != START or not number:
        raise TransferError("its checkpoint is damaged", DAMAGED)
    if number > FORMAT:
        cause = f"its checkpoint has format {number}, and this host reads format {FORMAT}. Upgrade the host"
        raise TransferError(cause, errno.EPROTONOSUPPORT)
    checksum = 0
    while True:
        length, stated = FRAME.unpack(reader.read(FRAME.size))
        frame = reader.read(min(length, 2 * CHUNK_BYTES))
        if (checksum := zlib.crc32(frame, checksum)) != stated or len(frame) != length:
            raise TransferError("its checkpoint is damaged: a checksum is wrong", DAMAGED)
        yield frame


class Nowhere:
    """A destination for reading a set through, only to see that it is whole."""

    def add_file(self, name: bytes, mode: int, modified: int, contents: Pieces) -> None:
        for _ in contents:
            pass

    def _ignore(self, *_: object, **__: object) -> None:
        pass

    add_directory = drop_last_file = expect_saved_files = _ignore


def store(chunks: Iterable[bytes], path: bytes, check_wanted: Callable[[], None] = lambda: None) -> int:
    """Returns its size. The path holds the whole set, on disk, or is left as it was."""
    draft = b"%s.%s.part" % (path, os.urandom(4).hex().encode())  # a cancelled attempt may still be writing
    try:
        handle = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        try:
            with open(handle, "wb") as file:
                if trouble := unpack(unsealed(_copied(chunks, file.write)), Nowhere())[1]:
                    raise TransferError(trouble.cause, trouble.errno)
                file.flush()
                os.fsync(handle)
                size = file.tell()
            check_wanted()
            os.rename(draft, path)
        finally:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(draft)
        sync_path(os.path.dirname(path))
    except OSError as error:
        raise failed("write", path, error) from None
    return size


def _copied(chunks: Iterable[bytes], write: Callable[[bytes], object]) -> Iterator[bytes]:
    for chunk in chunks:
        write(chunk)
        yield chunk


def load(path: bytes) -> Iterator[bytes]:
    """The host that will resume the job does the checking."""
    try:
        with open(path, "rb", buffering=0) as file:
            yield from iter(lambda: file.read(CHUNK_BYTES), b"")
    except FileNotFoundError:
        pass
    except OSError as error:
        yield HEADER.pack(UNREADABLE, error.errno or 0)
    yield b""
