"""Making a sound queue from all that can still be read of a damaged one."""

import contextlib
import os
import shutil
import sqlite3
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pool_daemons.classad import WireAd
from pool_daemons.disk import is_there, sync_path
from pool_daemons.errors import PoolError
from pool_daemons.jobs import holds, values
from pool_daemons.jobs.status import COMPLETED, HELD, REMOVED
from pool_daemons.jobs.stored import SKIPPED_CLUSTERS
from pool_daemons.schedd.store import (
    UNREADABLE,
    check_format,
    create,
    decode_ad,
    encode,
    read_cluster,
)
from pool_daemons.schedd.tally import Tally

PAGE_BYTES = 4096
FAR = 2**40  # beyond any row's number
DOUBT: WireAd = {
    "JobStatus": HELD,
    "HoldReasonCode": holds.FAILED_TO_START,
    "HoldReason": "it was salvaged from a damaged queue, and may lack recent changes. Check it, and release it",
}
TITLES = {"clusters": "submissions", "jobs": "queued jobs", "history": "history", "pending_events": "log events"}


def salvage(path: Path) -> list[str]:
    """Returns what it did, as sentences. The damaged files are kept as they are."""
    parts = [part for suffix in ("", "-wal") if is_there(part := Path(f"{path}{suffix}"))]
    if not parts:
        raise PoolError(f"there is no {path}", "If you have a backup, use `poolctl restore`.")
    try:
        with contextlib.closing(Tally(str(path))) as tally, tempfile.TemporaryDirectory(dir=path.parent) as workshop:
            for part in parts:  # SQLite writes to what it opens
                shutil.copy(part, workshop)
            fresh = Path(workshop, "fresh")
            said = _rebuild(Path(workshop, path.name), fresh, tally)
            aside = tempfile.mkdtemp(dir=path.parent, prefix=f"{path.name}-damaged-{time.strftime('%Y%m%d-%H%M%S')}-")
            for part in parts:
                os.link(part, Path(aside, part.name))
            sync_path(aside)
            for suffix in ("-wal", "-shm"):
                Path(f"{path}{suffix}").unlink(missing_ok=True)
            sync_path(str(path.parent))
            fresh.replace(path)
            sync_path(str(path.parent))
            tally.record(tally.identity, 0)
            os.fsync(tally.handle)
    except (OSError, sqlite3.Error) as error:
        raise PoolError(f"cannot salvage {path}: {error}", "It needs room for two copies beside it.") from None
    return [*said, f"The damaged files are now in {aside}."]


def _rebuild(damaged: Path, fresh: Path, tally: Tally) -> list[str]:
    create(str(fresh))
    with contextlib.closing(_open(damaged, fresh)) as old, contextlib.closing(sqlite3.connect(fresh)) as new, new:
        wreck = Wreck(old)
        new.executemany("INSERT OR IGNORE INTO clusters VALUES (?, ?, ?, ?)", wreck.rows("clusters", "id"))
        new.executemany("INSERT OR IGNORE INTO history VALUES (?, ?, ?, ?)", wreck.rows("history", "id"))
        new.executemany("INSERT OR IGNORE INTO pending_events VALUES (?, ?, ?)", wreck.rows("pending_events", "id"))
        clusters = new.execute("SELECT * FROM clusters")
        for cluster in clusters:
            new.executemany("INSERT OR IGNORE INTO jobs VALUES (?, ?, ?, ?)", wreck.jobs_of(*cluster))
        last = wreck.value("SELECT seq FROM sqlite_sequence WHERE name = 'clusters'") or 0
        missed = tally.commits - (wreck.value("SELECT seq FROM sqlite_sequence WHERE name = 'commits'") or 0)
        identity = wreck.value("SELECT value FROM identity") or tally.identity  # workers know its runs by this
        if "jobs" in wreck.spoiled:
            new.executemany("UPDATE jobs SET ad = ? WHERE cluster = ? AND proc = ? AND ad = x''", wreck.stray_jobs())
        new.execute("DELETE FROM history WHERE cluster NOT IN (SELECT id FROM clusters)")
        new.execute("DELETE FROM jobs WHERE (cluster, proc) IN (SELECT cluster, proc FROM history)")
        counts = "SELECT count(*), count(nullif(ad, x'')), (SELECT count(*) FROM history) FROM jobs"
        jobs, whole, history = new.execute(counts).fetchone()
        if not jobs and not history and (wreck.spoiled or missed > 0):
            fix = f"Nothing was changed. Use `poolctl restore`, or move {damaged.name}* away to start an empty queue."
            raise PoolError(f"no job can be read from {damaged.name}", fix)
        last = max(last, new.execute("SELECT ifnull(max(id), 0) FROM clusters").fetchone()[0])
        new.execute("DELETE FROM sqlite_sequence")
        new.execute("INSERT INTO sqlite_sequence VALUES ('clusters', ?)", [last + SKIPPED_CLUSTERS])
        if identity:
            new.execute("UPDATE identity SET value = ?", [identity])
    said = [f"Kept {whole} queued job(s) and {history} in history."]
    if jobs > whole:
        said.append(f"{jobs - whole} more job(s) are known only by number. They will be held, to tell their owners.")
    if wreck.spoiled:
        said.append(f"Parts of these could not be read: {', '.join(TITLES[name] for name in sorted(wreck.spoiled))}.")
    if missed > 0:
        said.append(f"Up to {missed} of the latest commits are missing. Jobs that ended in them will run again.")
    return said


