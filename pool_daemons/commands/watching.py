"""The progress of batches of jobs, followed in the queue or in user logs."""

from __future__ import annotations

import time

from pool_daemons.commands import job_tables
from pool_daemons.commands.cells import printable
from pool_daemons.jobs import log_reader
from pool_daemons.jobs.log_reader import LogReader, Watch

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pool_daemons.commands.listing import Listing

DONE, RUN, IDLE, HOLD = range(4)
STATE_AFTER = {
    log_reader.SUBMIT: IDLE,
    log_reader.EXECUTE: RUN,
    log_reader.EVICTED: IDLE,
    log_reader.RECONNECT_FAILED: IDLE,
    log_reader.TERMINATED: DONE,
    log_reader.ABORTED: DONE,
    log_reader.HELD: HOLD,
    log_reader.RELEASED: IDLE,
}
PAUSE_SECONDS = 0.5


class Row:
    def __init__(self, name: str, counts: list[int], first: tuple[int, int], last: tuple[int, int]) -> None:
        self.name = name
        self.counts = counts  # indexed by DONE, RUN, IDLE and HOLD
        self.first = first
        self.last = last


class QueueFollower:
    """Remembers batches that have left the queue, so that they show as done."""

    def __init__(self, queue: Listing, names: list[str]) -> None:
        self.queue = queue
        self.names = names
        self.seen: dict[tuple[str, str], Row] = {}

    def rows(self) -> list[Row]:
        for row in self.seen.values():
            row.counts = [sum(row.counts), 0, 0, 0]
        for batch in self.queue.batches():
            name = printable(batch["name"])
            if not self.names or name in self.names:
                row = Row(name, list(job_tables.progress(batch)), batch["first"], batch["last"])
                row.counts[IDLE] += batch["unsubmitted"]
                earlier = self.seen.get((batch["owner"], name), row)
                row.counts[DONE] += max(sum(earlier.counts) - sum(row.counts), 0)
                row.first, row.last = min(row.first, earlier.first), max(row.last, earlier.last)
                self.seen[batch["owner"], name] = row
        return list(self.seen.values())

    def wait(self) -> None:
        time.sleep(PAUSE_SECONDS)


class LogFollower:
    def __init__(self, paths: list[str]) -> None:
        self.logs = {LogReader(path): dict[tuple[int, int], int]() for path in paths}
        self.watch = Watch(paths)

    def rows(self) -> list[Row]:
        rows = []
        for log, states in self.logs.items():
            for event in log.events():
                if event.code in STATE_AFTER:
                    states[event.cluster, event.proc] = STATE_AFTER[event.code]
            if states:
                counts = list(map(list(states.values()).count, (DONE, RUN, IDLE, HOLD)))
                rows.append(Row(printable(log.path), counts, min(states), max(states)))
        return rows

    def wait(self) -> None:
        time.sleep(PAUSE_SECONDS / 5)  # a busy log would otherwise redraw the screen for every event
        self.watch.wait()
