"""A backup is a zip file, so each part has a checksum:

manifest.json   the format, the host, the time, and the ids of the users who have spooled files
queue.db        a snapshot of the queue and history
spool.tar       the rest of SPOOL, with the fair-share accounts
users/NAME.tar  one user's spooled files and checkpoints
etc.tar         the keys, the list of members, and a gateway's map, bans and authorities
"""

import os
import zipfile
from pathlib import Path
from typing import Annotated

import msgspec

from pool_daemons import config
from pool_daemons.disk import is_there
from pool_daemons.errors import PoolError
from pool_daemons.poolctl.installation import Installation

FORMAT = 1
MANIFEST, QUEUE, SPOOL, ETC, USERS = "manifest.json", "queue.db", "spool.tar", "etc.tar", "users"
IN_ETC = ("keys", "members.json", "gateway.map", "gateway.ban", "gateway.ca")
STAGING, SET_ASIDE = ".restoring", "before-restore-"
LARGEST_MANIFEST = 16 << 20

UserName = Annotated[str, msgspec.Meta(pattern=r"\A[^./\x00][^/\x00]*\Z")]


class Format(msgspec.Struct):
    format: int


class Manifest(Format):
    host: str
    made: str
    users: dict[UserName, tuple[int, int]]  # uid and gid


def part_of(user: str) -> str:
    return f"{USERS}/{user}.tar"


def read_manifest(path: Path) -> Manifest:
    try:
        with zipfile.ZipFile(path) as archive, archive.open(MANIFEST) as part:
            text = part.read(LARGEST_MANIFEST)
        if (found := msgspec.json.decode(text, type=Format).format) > FORMAT:
            fix = "Install the version that wrote it."
            raise PoolError(f"{path} is in format {found}, and this version reads up to {FORMAT}", fix)
        return msgspec.json.decode(text, type=Manifest)
    except OSError as error:
        raise PoolError(f"cannot read {path}: {error.strerror}", "Check the name, and who may read it.") from None
    except (zipfile.BadZipFile, KeyError, msgspec.DecodeError):
        raise PoolError(f"{path} is not a whole backup", "Name a file that `poolctl backup` wrote.") from None


def installation(directory: str | None) -> Installation:
    """The pool in `directory`, or else the one that commands would use."""
    pool = Installation(directory or "/")
    if not directory:
        pool.config = config.load("MASTER")
    elif not is_there(pool.config_file):
        raise PoolError(f"there is no pool in {pool.directory}", "Correct --dir, or leave it out.")
    spool = spool_of(pool)
    is_own = not is_there(spool) or spool.stat().st_uid == os.geteuid()
    if os.geteuid() != 0 and (not is_own or os.path.exists(pool.config.text("POOL_KEY_FILE"))):
        raise PoolError(f"only root can read all of the pool in {spool.parent}", "Run this with sudo.")
    return pool


def spool_of(pool: Installation) -> Path:
    return Path(pool.config.text("SPOOL")).resolve()


def etc_of(pool: Installation) -> Path:
    return Path(pool.config.text("ETC")).resolve()


def is_personal(pool: Installation) -> bool:
    return pool.config.boolean("PERSONAL_POOL") or os.geteuid() != 0
