"""The user log of jobs that went through a gateway. The pool cannot write it, so the commands do: each job's
submission, and its ending once a command has seen that."""

from __future__ import annotations

import fcntl
import os
import time
from typing import TYPE_CHECKING

from pool_daemons.commands.gateways import command_config
from pool_daemons.commands.listing import Listing
from pool_daemons.errors import PoolError
from pool_daemons.jobs import events, values
from pool_daemons.jobs.launch import NULL, path_of, raw
from pool_daemons.jobs.log_reader import LogReader
from pool_daemons.jobs.remote import LOG_MARK
from pool_daemons.jobs.status import COMPLETED
from pool_daemons.wire.client import Unreachable, connect

if TYPE_CHECKING:
    from pool_daemons.classad import Ad
    from pool_daemons.submit import Cluster
    from pool_daemons.wire.client import Connection

FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 0.03, 5.0
PATIENCE_SECONDS = 600  # with a gateway that has stopped answering
JOBS_PER_QUERY = 400  # the history takes only so many ids at once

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
        self.pause = FIRST_PAUSE_SECONDS
        self.heard_at = time.monotonic()

    def wait(self, most_seconds: float) -> None:
        time.sleep(max(0, min(self.pause, most_seconds)))
        self.pause = min(self.pause * 1.3, LONGEST_PAUSE_SECONDS)
        try:
            self.catch_up()
        except Unreachable:
            self.schedds = {}
            if time.monotonic() - self.heard_at > PATIENCE_SECONDS:
                raise

    def catch_up(self) -> None:
        """Ask the gateways which of the jobs have ended."""
        self._read()
        for gateway in set(self.waiting.values()):
            if gateway not in self.schedds:
                self.schedds[gateway] = connect(command_config(gateway, ""), "schedd")
            self.end(ended_among(self.schedds[gateway], {job for job, at in self.waiting.items() if at == gateway}))
        self.heard_at = time.monotonic()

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


def ended_among(schedd: Connection, jobs: set[JobId]) -> dict[JobId, Ad | None]:
    """With None for a job that the pool has forgotten."""
    live = Listing(schedd, {"type": "QueryJobs", "constraint": f"JobStatus != {COMPLETED}"})
    unfinished = {row for rows in live.rows(["ClusterId", "ProcId"]) for row in rows}
    ended: dict[JobId, Ad | None] = dict.fromkeys(sorted(job for job in jobs if job not in unfinished))
    for kind in ("QueryJobs", "QueryHistory"):
        missing = [job for job, ad in ended.items() if ad is None]
        for at in range(0, len(missing), JOBS_PER_QUERY):
            found = Listing(schedd, {"type": kind, "selection": {"ids": missing[at : at + JOBS_PER_QUERY]}})
            ended |= {id_of(ad): ad for ad in found.ads()}
    return ended


def ending(job: JobId, ad: Ad | None) -> str:
    if ad is None:
        return events.event(events.ABORTED, *job, time.time(), events.aborted("the pool has no record of it for you"))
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
