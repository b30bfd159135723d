"""condor_tail: show the end of a running job's output."""

from __future__ import annotations

import sys
import time

from pool_daemons.commands import cli, targets
from pool_daemons.commands.cli import Arguments, Flag
from pool_daemons.commands.job_ids import job_id
from pool_daemons.commands.listing import Listing
from pool_daemons.errors import PoolError
from pool_daemons.jobs import status

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pool_daemons.wire.client import Connection

USAGE = "condor_tail [options] CLUSTER.PROC [FILE]..."
FLAGS = [
    Flag("f|ollow", "", "keep printing what is added, until the run ends"),
    Flag("s|tderr", "", "also show standard error"),
    Flag("no|-stdout", "", "leave out standard output"),
    Flag("m|axbytes", "N", "start this many bytes before the end (1024)"),
    Flag("au|to-retry", "", "wait for an idle job to start"),
    *targets.HOST_FLAGS,
]
CHUNK_BYTES = 1 << 18
PAUSE_SECONDS = 0.25


class Tail:
    def __init__(self, schedd: Connection, job: tuple[int, int], offsets: dict[str, int]) -> None:
        self.schedd = schedd
        self.job = job
        self.offsets = offsets

    def job_status(self) -> object:
        """None once it has left the queue."""
        listing = Listing(self.schedd, {"type": "QueryJobs", "selection": {"ids": [self.job]}})
        return next(iter([row[0] for rows in listing.rows(["JobStatus"]) for row in rows]), None)

    def copy(self, file: str, most: float = float("inf")) -> None:
        while most > 0:
            limit = int(min(most, CHUNK_BYTES))
            reply = self.schedd.ask(
                {"type": "Tail", "job": self.job, "file": file, "offset": self.offsets[file], "limit": limit}
            )
            self.offsets[file] = reply["offset"]
            stream = sys.stderr if file == "stderr" else sys.stdout
            stream.buffer.write(reply["data"])
            stream.buffer.flush()
            most = most - len(reply["data"]) if reply["data"] else 0

    def follow(self) -> None:
        try:
            while True:
                time.sleep(PAUSE_SECONDS)
                for file in self.offsets:
                    self.copy(file)
        except PoolError:
            time.sleep(PAUSE_SECONDS)  # the execute host knows of the end a moment before the schedd
            if self.job_status() == status.RUNNING:
                raise


def main() -> int:
    return cli.run(condor_tail, USAGE, FLAGS)


def condor_tail(arguments: Arguments) -> int:
    job = job_id(arguments.words[0]) if arguments.words else None
    if not job:
        raise PoolError("no job was named", f"Write {USAGE}.")
    files = ["stdout"] * ("no-stdout" not in arguments) + ["stderr"] * ("stderr" in arguments) + arguments.words[1:]
    size = min(arguments.integer("maxbytes", 1024), 1 << 62)
    if size < 1 or not files:
        raise PoolError("there is nothing to show", "Name a file or -stderr, and keep -maxbytes above 0.")
    tail = Tail(targets.reach(arguments, "schedd"), (job[0], max(job[1], 0)), dict.fromkeys(files, -size))
    while (state := tail.job_status()) == status.IDLE and "auto-retry" in arguments:
        time.sleep(PAUSE_SECONDS)
    if state is None:
        raise PoolError(f"No such job: {arguments.words[0]}", "If it has finished, read its output file.")
    for file in files:
        tail.copy(file, size)
    if "follow" in arguments:
        tail.follow()
    return 0