def _open(damaged: Path, blank: Path) -> sqlite3.Connection:
    """The first page holds only the header and the schema, so that of a blank queue can stand in for it."""
    with damaged.open("ab+") as file:
        file.seek(0)
        is_marked = file.read(16) == b"SQLite format 3\0" and damaged.stat().st_size >= PAGE_BYTES
    if is_marked:
        with contextlib.suppress(sqlite3.DatabaseError), contextlib.ExitStack() as unless_readable:
            connection = unless_readable.enter_context(contextlib.closing(_connect(damaged)))
            check_format(damaged.name, connection)
            connection.execute("SELECT * FROM jobs LIMIT 0")
            unless_readable.pop_all()
            return connection
    with damaged.open("rb+") as file:
        page = bytearray(blank.read_bytes()[:PAGE_BYTES])
        page[28:32] = bytes(4)  # the count of pages, which SQLite then takes from the file's size
        file.write(page)
    check_format(damaged.name, connection := _connect(damaged))
    return connection


def _connect(path: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(path, isolation_level=None)
    connection.execute("PRAGMA writable_schema = ON")  # or a file that is shorter than its header says is refused whole
    return connection


class Wreck:
    """Rows are sought one by one, since a scan ends at the first bad page."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection
        self.spoiled: set[str] = set()

    def value(self, query: str) -> Any:
        with contextlib.suppress(sqlite3.DatabaseError):
            return next((row[0] for row in self.connection.execute(query)), None)

    def rows(self, table: str, key: str, where: str = "1", end: int = FAR) -> Iterator[tuple[Any, ...]]:
        query = f"SELECT {key}, * FROM {table} WHERE {where} AND {key} >= ? ORDER BY {key} LIMIT 1"
        position = last_read = 0
        while position < end:
            try:
                row = self.connection.execute(query, [position]).fetchone()
                if row is None:
                    return
                if type(row[0]) is not int or row[0] < position:
                    raise sqlite3.DatabaseError
            except sqlite3.DatabaseError:
                self.spoiled.add(table)
                position += 1 + (position - last_read) // 1000  # longer strides, for damage that goes on to the end
            else:
                yield row[1:]
                position = last_read = row[0] + 1

    def jobs_of(self, cluster: int, uid: int, owner: str, ad: bytes) -> Iterator[tuple[Any, ...]]:
        """One whose row is lost gets an empty record, which the schedd holds as damaged."""
        size = values.integer(read_cluster(cluster, uid, owner, ad)[0].ad, "totalsubmitprocs")
        if not size:
            yield from self.rows("jobs", "proc", f"cluster = {cluster}")
        for proc in range(size):
            try:
                query = "SELECT * FROM jobs WHERE cluster = ? AND proc = ?"
                yield from self.connection.execute(query, [cluster, proc]).fetchall()
            except sqlite3.DatabaseError:
                self.spoiled.add("jobs")
                yield cluster, proc, False, b""

    def stray_jobs(self) -> Iterator[tuple[bytes, int, int]]:
        """Those on sound pages below a bad one, found by taking each page in turn for the top of the table.

        Such a page may have been out of use, and so out of date. Its jobs are held for their owners to look at.
        """
        run = self.connection.execute
        run("PRAGMA synchronous = OFF")
        for page in range(2, (self.value("PRAGMA page_count") or 0) + 1):
            with contextlib.suppress(sqlite3.DatabaseError):
                run("PRAGMA writable_schema = ON")
                run("UPDATE sqlite_master SET rootpage = ? WHERE name = 'jobs'", [page])
                run("PRAGMA writable_schema = RESET")
                run("PRAGMA writable_schema = ON")
                for cluster, proc, _, record in run("SELECT * FROM jobs"):
                    with contextlib.suppress(*UNREADABLE):
                        own = decode_ad(record)
                        yield (
                            encode(own if own.get("JobStatus") in (COMPLETED, REMOVED) else own | DOUBT),
                            cluster,
                            proc,
                        )


if __name__ == "__main__":
    try:
        print(*salvage(Path(sys.argv[1])), "Next: condor_on -schedd", sep="\n")
    except PoolError as error:
        sys.exit(f"ERROR: {error}")
