"""The user log of jobs that went through a gateway. The pool cannot write it, so the commands do: each job's
submission, and its ending once a command has seen that."""

from __future__ import annotations

import fcntl
import os
import sys
import time
from typing import TYPE_CHECKING, Any

from pool_daemons.commands.gateways import command_config
from pool_daemons.commands.job_ids import WHOLE_CLUSTER
from pool_daemons.commands.listing import Listing
from pool_daemons.errors import PoolError
from pool_daemons.jobs import events, values
from pool_daemons.jobs.launch import NULL, path_of, raw
from pool_daemons.jobs.log_reader import LogReader
from pool_daemons.jobs.remote import LOG_MARK
from pool_daemons.jobs.status import COMPLETED, HELD
from pool_daemons.wire.client import Unreachable, connect

if TYPE_CHECKING:
    from pool_daemons.classad import Ad
    from pool_daemons.submit import Cluster
    from pool_daemons.wire.client import Connection

FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 0.03, 5.0
PATIENCE_SECONDS = 600  # with a gateway that has stopped answering
MOST_HOLDS_TOLD = 10
IDS_PER_QUERY = 400  # the history takes only so many ids at once

JobId = tuple[int, int]


def log_of(job: Ad) -> str:
    return "" if values.text(job, "userlog", NULL) == NULL else os.fsdecode(path_of(job, "userlog"))


def id_of(job: Ad) -> JobId:
    return values.integer(job, "clusterid"), values.integer(job, "procid")


def log_submissions(clusters: list[Cluster], gateway: str) -> None:
    texts: dict[str, list[str]] = {}
    for job in (cluster.ad(proc) for cluster in clusters for proc in range(len(cluster.jobs))):
        if path := log_of(job):
            body = events.submitted(f"<{gateway}{LOG_MARK}", values.text(job, "submiteventnotes"))
            texts.setdefault(path, []).append(events.event(events.SUBMIT, *id_of(job), time.time(), body))
    for path, lines in texts.items():
        append(path, lines)


def log_endings(jobs: list[Ad]) -> None:
    by_log: dict[str, dict[JobId, Ad | None]] = {}
    for job in jobs:
        by_log.setdefault(log_of(job), {})[id_of(job)] = job
    for path, ended in by_log.items():
        if os.path.isfile(path):
            log = RemoteLog(path)
            log.end(ended)
            log.reader.close()


class RemoteLog:
    def __init__(self, path: str) -> None:
        self.reader = LogReader(path)
        self.waiting: dict[JobId, str] = {}  # with each job's gateway
        self.schedds: dict[str, Connection] = {}
        self.held: set[JobId] = set()
        self.pause = FIRST_PAUSE_SECONDS
        self.heard_at = time.monotonic()

    def wait(self, wanted: set[JobId], most_seconds: float) -> None:
        time.sleep(max(0, min(self.pause, most_seconds)))
        self.pause = min(self.pause * 1.3, LONGEST_PAUSE_SECONDS)
        try:
            self.catch_up(wanted)
        except Unreachable:
            self.schedds = {}
            if time.monotonic() - self.heard_at > PATIENCE_SECONDS:
                raise

    def catch_up(self, wanted: set[JobId]) -> None:
        """Ask the gateways which of the jobs have ended."""
        self._read()
        for gateway in {at for job, at in self.waiting.items() if job in wanted}:
            if gateway not in self.schedds:
                self.schedds[gateway] = connect(command_config(gateway, ""), "schedd")
            jobs = {job for job in wanted if self.waiting.get(job) == gateway}
            statuses, ended = look_up(self.schedds[gateway], jobs)
            self.end(ended)
            self._tell_of_holds(self.schedds[gateway], {job for job in jobs if statuses.get(job) == HELD})
        self.heard_at = time.monotonic()

    def _tell_of_holds(self, schedd: Connection, held: set[JobId]) -> None:
        """Nothing else would say why the wait goes on."""
        news = sorted(held - self.held)
        self.held |= held
        for listing in ask_about(schedd, "QueryJobs", news[:MOST_HOLDS_TOLD]):
            for job in listing.ads(["ClusterId", "ProcId", "HoldReason"]):
                reason = events.line(values.text(job, "holdreason"))
                print("WARNING: job {}.{} is held: {}".format(*id_of(job), reason), file=sys.stderr)

    def end(self, jobs: dict[JobId, Ad | None]) -> None:
        fcntl.flock(self.reader.file, fcntl.LOCK_EX)  # another command may be at it too
        self._read()
        if news := [ending(job, ad) for job, ad in jobs.items() if job in self.waiting]:
            append(self.reader.path, news)
        fcntl.flock(self.reader.file, fcntl.LOCK_UN)

    def _read(self) -> None:
        for event in self.reader.events():
            if event.code == events.SUBMIT and event.lines[0].endswith(LOG_MARK):
                self.waiting[event.cluster, event.proc] = event.lines[0].removesuffix(LOG_MARK).rpartition("<")[2]
            elif event.code in (events.TERMINATED, events.ABORTED):
                self.waiting.pop((event.cluster, event.proc), None)


