"""Noticing a worker that keeps failing jobs which succeed elsewhere.

It is set aside for that owner alone: otherwise one user could close any machine by failing on it on purpose.
"""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

from pool_daemons.schedd.job import Job
from pool_daemons.wire.runs import SetAside

if TYPE_CHECKING:
    from pool_daemons.schedd.core import Schedd
    from pool_daemons.schedd.workers import Worker

FAILURES_IN_A_ROW = 5
SUCCESSES_ELSEWHERE = 3
SUCCESS_SHARE_ELSEWHERE = 0.9
SET_ASIDE_SECONDS = 3600


class Suspects:
    def __init__(self, core: Schedd) -> None:
        self.core = core
        self.streaks: dict[str, dict[Worker, int]] = {}  # each owner's failures in a row
        self.bans: dict[str, frozenset[str]] = {}

    def banned(self, owner: str) -> frozenset[str]:
        return self.bans.get(owner, frozenset())

    def observe(self, job: Job, worker: Worker, succeeded: bool) -> None:
        cluster = job.cluster
        results: Counter[tuple[str, bool]] = cluster.cache.setdefault("results", Counter())
        results[worker.host, succeeded] += 1
        streaks = self.streaks.setdefault(cluster.owner, {})
        if succeeded:
            streaks.pop(worker, None)
        else:
            streaks[worker] = streaks.get(worker, 0) + 1
        # A broken host fails jobs quickly, so the successes that convict it may well come later.
        for suspect in [worker] if not succeeded else list(streaks):
            if streaks[suspect] >= FAILURES_IN_A_ROW and stands_out(results, suspect.host):
                self._set_aside(cluster.owner, suspect, streaks.pop(suspect))

    def _set_aside(self, owner: str, worker: Worker, failures: int) -> None:
        reason = f"{failures} jobs of {owner} in a row failed on {worker.host}, and jobs like them succeed elsewhere"
        self.core.note(f"WARNING: {reason}; it gets none of that user's jobs for {SET_ASIDE_SECONDS} s")
        self.core.workers.tell(worker, SetAside(reason, SET_ASIDE_SECONDS))
        self._change(owner, self.banned(owner) | {worker.host})
        self.core.after(SET_ASIDE_SECONDS, lambda: self._change(owner, self.banned(owner) - {worker.host}))

    def pardon_all(self) -> None:
        for owner in list(self.bans):
            self._change(owner, frozenset())

    def _change(self, owner: str, hosts: frozenset[str]) -> None:
        self.bans[owner] = hosts
        if not hosts:
            del self.bans[owner]
        self.core.groups.regroup()


def stands_out(results: Counter[tuple[str, bool]], host: str) -> bool:
    elsewhere = Counter[bool]()
    for (other, succeeded), count in results.items():
        elsewhere[succeeded] += count if other != host else 0
    enough = max(SUCCESSES_ELSEWHERE, SUCCESS_SHARE_ELSEWHERE * elsewhere.total())
    return results[host, False] > 0 and elsewhere[True] >= enough
