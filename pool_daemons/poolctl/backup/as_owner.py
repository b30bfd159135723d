"""Packs and unpacks a directory in a process that has only its owner's rights, so no link in it can mislead root."""

import contextlib
import os
import shutil
import sqlite3
import stat
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path
from typing import IO

CHUNK = 1 << 20
Owner = tuple[int, int]


def owner_of(path: Path) -> Owner:
    status = path.stat()
    return status.st_uid, status.st_gid


def run(owner: Owner, action: str, path: Path, stream: IO[bytes], *arguments: str) -> list[str]:
    """Runs one of ACTIONS, with `stream` for its input or output. Returns its warnings, or raises OSError."""
    is_other, reads = owner[0] != os.geteuid(), action == "unpack"
    with tempfile.TemporaryFile() as errors:
        with (
            contextlib.suppress(BrokenPipeError),  # the child has said why
            subprocess.Popen(
                [sys.executable, "-I", "-m", __name__, action, path, *arguments],
                stdin=subprocess.PIPE if reads else subprocess.DEVNULL,
                stdout=subprocess.DEVNULL if reads else subprocess.PIPE,
                stderr=errors,
                env={} if is_other else None,
                cwd="/",
                user=owner[0] if is_other else None,
                group=owner[1] if is_other else None,
                extra_groups=[] if is_other else None,
                start_new_session=True,  # away from root's terminal
            ) as child,
        ):
            shutil.copyfileobj(child.stdout or stream, child.stdin or stream, CHUNK)
        errors.seek(0)
        said = [ascii(line)[1:-1] for line in errors.read(CHUNK).decode(errors="replace").splitlines()]
    if child.wait():
        raise OSError(f"{path}: {said[-1] if said else 'the process that handled it was killed'}")
    return said


def snapshot(database: Path) -> None:
    """SQLite's online backup sees one moment of the queue, and does not hold up the schedd."""
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, database.name)
        with (
            contextlib.closing(sqlite3.connect(f"{database.as_uri()}?mode=rw", uri=True)) as live,
            contextlib.closing(sqlite3.connect(path)) as copy,
        ):
            live.backup(copy)
            (verdict,) = copy.execute("PRAGMA quick_check(1)").fetchone()
        if verdict != "ok":
            raise sqlite3.DatabaseError("the queue is damaged")
        with path.open("rb") as file:
            shutil.copyfileobj(file, sys.stdout.buffer, CHUNK)


def pack(directory: Path, *left_out: str) -> None:
    with tarfile.open(fileobj=sys.stdout.buffer, mode="w|") as archive:
        for name in sorted(os.listdir(directory)):
            if not any(fnmatch(name, pattern) for pattern in left_out):
                _add_tree(archive, directory, name)


def unpack(directory: Path) -> None:
    with tarfile.open(fileobj=sys.stdin.buffer, mode="r|") as archive:
        archive.extraction_filter = lambda member, _: member  # the kernel holds it to what the owner may do
        archive.extractall(directory)
    while sys.stdin.buffer.read(CHUNK):  # the checksum is tested at the very end
        pass


def _add_tree(archive: tarfile.TarFile, directory: Path, top: str) -> None:
    waiting = [top]
    while waiting:
        name = waiting.pop()
        with _passing_over(directory / name):
            mode = os.lstat(directory / name).st_mode
            if stat.S_ISREG(mode):
                with open(directory / name, "rb") as file:  # sized once it is open, as it may have been replaced
                    member = archive.gettarinfo(arcname=name, fileobj=file)
                    archive.addfile(member, file if member.isfile() else None)
            elif stat.S_ISDIR(mode) or stat.S_ISLNK(mode):
                archive.addfile(archive.gettarinfo(directory / name, name))
            if stat.S_ISDIR(mode):
                waiting += [f"{name}/{entry}" for entry in os.listdir(directory / name)]


@contextlib.contextmanager
def _passing_over(path: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:  # its job has left the queue
        pass
    except PermissionError:  # one user's odd file must not cost everybody the backup
        print(f"{path} was left out, as its owner cannot read it", file=sys.stderr)


ACTIONS = {"snapshot": snapshot, "pack": pack, "unpack": unpack}

if __name__ == "__main__":
    try:
        ACTIONS[sys.argv[1]](Path(sys.argv[2]), *sys.argv[3:])  # type: ignore[operator]
    except (OSError, sqlite3.Error, tarfile.TarError) as error:
        sys.exit(str(error))