def look_up(schedd: Connection, jobs: set[JobId]) -> tuple[dict[JobId, int], dict[JobId, Ad | None]]:
    """The jobs' statuses, and the ads of those that have ended.

    There is no ad for one that max_materialize still kept out of the queue when its cluster was removed.
    """
    clusters = sorted({(cluster, WHOLE_CLUSTER) for cluster, _ in jobs})
    statuses = statuses_in(ask_about(schedd, "QueryJobs", clusters))
    live = {job for job, status in statuses.items() if status != COMPLETED}
    clusters = sorted({(cluster, WHOLE_CLUSTER) for cluster, _ in jobs - statuses.keys()})
    statuses |= statuses_in(ask_about(schedd, "QueryHistory", clusters))
    if unknown := {cluster for cluster, _ in jobs} - {cluster for cluster, _ in statuses}:
        fix = "It may be another identity's, or too old for the history. Name the cluster to wait for after the log."
        raise PoolError(f"the pool has no record of a cluster {min(unknown)} of yours", fix)
    growing = {cluster for cluster, _ in live}
    ended: dict[JobId, Ad | None] = {
        job: None for job in sorted(jobs - live) if job in statuses or job[0] not in growing
    }
    for kind in ("QueryJobs", "QueryHistory"):
        wanted = [job for job, ad in ended.items() if ad is None and job in statuses]
        ended |= {id_of(ad): ad for listing in ask_about(schedd, kind, wanted) for ad in listing.ads()}
    return statuses, ended


def ask_about(schedd: Connection, kind: str, ids: list[JobId]) -> list[Listing]:
    parts = (ids[at : at + IDS_PER_QUERY] for at in range(0, len(ids), IDS_PER_QUERY))
    return [Listing(schedd, {"type": kind, "selection": {"ids": part}}) for part in parts]


def statuses_in(listings: list[Listing]) -> dict[Any, Any]:
    chunks = (rows for listing in listings for rows in listing.rows(["ClusterId", "ProcId", "JobStatus"]))
    return {(cluster, proc): status for rows in chunks for cluster, proc, status in rows}


def ending(job: JobId, ad: Ad | None) -> str:
    if ad is None:
        return events.event(
            events.ABORTED, *job, time.time(), events.aborted("it was removed before it entered the queue")
        )
    at = values.integer(ad, "enteredcurrentstatus")
    if values.integer(ad, "jobstatus") != COMPLETED:
        return events.event(events.ABORTED, *job, at, events.aborted(values.text(ad, "removereason")))
    status = -values.integer(ad, "exitsignal") if values.flag(ad, "exitbysignal") else values.integer(ad, "exitcode")
    sent, received = values.integer(ad, "bytessent"), values.integer(ad, "bytesrecvd")
    return events.event(events.TERMINATED, *job, at, events.terminated(ad, status, sent, received, at, []))


def append(path: str, texts: list[str]) -> None:
    try:
        with open(path, "ab") as log:
            log.write(raw("".join(texts)))
    except OSError as error:
        raise PoolError(f"cannot write the log {path}: {error.strerror}") from None
