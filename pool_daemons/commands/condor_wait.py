"""condor_wait: wait until the jobs in a user log have ended."""

from __future__ import annotations

import sys
import time

from pool_daemons.commands import cli
from pool_daemons.commands.cells import printable
from pool_daemons.commands.cli import Arguments, Flag
from pool_daemons.commands.job_ids import WHOLE_CLUSTER, job_id
from pool_daemons.errors import PoolError
from pool_daemons.jobs import log_reader
from pool_daemons.jobs.log_reader import Event, LogReader, Watch
from pool_daemons.jobs.remote import LOG_MARK

USAGE = "condor_wait [options] LOG [CLUSTER | CLUSTER.PROC]"
FLAGS = [
    Flag("w|ait", "SECONDS", "give up after this long"),
    Flag("n|um", "N", "wait for this many jobs to end, not for all"),
    Flag("s|tatus", "", "print a line as each job is submitted, starts and ends"),
    Flag("e|cho", "", "print each event"),
    Flag("d|ebug a|llevents", "", "accepted; have no effect"),
]
NEWS = {
    log_reader.SUBMIT: "submitted",
    log_reader.EXECUTE: "executing on host",
    log_reader.TERMINATED: "completed",
    log_reader.ABORTED: "aborted",
}


class Progress:
    def __init__(self, wanted: int) -> None:
        self.wanted = wanted
        self.waiting: set[tuple[int, int]] = set()
        self.ended = 0
        self.remote: set[tuple[int, int]] = set()  # jobs that went through a gateway

    def note(self, event: Event) -> None:
        job = (event.cluster, event.proc)
        if event.code in (log_reader.SUBMIT, log_reader.CLUSTER_SUBMIT):
            self.waiting.add(job)
            if event.lines[0].endswith(LOG_MARK):
                self.remote.add(job)
        elif event.code == log_reader.CLUSTER_REMOVE:  # a cluster that makes its jobs late has made them all
            self.waiting.discard(job)
        elif event.code in (log_reader.TERMINATED, log_reader.ABORTED):
            self.waiting.discard(job)
            self.ended += 1

    def is_over(self) -> bool:
        return self.ended >= self.wanted if self.wanted else not self.waiting


def main() -> int:
    return cli.run(condor_wait, USAGE, FLAGS)


def condor_wait(arguments: Arguments) -> int:
    if len(arguments.words) not in (1, 2):
        raise PoolError("name one log, and at most one job or cluster", f"Write {USAGE}.")
    path, *job = arguments.words
    chosen = job_id(job[0]) if job else None
    if job and not chosen:
        raise PoolError(f"{job[0]!r} is not a job id", "Write CLUSTER or CLUSTER.PROC.")
    if "num" in arguments and arguments.integer("num", 0) < 1:
        raise PoolError("-num must be 1 or more")
    deadline = time.monotonic() + (arguments.integer("wait", 0) if "wait" in arguments else float("inf"))
    log, progress, watch = LogReader(path), Progress(arguments.integer("num", 0)), None
    reporting = "echo" in arguments or "status" in arguments
    remote_log = None
    while True:
        for event in log.events():
            if not chosen or (event.cluster == chosen[0] and chosen[1] in (WHOLE_CLUSTER, event.proc)):
                progress.note(event)
                if reporting:
                    report(event, arguments)
        sys.stdout.flush()
        if progress.is_over():
            break
        if not remote_log and not progress.waiting.isdisjoint(progress.remote):
            from pool_daemons.commands.remote_logs import RemoteLog

            (remote_log := RemoteLog(path)).catch_up(progress.waiting)
            continue
        if time.monotonic() >= deadline:
            print("Time expired.")
            return 1
        if remote_log:
            remote_log.wait(progress.waiting, deadline - time.monotonic())
        elif watch:
            watch.wait(deadline - time.monotonic())
        else:
            watch = Watch([path])  # and read again, as an event may have come meanwhile
    if not progress.ended:
        print(f"WARNING: {path} mentions no {f'job {job[0]}' if job else 'jobs'}.", file=sys.stderr)
    print(f"Specified number of jobs ({progress.wanted}) done." if progress.wanted else "All jobs done.")
    if progress.remote:
        print("Their output stays in the pool until condor_transfer_data fetches it.", file=sys.stderr)
    return 0


def report(event: Event, arguments: Arguments) -> None:
    if "echo" in arguments:
        print(*("\t".join(map(printable, line.split("\t"))) for line in event.lines), log_reader.END_OF_EVENT, sep="\n")
    if "status" in arguments and event.code in NEWS:
        host = event.lines[0].partition("on host:")[2] if event.code == log_reader.EXECUTE else ""
        print(f"{event.cluster}.{event.proc}.0 {NEWS[event.code]}{printable(host)}")
