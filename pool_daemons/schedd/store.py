"""The queue and its history on disk: one SQLite database, in which a commit is synced before it returns."""

import contextlib
import os
import sqlite3
from collections import deque
from collections.abc import Iterator
from pathlib import Path

import msgspec

from pool_daemons.classad import Ad, WireAd
from pool_daemons.disk import sync_path
from pool_daemons.errors import PoolError
from pool_daemons.jobs.status import COMPLETED, STATUS_COUNT
from pool_daemons.jobs.stored import QUEUE_FORMAT
from pool_daemons.schedd.job import Cluster, Job
from pool_daemons.schedd.queue import Changes, PendingEvents, Recovered
from pool_daemons.schedd.sizes import shared_size_of, size_of
from pool_daemons.schedd.tally import Tally
from pool_daemons.wire.requests import Selection

FILE_NAME = "queue.db"
FORMAT = QUEUE_FORMAT
# Ads are MessagePack maps. A cluster's row stays for as long as any of its jobs is queued or in history.
SCHEMA = f"""
BEGIN;
CREATE TABLE clusters (id INTEGER PRIMARY KEY AUTOINCREMENT, uid INTEGER, owner TEXT, ad BLOB);
CREATE TABLE jobs (cluster INTEGER, proc INTEGER, latent INTEGER, ad BLOB, PRIMARY KEY (cluster, proc)) WITHOUT ROWID;
CREATE TABLE history (id INTEGER PRIMARY KEY, cluster INTEGER, proc INTEGER, ad BLOB);
CREATE INDEX history_by_job ON history (cluster, proc);
CREATE TABLE pending_events (id INTEGER PRIMARY KEY, owner TEXT, entries BLOB);
CREATE TABLE identity AS SELECT hex(randomblob(16)) AS value;
PRAGMA user_version = {FORMAT};
COMMIT;
"""
# SQLite lets us keep a counter beside its own, which spares the format another table.
COUNT_COMMIT = "INSERT OR REPLACE INTO sqlite_sequence (rowid, name, seq) VALUES (0, 'commits', ?)"
KEPT_RECORDS = "-damaged-records"
SALVAGE = "The administrator can keep all that is readable with `poolctl salvage`, or go back with `poolctl restore`."
UNREADABLE = (msgspec.DecodeError, PoolError, TypeError, ValueError, RecursionError)
LOST_RECORD: WireAd = {"JobStatus": COMPLETED, "Quarantined": "damage"}
PAGE_ROWS = 500
CACHED_CLUSTERS = 1000

encode = msgspec.msgpack.Encoder().encode
decode_ad = msgspec.msgpack.Decoder(WireAd).decode
decode_entries = msgspec.msgpack.Decoder(dict[bytes, bytes]).decode

Rows = list[tuple[str, list[tuple[object, ...]]]]  # statements, each with its rows of parameters


def rows_for(changes: Changes) -> Rows:
    """A snapshot of the changes, which stays right while the jobs go on changing."""
    return [
        (
            "INSERT INTO clusters VALUES (?, ?, ?, ?)",
            [(cluster.id, cluster.uid, cluster.owner, encode(cluster.ad.to_wire())) for cluster in changes.clusters],
        ),
        (
            "INSERT OR REPLACE INTO jobs VALUES (?, ?, ?, ?)",
            [(job.cluster.id, job.proc, latent, encode(job.own)) for job, latent in changes.jobs.items()],
        ),
        (
            "DELETE FROM jobs WHERE cluster = ? AND proc = ?",
            [(job.cluster.id, job.proc) for job in changes.finished + changes.dropped],
        ),
        (
            "INSERT INTO history VALUES (NULL, ?, ?, ?)",
            [(job.cluster.id, job.proc, encode(job.own)) for job in changes.finished],
        ),
        ("DELETE FROM pending_events WHERE id = ?", [(number,) for number in changes.logged]),
        (
            "INSERT INTO pending_events VALUES (?, ?, ?)",
            [(events.id, events.owner, encode(events.entries)) for events in changes.events],
        ),
    ]


def create(path: str) -> None:
    """It appears whole, so that a file with no queue in it always means damage."""
    draft = f"{path}-new"
    os.close(os.open(draft, os.O_CREAT | os.O_WRONLY | os.O_TRUNC, 0o600))  # jobs' environments hold secrets
    with contextlib.closing(sqlite3.connect(draft, isolation_level=None)) as database:
        database.executescript(f"PRAGMA synchronous = OFF; {SCHEMA} PRAGMA journal_mode = WAL;")
    sync_path(draft)
    os.replace(draft, path)
    sync_path(os.path.dirname(path))


def check_format(path: str, database: sqlite3.Connection) -> None:
    (found,) = database.execute("PRAGMA user_version").fetchone()
    if found > FORMAT:
        raise PoolError(
            f"{path} is in format {found}, and this version reads up to {FORMAT}",
            "It has not been touched. Install the version that wrote it.",
        )


