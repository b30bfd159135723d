"""The queue and its history on disk: one SQLite database, in which a commit is synced before it returns."""

import contextlib
import os
import sqlite3
from collections import deque
from collections.abc import Iterator

import msgspec

from pool_daemons.classad import Ad, WireAd
from pool_daemons.errors import PoolError
from pool_daemons.schedd.job import Cluster, Job
from pool_daemons.schedd.queue import Changes, PendingEvents, Recovered
from pool_daemons.wire.requests import Selection

FILE_NAME = "queue.db"
FORMAT = 1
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
PAGE_ROWS = 500
CACHED_CLUSTERS = 1000

encode = msgspec.msgpack.Encoder().encode
decode_ad = msgspec.msgpack.Decoder(WireAd).decode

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


class Store:
    def __init__(self, path: str) -> None:
        self.path = path
        try:
            if path != ":memory:":
                os.close(os.open(path, os.O_CREAT | os.O_RDWR, 0o600))  # jobs' environments hold secrets
            self.writer = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
            (found,) = self.writer.execute("PRAGMA user_version").fetchone()
            if found > FORMAT:
                raise PoolError(
                    f"{path} is in format {found}, and this version reads up to {FORMAT}",
                    "It has not been touched. Install the version that wrote it.",
                )
            self.writer.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;")
            if not found:
                self.writer.executescript(SCHEMA)
            self.reader = self.writer if path == ":memory:" else sqlite3.connect(path, isolation_level=None)
        except (OSError, sqlite3.Error) as error:
            raise self._damaged(error) from None

    def _damaged(self, error: Exception) -> PoolError:
        fix = "Check its owner and the disk. If it is damaged, restore it, or move it away to start an empty queue."
        return PoolError(f"cannot read the queue in {self.path}: {error}", fix)

    def load(self) -> Recovered:
        try:
            return self._load()
        except (sqlite3.Error, msgspec.DecodeError) as error:
            raise self._damaged(error) from None

    def _load(self) -> Recovered:
        recovered = Recovered(history_of=lambda number: self.history(Selection([(number, -1)]), "", forwards=True))
        cluster = None
        for number, proc, latent, ad in self.reader.execute("SELECT * FROM jobs ORDER BY cluster, proc"):
            if cluster is None or cluster.id != number:
                recovered.clusters.append(cluster := self._cluster(number))
            job = Job(cluster, proc, cluster.respelled(decode_ad(ad)))
            if latent:
                cluster.latent = cluster.latent or deque()
                cluster.latent.append(job)
            else:
                cluster.jobs[proc] = job
        for number, owner, entries in self.reader.execute("SELECT * FROM pending_events ORDER BY id"):
            recovered.events.append(PendingEvents(number, owner, msgspec.msgpack.decode(entries)))
        (last,) = self.reader.execute("SELECT max(seq) FROM sqlite_sequence WHERE name = 'clusters'").fetchone()
        recovered.last_cluster = last or 0
        (recovered.identity,) = self.reader.execute("SELECT value FROM identity").fetchone()
        return recovered

    def _cluster(self, number: int) -> Cluster:
        row = self.reader.execute("SELECT uid, ad FROM clusters WHERE id = ?", (number,)).fetchone()
        if row is None:
            raise sqlite3.DatabaseError(f"cluster {number} is missing")
        return Cluster(number, row[0], Ad.from_wire(decode_ad(row[1])))

    def stage(self, rows: Rows) -> None:
        """Quick, since it touches only memory. Nothing else may use the writer until commit() has returned."""
        self.writer.execute("BEGIN")
        for statement, parameters in rows:
            if parameters:
                self.writer.executemany(statement, parameters)

    def commit(self) -> None:
        self.writer.execute("COMMIT")

    def roll_back(self) -> None:
        with contextlib.suppress(sqlite3.Error):  # a failed commit may have done so itself
            self.writer.execute("ROLLBACK")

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
                clusters |= {number: self._cluster(number) for number in {row[1] for row in page} - clusters.keys()}
                for _, number, proc, ad in page:
                    yield Job(clusters[number], proc, clusters[number].respelled(decode_ad(ad)))
        except (sqlite3.Error, OverflowError) as error:
            raise PoolError(f"cannot search the history: {error}", "Name fewer jobs, or use a constraint.") from None

    def excess_history(self, keep: int) -> Rows:
        """Statements that forget some of the oldest records beyond `keep`; none if there are no such."""
        (newest,) = self.reader.execute("SELECT max(id) FROM history").fetchone()
        query = "SELECT id, cluster FROM history WHERE id <= ? ORDER BY id LIMIT 5000"
        oldest = self.reader.execute(query, [(newest or 0) - keep]).fetchall()
        unused = "NOT EXISTS (SELECT 1 FROM {} WHERE cluster = clusters.id)"
        forget_cluster = f"DELETE FROM clusters WHERE id = ? AND {unused.format('history')} AND {unused.format('jobs')}"
        if not oldest:
            return []
        return [
            ("DELETE FROM history WHERE id <= ?", [(oldest[-1][0],)]),
            (forget_cluster, [(number,) for number in {row[1] for row in oldest}]),
        ]
