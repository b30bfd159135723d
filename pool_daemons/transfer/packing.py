"""The sending side. Links are followed, as the job's own account would follow them."""

import errno
import os
import stat
from collections.abc import Iterable, Iterator

from pool_daemons.transfer.records import (
    APPENDED,
    DIRECTORY,
    END,
    FILE,
    MAX_DEPTH,
    MAX_NAME_BYTES,
    ORIGINAL,
    PROBLEM,
    REMOVED,
    SAVED,
    TransferError,
    failed,
    record,
    shown,
)
from pool_daemons.wire.files import CHUNK_BYTES, Source

Identity = tuple[int, int]


def pack(sources: list[Source], saved: bytes = b"", hide: bytes = b"") -> Iterator[bytes]:
    """The whole stream, in chunks. Messages leave the prefix `hide` off the paths that they name."""

    def pieces() -> Iterator[bytes]:
        for source in sources:
            yield from _entry(source, (), hide)
        if saved:
            yield record(SAVED)
            yield from _entry(Source(saved, b""), (), hide)
        yield record(END)

    return _gathered(pieces())


def pack_refusal(error: TransferError) -> list[bytes]:
    return [_problem(error) + record(END)]


def _gathered(pieces: Iterable[bytes]) -> Iterator[bytes]:
    waiting: list[bytes] = []
    size = 0
    for piece in pieces:
        if waiting and size + len(piece) > CHUNK_BYTES:
            yield b"".join(waiting)
            waiting, size = [], 0
        waiting.append(piece)
        size += len(piece)
    yield b"".join(waiting)


def _entry(source: Source, above: tuple[Identity, ...], hide: bytes) -> Iterator[bytes]:
    label = source.path.removeprefix(hide)
    try:
        if len(source.name) > MAX_NAME_BYTES:
            raise OSError(errno.ENAMETOOLONG, os.strerror(errno.ENAMETOOLONG))
        if source.removed:
            yield record(REMOVED, source.name)
            return
        if was := source.original:
            yield record(APPENDED if was.appended else ORIGINAL, source.name, 0, was.size, was.modified)
        status = os.stat(source.path)
        if source.empty and (stat.S_ISDIR(status.st_mode) or stat.S_ISREG(status.st_mode)):
            yield record(DIRECTORY if stat.S_ISDIR(status.st_mode) else FILE, source.name, stat.S_IMODE(status.st_mode))
        elif stat.S_ISDIR(status.st_mode) and not source.executable:
            yield from _directory(source, status, above, hide)
        elif stat.S_ISREG(status.st_mode):
            yield from _file(source, label)
        elif not above and not source.optional:  # sockets and pipes inside a directory hold no data
            raise TransferError(f"{shown(label)} is not an ordinary file", errno.EINVAL)
    except OSError as error:
        if not (error.errno == errno.ENOENT and (above or source.optional)):  # such as a link that leads nowhere
            yield _problem(failed("read", label, error))
    except TransferError as error:
        yield _problem(error)


def _directory(source: Source, status: os.stat_result, above: tuple[Identity, ...], hide: bytes) -> Iterator[bytes]:
    identity = (status.st_dev, status.st_ino)
    if identity in above or len(above) >= MAX_DEPTH:
        why = "links to a directory that contains it" if identity in above else f"is over {MAX_DEPTH} levels deep"
        raise TransferError(f"{shown(source.path.removeprefix(hide))} {why}", errno.ELOOP)
    children = sorted(os.listdir(source.path))
    if source.name:
        yield record(DIRECTORY, source.name, stat.S_IMODE(status.st_mode))
    for child in children:
        inner = Source(os.path.join(source.path, child), os.path.join(source.name, child))
        yield from _entry(inner, (*above, identity), hide)


def _file(source: Source, label: bytes) -> Iterator[bytes]:
    handle = os.open(source.path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        status = os.fstat(handle)
        mode = stat.S_IMODE(status.st_mode) | (0o755 if source.executable else 0)
        left = status.st_size
        yield record(FILE, source.name, mode, left, status.st_mtime_ns)
        try:
            while left and (data := os.read(handle, min(left, CHUNK_BYTES))):
                left -= len(data)
                yield data
            if left:
                raise TransferError(f"{shown(label)} shrank while it was being sent", errno.EIO)
        except (OSError, TransferError):
            while left:  # keep the promised length; the problem that follows spoils the file
                filler = bytes(min(left, CHUNK_BYTES))
                left -= len(filler)
                yield filler
            yield record(PROBLEM, b"", errno.EIO)
            raise
    finally:
        os.close(handle)


def _problem(error: TransferError) -> bytes:
    return record(PROBLEM, error.trouble.cause.encode()[:MAX_NAME_BYTES], error.trouble.errno)
