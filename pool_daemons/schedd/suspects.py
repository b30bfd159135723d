"""Noticing a worker that keeps failing jobs which do well elsewhere.

It is set aside for that owner alone: otherwise one user could close any machine by failing on it on purpose.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pool_daemons.schedd.job import Cluster, Job
from pool_daemons.wire.runs import SetAside

if TYPE_CHECKING:
    from pool_daemons.schedd.core import Schedd
    from pool_daemons.schedd.workers import Worker

FAILURES_IN_A_ROW = 5
SUCCESSES_ELSEWHERE = 3
SUCCESS_SHARE_ELSEWHERE = 0.9
FIRST_PAUSE_SECONDS = 10
SET_ASIDE_SECONDS = 3600


@dataclass
class Streak:
    """One owner's failures in a row on one host."""

    failures: int = 0
    pause: float = 0  # the length of the latest
    until: float = 0


class Suspects:
    def __init__(self, core: Schedd) -> None:
        self.core = core
        self.streaks: dict[str, dict[Worker, Streak]] = {}
        self.bans: dict[str, frozenset[str]] = {}

    def banned(self, owner: str) -> frozenset[str]:
        return self.bans.get(owner, frozenset())

    def observe(self, job: Job, worker: Worker, succeeded: bool) -> None:
        cluster = job.cluster
        if "results" not in cluster.cache:
            cluster.cache["results"] = Counter()
        cluster.cache["results"][worker.host, succeeded] += 1
        streaks = self.streaks.setdefault(cluster.owner, {})
        if not succeeded:
            streaks.setdefault(worker, Streak()).failures += 1
        elif streaks.pop(worker, None) and worker.host in self.banned(cluster.owner):
            self._update(cluster.owner)
        # A broken host fails jobs quickly, so the successes that convict it may well come later.
        for suspect in list(streaks) if succeeded else [worker]:
            if streaks[suspect].failures >= FAILURES_IN_A_ROW:
                self._judge(cluster, suspect, streaks[suspect], has_just_failed=not succeeded)

    def pardon_all(self) -> None:
        self.streaks.clear()
        for owner in list(self.bans):
            self._update(owner)

    def _judge(self, cluster: Cluster, worker: Worker, streak: Streak, has_just_failed: bool) -> None:
        results: Counter[tuple[str, bool]] = cluster.cache["results"]
        if not results[worker.host, False]:
            return
        elsewhere = Counter[bool]()
        for (host, succeeded), count in results.items():
            elsewhere[succeeded] += count if host != worker.host else 0
        is_aside = streak.until > self.core.uptime
        if elsewhere[True] >= max(SUCCESSES_ELSEWHERE, SUCCESS_SHARE_ELSEWHERE * elsewhere.total()):
            if not is_aside or streak.pause < SET_ASIDE_SECONDS:
                self._set_aside(cluster.owner, worker, streak, SET_ASIDE_SECONDS, "succeed")
        # Long jobs have not succeeded anywhere yet, and by the time they do this host will have failed all the rest.
        elif has_just_failed and not is_aside and not elsewhere[False] and self._runs_elsewhere(cluster, worker):
            pause = min(max(4 * streak.pause, FIRST_PAUSE_SECONDS), SET_ASIDE_SECONDS)
            self._set_aside(cluster.owner, worker, streak, pause, "keep running")

    def _runs_elsewhere(self, cluster: Cluster, worker: Worker) -> bool:
        others = (other for other in self.core.workers.by_address.values() if other is not worker)
        return any(run.job.cluster is cluster and run.has_started for other in others for run in other.runs.values())

    def _set_aside(self, owner: str, worker: Worker, streak: Streak, seconds: float, fate: str) -> None:
        core = self.core
        streak.pause, streak.until = seconds, core.uptime + seconds
        reason = f"{streak.failures} jobs of {owner} in a row failed on {worker.host}, while others {fate} elsewhere"
        core.note(f"WARNING: {reason}; it gets none of that user's jobs for {seconds:.0f} s")
        core.workers.tell(worker, SetAside(owner, reason, seconds))
        self._update(owner)
        core.after(seconds, lambda: self._update(owner))

    def _update(self, owner: str) -> None:
        streaks = self.streaks.get(owner, {})
        hosts = frozenset(worker.host for worker, streak in streaks.items() if streak.until > self.core.uptime)
        if hosts != self.banned(owner):
            self.bans = {name: banned for name, banned in (self.bans | {owner: hosts}).items() if banned}
            self.core.groups.regroup()
