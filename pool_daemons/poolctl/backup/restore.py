"""`poolctl restore`. All is unpacked and checked before anything is replaced, and what is replaced is set aside."""

import contextlib
import os
import pwd
import shutil
import sqlite3
import subprocess
import tarfile
import tempfile
import time
import zipfile
from argparse import Namespace
from pathlib import Path, PurePath

from pool_daemons.disk import is_there, sync_path
from pool_daemons.errors import PoolError
from pool_daemons.jobs.stored import QUEUE_FORMAT, SKIPPED_CLUSTERS
from pool_daemons.keys import authority, files, tokens
from pool_daemons.poolctl.backup import archive, as_owner
from pool_daemons.poolctl.installation import Installation
from pool_daemons.wire.list_files import read_lines

COUNT_JOBS = "SELECT count(*) FROM jobs"
KEYS, BANS = "keys", "gateway.ban"


def command(options: Namespace) -> int:
    pool = archive.installation(options.dir)
    print(*restore(pool, options.file, options.replace_queue, options.replace_keys), sep="\n")
    print("Next:", "poolctl up" if archive.is_personal(pool) else "systemctl start condor; after new keys, site.yml")
    return 0


def restore(pool: Installation, path: Path, replace_queue: bool, replace_keys: bool) -> list[str]:
    """Returns what it did, as sentences."""
    manifest = archive.read_manifest(path)
    spool, etc = archive.spool_of(pool), archive.etc_of(pool)
    if manifest.host != (host := pool.config.text("FULL_HOSTNAME")):
        fix = "Restore it on a host of that name: two hosts with one queue would run its jobs twice."
        raise PoolError(f"{path} is a backup of {manifest.host}, and this is {host}", fix)
    _check_stopped(pool)
    if not replace_queue and (jobs := _queued(spool / archive.QUEUE)):
        fix = "To set that queue aside, add --replace-queue (for the playbook, -e pool_force=true)."
        raise PoolError(f"the queue on this host holds {jobs} job(s)", fix)
    keeps_keys = is_there(etc / KEYS / files.AUTHORITY_CERTIFICATE) and not replace_keys
    restores_etc = not keeps_keys and not archive.is_personal(pool)  # a personal pool has no keys
    try:
        if not is_there(spool):
            _make_directory(spool, 0o755, _daemons_ids(pool))
        with zipfile.ZipFile(path) as backup:
            jobs = _stage_spool(backup, manifest, _empty_staging(spool), as_owner.owner_of(spool))
            if restores_etc:
                _stage_etc(backup, _empty_staging(etc), etc / KEYS)
        subprocess.run(["sync", "--file-system", spool, *([etc] if restores_etc else [])], check=True)
        _check_stopped(pool)
    except (OSError, KeyError, zipfile.BadZipFile, tarfile.TarError, sqlite3.Error, PoolError) as error:
        for directory in spool, etc:
            shutil.rmtree(directory / archive.STAGING, ignore_errors=True)
        raise PoolError(f"cannot restore {path}: {error}", "Nothing has been changed.") from None
    said = [f"Restored {jobs} queued job(s), as of {manifest.made}."]
    said += _swap_in(spool, os.listdir(spool))
    if keeps_keys:
        said.append("The keys on this host were kept. --replace-keys restores those of the backup.")
    return said + (_swap_in(etc, os.listdir(etc / archive.STAGING)) if restores_etc else [])


def _daemons_ids(pool: Installation) -> as_owner.Owner:
    if archive.is_personal(pool):
        return os.geteuid(), os.getegid()
    return pwd.getpwnam("condor")[2:4]


def _check_stopped(pool: Installation) -> None:
    if pool.is_locked():
        how = "poolctl down" if archive.is_personal(pool) else "systemctl stop condor"
        raise PoolError("the daemons are running", f"Stop them first: {how}")


def _queued(database: Path) -> int:
    """A missing or damaged queue has no jobs that could run."""
    with (
        contextlib.suppress(sqlite3.Error),
        contextlib.closing(sqlite3.connect(f"{database.as_uri()}?mode=ro", uri=True)) as queue,
    ):
        return int(queue.execute(COUNT_JOBS).fetchone()[0])
    return 0


def _empty_staging(directory: Path) -> Path:
    staging = directory / archive.STAGING
    shutil.rmtree(staging, ignore_errors=True)
    _make_directory(staging, 0o755, (os.geteuid(), -1))
    return staging


def _make_directory(path: Path, mode: int, owner: as_owner.Owner) -> None:
    path.mkdir(mode)
    path.chmod(mode)
    _give(path, owner)


def _give(path: Path, owner: as_owner.Owner) -> None:
    if owner[0] != os.geteuid():
        os.lchown(path, *owner)


