"""`poolctl backup`, while the daemons run or not."""

import os
import sqlite3
import sys
import tarfile
import tempfile
import time
import zipfile
from argparse import Namespace
from pathlib import Path
from typing import IO

import msgspec

from pool_daemons.disk import is_there, sync_path
from pool_daemons.errors import PoolError
from pool_daemons.poolctl.backup import archive, as_owner
from pool_daemons.poolctl.installation import Installation

KNOBS_FOR_ETC = ("POOL_KEY_DIR", "POOL_TOKEN_KEY_DIR", "POOL_GATEWAY_MAP_FILE", "POOL_GATEWAY_BAN_FILE")
NOT_IN_SPOOL_PART = (f"{archive.QUEUE}*", archive.USERS, archive.STAGING, f"{archive.SET_ASIDE}*")


def command(options: Namespace) -> int:
    pool = archive.installation(options.dir)
    for warning in take(pool, options.file):
        print(f"WARNING: {warning}", file=sys.stderr)
    print(f"Wrote {options.file}. It holds this host's keys and its users' data: keep it private, on another machine.")
    return 0


def take(pool: Installation, path: Path) -> list[str]:
    """An earlier backup at `path` is replaced only by a whole one. Returns warnings."""
    if os.path.lexists(path) and not _is_backup(path):
        raise PoolError(f"{path} exists, and is not a backup", "Name a new file.")
    if path.resolve().is_relative_to(archive.spool_of(pool)):
        raise PoolError(f"{path} is inside the spool that it would copy", "Name a file elsewhere.")
    try:
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=f".{path.name}.") as directory:
            draft = Path(directory, path.name)
            draft.touch(0o600)
            with zipfile.ZipFile(draft, "w") as backup:
                warnings = _fill(backup, pool)
            sync_path(str(draft))
            draft.replace(path)
        sync_path(str(path.parent))
    except (OSError, sqlite3.Error) as error:
        raise PoolError(f"cannot back up to {path}: {error}", "Any earlier backup there is unchanged.") from None
    return warnings


def _is_backup(path: Path) -> bool:
    try:
        return path.is_file() and bool(archive.read_manifest(path))
    except PoolError:
        return False


def _fill(backup: zipfile.ZipFile, pool: Installation) -> list[str]:
    def part(name: str) -> IO[bytes]:
        return backup.open(name, "w", force_zip64=True)

    spool, etc = archive.spool_of(pool), archive.etc_of(pool)
    made = time.strftime("%Y-%m-%d %H:%M:%S %z")
    # The queue comes first: each job that it has was spooled before it was committed.
    if is_there(spool / archive.QUEUE):
        with part(archive.QUEUE) as stream:
            as_owner.snapshot(as_owner.owner_of(spool), spool / archive.QUEUE, stream)
    with part(archive.SPOOL) as stream:
        warnings = as_owner.pack(as_owner.owner_of(spool), spool, stream, NOT_IN_SPOOL_PART)
    directories = [path for path in sorted(spool.glob(f"{archive.USERS}/*")) if path.is_dir() and not path.is_symlink()]
    users = {directory.name: as_owner.owner_of(directory) for directory in directories if any(directory.iterdir())}
    for name, owner in users.items():
        with part(archive.part_of(name)) as stream:
            warnings += as_owner.pack(owner, spool / archive.USERS / name, stream)
    with part(archive.ETC) as stream, tarfile.open(fileobj=stream, mode="w|", dereference=True) as settings:
        for name in archive.IN_ETC:
            if is_there(etc / name):
                settings.add(etc / name, name)
    for knob in KNOBS_FOR_ETC:
        path = Path(pool.config.text(knob)).resolve()
        if is_there(path) and not any(path.is_relative_to((etc / name).resolve()) for name in archive.IN_ETC):
            warnings.append(f"{path} was left out, as {knob} has moved it from {etc}")
    manifest = archive.Manifest(archive.FORMAT, pool.config.text("FULL_HOSTNAME"), made, users)
    backup.writestr(archive.MANIFEST, msgspec.json.encode(manifest))
    return warnings