def is_damage(error: Exception) -> bool:
    return isinstance(error, sqlite3.DatabaseError) and not isinstance(error, sqlite3.OperationalError)


def read_cluster(number: int, uid: int, owner: str, record: bytes) -> tuple[Cluster, bool]:
    """And whether its ad is sound. If not, it has the least that a job can be listed and removed with."""
    try:
        return Cluster(number, uid, Ad.from_wire(shared := decode_ad(record)), shared_size_of(shared)), True
    except UNREADABLE:
        least: WireAd = {"ClusterId": number, "Owner": owner, "MyType": "Job", "QDate": 0}
        return Cluster(number, uid, Ad.from_wire(least)), False


def read_job(cluster: Cluster, proc: int, record: bytes) -> Job | None:
    with contextlib.suppress(*UNREADABLE):
        own = cluster.respelled(decode_ad(record))
        job = Job(cluster, proc, own, size_of(own))
        return job if 0 < job.status < STATUS_COUNT else None
    return None


class Store:
    """Nothing is written until the whole queue has been read, so one that is damaged or newer stays as it was."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.tally: Tally | None = None
        if path == ":memory:":
            self.reader = self.writer = sqlite3.connect(path, isolation_level=None)
            self.writer.executescript(SCHEMA)
            self._read_counters()
            return
        try:
            with contextlib.ExitStack() as unless_opened:
                self.tally = unless_opened.enter_context(contextlib.closing(Tally(path)))
                self._open(self.tally)
                unless_opened.pop_all()
        except (OSError, sqlite3.Error) as error:
            raise self._unreadable(error) from None

    def _open(self, tally: Tally) -> None:
        path = self.path
        if not (os.path.exists(path) or os.path.exists(f"{path}-wal") or tally.commits):
            create(path)
        if not os.path.exists(path) or not os.path.getsize(path):  # SQLite would delete the write-ahead log
            raise sqlite3.DatabaseError("the file is missing or empty")
        os.close(os.open(path, os.O_RDWR))  # SQLite would quietly settle for reading
        self.reader = sqlite3.connect(f"{Path(path).as_uri()}?mode=ro", uri=True, isolation_level=None)
        check_format(path, self.reader)
        if not self.reader.execute("SELECT * FROM sqlite_master").fetchall():
            raise sqlite3.DatabaseError(f"it has no tables, so {path}-wal is missing or damaged")
        self._read_counters()
        if tally.identity == self.identity and tally.commits > self.commits:
            lost = tally.commits - self.commits
            raise sqlite3.DatabaseError(f"its last {lost} commit(s) are gone, so {path}-wal is missing or damaged")

    def _read_counters(self) -> None:
        counters = dict(self.reader.execute("SELECT name, seq FROM sqlite_sequence"))
        self.commits: int = counters.get("commits", 0)
        self.last_cluster: int = counters.get("clusters", 0)
        self.identity: str = self.reader.execute("SELECT max(value) FROM identity").fetchone()[0]

    def _unreadable(self, error: Exception) -> PoolError:
        if is_damage(error):
            return PoolError(f"the queue in {self.path} is damaged: {error}", f"It has not been touched. {SALVAGE}")
        return PoolError(f"cannot open the queue in {self.path}: {error}", "Check its owner, and the room on its disk.")

    def load(self) -> Recovered:
        try:
            self._read_counters()
            recovered = self._load()
            if self.tally:
                self.writer = sqlite3.connect(self.path, isolation_level=None, check_same_thread=False)
                self.writer.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;")
                self.tally.record(self.identity, self.commits)
        except (OSError, sqlite3.Error) as error:
            raise self._unreadable(error) from None
        return recovered

    def _load(self) -> Recovered:
        recovered = Recovered(history_of=lambda number: self.history(Selection([(number, -1)]), "", forwards=True))
        recovered.has_ended = self.has_ended
        recovered.last_cluster, recovered.identity = self.last_cluster, self.identity
        cluster = None
        for number, proc, latent, record in self.reader.execute("SELECT * FROM jobs ORDER BY cluster, proc"):
            if cluster is None or cluster.id != number:
                cluster, is_sound = self._cluster(number)
                recovered.clusters.append(cluster)
            job = read_job(cluster, proc, record)
            if job is None:
                self._keep(f"job {number}.{proc}", record)
                recovered.damaged.append(job := Job(cluster, proc, {}))
            elif not is_sound:
                recovered.damaged.append(job)
            if latent:
                cluster.latent = cluster.latent or deque()
                cluster.latent.append(job)
            else:
                cluster.jobs[proc] = job
        for number, owner, record in self.reader.execute("SELECT * FROM pending_events ORDER BY id"):
            try:
                entries = decode_entries(record)
            except UNREADABLE:
                self._keep(f"log events of {owner}", record)
                entries = {}
            recovered.events.append(PendingEvents(number, owner, entries))
        return recovered

    def _keep(self, label: str, record: object) -> None:
        """A record that cannot be read will be replaced, but a person may still make something of it."""
        with open(os.open(self.path + KEPT_RECORDS, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600), "w") as file:
            print(f"{label}: {record!a}", file=file)

    def _cluster(self, number: int) -> tuple[Cluster, bool]:
        row = self.reader.execute("SELECT uid, owner, ad FROM clusters WHERE id = ?", (number,)).fetchone()
        if row is None:
            raise sqlite3.DatabaseError(f"cluster {number} is missing")
        return read_cluster(number, *row)

    def stage(self, rows: Rows) -> None:
        """Quick, since it touches only memory. Nothing else may use the writer until commit() has returned."""
        self.writer.execute("BEGIN")
        for statement, parameters in rows:
            if parameters:
                self.writer.executemany(statement, parameters)
        self.writer.execute(COUNT_COMMIT, (self.commits + 1,))

    def commit(self) -> None:
        self.writer.execute("COMMIT")

    def count_commit(self) -> None:
        self.commits += 1
        if self.tally:
            self.tally.record(self.identity, self.commits)

    def consolidate(self) -> None:
        """Empty the write-ahead log, so that the one file is the whole queue."""
        with contextlib.suppress(sqlite3.Error):
            self.writer.executescript("PRAGMA busy_timeout = 0; PRAGMA wal_checkpoint(TRUNCATE);")

    def roll_back(self) -> None:
        with contextlib.suppress(sqlite3.Error):  # a failed commit may have done so itself
            self.writer.execute("ROLLBACK")

    def has_ended(self, cluster: int, proc: int) -> bool:
        query = "SELECT 1 FROM history WHERE cluster = ? AND proc BETWEEN ? AND ?"
        with contextlib.suppress(sqlite3.Error):  # a damaged record proves nothing
            return bool(self.reader.execute(query, (cluster, proc, proc if proc >= 0 else 2**62)).fetchone())
        return False

    def history(self, selection: Selection, only_owner: str, forwards: bool) -> Iterator[Job]:
        """Read a page at a time, so that no read lock is held while the caller pauses."""
        chosen = ["cluster = ?" if proc < 0 else "(cluster = ? AND proc = ?)" for _, proc in selection.ids]
        parameters: list[object] = [number for job in selection.ids for number in job if number >= 0]
        by_owner = "(SELECT owner FROM clusters WHERE clusters.id = cluster) = ?"
        chosen += [by_owner] * len(selection.owners)
        parameters += [owner.partition("@")[0] for owner in selection.owners]
        where = f"({' OR '.join(chosen) or 1})" + (f" AND {by_owner}" if only_owner else "")
        parameters += [only_owner] if only_owner else []
        beyond, order, position = (">", "", 0) if forwards else ("<", "DESC", 2**62)
        query = f"SELECT * FROM history WHERE id {beyond} ? AND {where} ORDER BY id {order} LIMIT {PAGE_ROWS}"
        clusters: dict[int, Cluster] = {}
        try:
            while page := self.reader.execute(query, [position, *parameters]).fetchall():
                position = page[-1][0]
                if len(clusters) > CACHED_CLUSTERS:
                    clusters.clear()
                clusters |= {number: self._cluster(number)[0] for number in {row[1] for row in page} - clusters.keys()}
                for _, number, proc, ad in page:
                    cluster = clusters[number]
                    yield read_job(cluster, proc, ad) or Job(cluster, proc, LOST_RECORD.copy())
        except (sqlite3.Error, OverflowError) as error:
            fix = SALVAGE if is_damage(error) else "Name fewer jobs, or use a constraint."
            raise PoolError(f"cannot search the history: {error}", fix) from None

    def excess_history(self, keep: int) -> Rows:
        """Statements that forget some of the oldest records beyond `keep`; none if there are no such."""
        query = "SELECT id, cluster FROM history WHERE id <= (SELECT max(id) FROM history) - ? ORDER BY id LIMIT 5000"
        try:
            oldest = self.reader.execute(query, [keep]).fetchall()
        except sqlite3.Error:  # condor_history reports it, and the queue can do without
            return []
        unused = "NOT EXISTS (SELECT 1 FROM {} WHERE cluster = clusters.id)"
        forget_cluster = f"DELETE FROM clusters WHERE id = ? AND {unused.format('history')} AND {unused.format('jobs')}"
        if not oldest:
            return []
        return [
            ("DELETE FROM history WHERE id <= ?", [(oldest[-1][0],)]),
            (forget_cluster, [(number,) for number in {row[1] for row in oldest}]),
        ]