def _stage_spool(backup: zipfile.ZipFile, manifest: archive.Manifest, staging: Path, condor: as_owner.Owner) -> int:
    """Returns how many jobs are queued."""
    jobs = 0
    if archive.QUEUE in backup.namelist():
        database = staging / archive.QUEUE
        database.touch(0o600, exist_ok=False)
        with backup.open(archive.QUEUE) as part, database.open("wb") as file:
            shutil.copyfileobj(part, file)
        jobs = _prepare_queue(database)
        _give(database, condor)
    _make_directory(staging / archive.USERS, 0o755, condor)
    for name, owner in manifest.users.items():
        _check_account(name, owner[0])
        _make_directory(staging / archive.USERS / name, 0o700, owner)
        with backup.open(archive.part_of(name)) as part:
            as_owner.unpack(owner, staging / archive.USERS / name, part)
    _give(staging, condor)
    with backup.open(archive.SPOOL) as part:
        as_owner.unpack(condor, staging, part)
    return jobs


def _prepare_queue(database: Path) -> int:
    with contextlib.closing(sqlite3.connect(database)) as queue, queue:
        (found,) = queue.execute("PRAGMA user_version").fetchone()
        if found > QUEUE_FORMAT:
            raise PoolError(f"its queue is in format {found}", "Install the version that wrote it.")
        owners = "SELECT DISTINCT owner, uid FROM clusters WHERE id IN (SELECT cluster FROM jobs)"
        for name, uid in queue.execute(owners).fetchall():
            _check_account(name, uid)
        if not queue.execute("UPDATE sqlite_sequence SET seq = seq + ?", [SKIPPED_CLUSTERS]).rowcount:
            queue.execute("INSERT INTO sqlite_sequence VALUES ('clusters', ?)", [SKIPPED_CLUSTERS])
        return int(queue.execute(COUNT_JOBS).fetchone()[0])


def _check_account(name: str, uid: int) -> None:
    """Otherwise one user's jobs and files could become another's."""
    if uid == os.geteuid():  # a personal pool, whose owner need have no name
        return
    with contextlib.suppress(KeyError):
        if pwd.getpwnam(name).pw_uid == uid:
            return
    raise PoolError(f"it has jobs of {name} with uid {uid}, and this host has no such account", "Make it first.")


def _stage_etc(backup: zipfile.ZipFile, staging: Path, present_keys: Path) -> None:
    with backup.open(archive.ETC) as part, tarfile.open(fileobj=part, mode="r|") as etc:
        etc.extraction_filter = lambda member, _: member  # owners and modes matter, and each name is checked here
        for member in etc:
            parts = PurePath(member.name).parts
            if not parts or parts[0] not in archive.IN_ETC or ".." in parts or not (member.isfile() or member.isdir()):
                raise PoolError(f"it holds {member.name!r}, which no backup does")
            member.mode &= 0o755
            etc.extract(member, staging)
        part.read()  # the checksum is tested at the very end
    _keep_revocations(present_keys, staging / present_keys.name)


def _keep_revocations(present: Path, restored: Path) -> None:
    """What has been revoked or banned since the backup stays so."""
    _merge_bans(present.with_name(BANS), restored.with_name(BANS))
    if authority.exists(restored):
        issued = [path.read_text() for path in present.glob(f"{files.ISSUED}/*.pem")]
        authority.adopt(restored, issued, authority.revocations(present))
    if is_there(present / "tokens" / tokens.REVOKED) and is_there(restored / "tokens"):
        lists = [directory / "tokens" / tokens.REVOKED for directory in (restored, present)]
        lines = dict.fromkeys(line for path in lists if is_there(path) for line in path.read_bytes().splitlines())
        tokens.write_beside_keys(lists[0], b"".join(line + b"\n" for line in lines))


def _merge_bans(present: Path, restored: Path) -> None:
    """Both count. A host that was installed afresh has a list too, but not the lost host's."""
    if is_there(present) and is_there(restored):
        known = {line for _, line in read_lines(str(present))}
        lost = [line for _, line in read_lines(str(restored)) if line not in known]
        restored.write_bytes(b"\n".join([*present.read_bytes().splitlines(), *map(os.fsencode, lost), b""]))


def _swap_in(directory: Path, replaced: list[str]) -> list[str]:
    """Moves entries rather than the directory itself, which may be a mount point. The queue leaves first and arrives
    last, so a power cut never pairs it with the wrong files."""
    staging, said = directory / archive.STAGING, []
    leaving = [name for name in replaced if not name.startswith((archive.STAGING, archive.SET_ASIDE))]
    if leaving := [name for name in leaving if os.path.lexists(directory / name)]:
        aside = Path(tempfile.mkdtemp(dir=directory, prefix=f"{archive.SET_ASIDE}{time.strftime('%Y%m%d-%H%M%S')}-"))
        for name in sorted(leaving, key=lambda name: not name.startswith(archive.QUEUE)):
            (directory / name).rename(aside / name)
        said.append(f"What was there is now in {aside}.")
    for name in sorted(os.listdir(staging), key=lambda name: name.startswith(archive.QUEUE)):
        (staging / name).rename(directory / name)
    staging.rmdir()
    sync_path(str(directory))
    return said
