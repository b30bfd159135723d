"""Reads and writes a directory with only its owner's rights, so that no link in it can mislead root."""

import contextlib
import os
import shutil
import sqlite3
import stat
import tarfile
import tempfile
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path
from typing import IO

Owner = tuple[int, int]


def owner_of(path: Path) -> Owner:
    status = path.lstat()
    return status.st_uid, status.st_gid


@contextlib.contextmanager
def acting_as(owner: Owner) -> Iterator[None]:
    """The real uid stays root's, so the owner can neither signal nor trace this process."""
    if owner[0] == os.geteuid():
        yield
        return
    uid, gid, groups = os.geteuid(), os.getegid(), os.getgroups()
    os.setgroups([])
    os.setegid(owner[1])
    os.seteuid(owner[0])
    try:
        yield
    finally:
        os.seteuid(uid)
        os.setegid(gid)
        os.setgroups(groups)


def snapshot(owner: Owner, database: Path, stream: IO[bytes]) -> None:
    """SQLite's online backup sees one moment of the queue, and does not hold up the schedd."""
    with acting_as(owner), tempfile.TemporaryDirectory() as directory:
        path = Path(directory, database.name)
        with (
            contextlib.closing(sqlite3.connect(f"{database.as_uri()}?mode=ro", uri=True)) as live,
            contextlib.closing(sqlite3.connect(path)) as copy,
        ):
            copy.execute("PRAGMA synchronous = OFF")
            live.backup(copy)
            if copy.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
                raise sqlite3.DatabaseError("the queue is damaged")
        with path.open("rb") as file:
            shutil.copyfileobj(file, stream)


def pack(owner: Owner, directory: Path, stream: IO[bytes], left_out: tuple[str, ...] = ()) -> list[str]:
    """Returns warnings. One user's odd file must not cost everybody the backup."""
    warnings, waiting = [], ["."]
    with acting_as(owner), tarfile.open(fileobj=stream, mode="w|", format=tarfile.GNU_FORMAT) as archive:
        while waiting:
            name = waiting.pop()
            try:
                entries = _add(archive, directory / name, name)
            except Unreadable as error:
                warnings.append(f"{str(directory / name)!a} was left out: {error}")
                continue
            skipped = left_out if name == "." else ()
            waiting += [f"{name}/{entry}" for entry in entries if not any(fnmatch(entry, each) for each in skipped)]
    return warnings


def unpack(owner: Owner, directory: Path, stream: IO[bytes]) -> None:
    with acting_as(owner), tarfile.open(fileobj=stream, mode="r|") as archive:
        archive.extraction_filter = lambda member, _: member  # the kernel holds it to what the owner may do
        archive.extractall(directory, (member for member in archive if member.name != "."))
    stream.read()  # the checksum is tested at the very end


class Unreadable(Exception):
    """A fault of the file that is being packed, unlike one in writing the backup."""


class Padded:
    """Gives as many bytes as the header has promised, even if the file has shrunk since."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file = file

    def read(self, size: int = 0, /) -> bytes:
        return self.file.read(size).ljust(size, b"\0")


def _add(archive: tarfile.TarFile, path: Path, name: str) -> list[str]:
    """Returns a directory's entries. Sockets, pipes and devices are passed over."""
    with contextlib.ExitStack() as opened:
        try:
            mode, file = path.lstat().st_mode, None
            entries = os.listdir(path) if stat.S_ISDIR(mode) else []
            if stat.S_ISREG(mode):  # it may be something else by the time it is open
                file = opened.enter_context(open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb"))
            member = archive.gettarinfo(path, name, file)
        except FileNotFoundError:  # its job has left the queue
            return []
        except OSError as error:
            raise Unreadable(error.strerror) from None
        if member and file and member.isfile():
            archive.addfile(member, Padded(file))
        elif member and (member.isdir() or member.issym() or member.islnk()):
            archive.addfile(member)
    return entries
