"""Ruling jobs out of a query cheaply. Whatever passes here is still tested against the whole constraint.

A clause reads few attributes, and most jobs agree on those. So it is evaluated once for each combination of values, and
the rest is done by loops that run inside Python itself.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import compress
from operator import attrgetter
from typing import Any

from pool_daemons.classad import Expr, evaluate, is_true, referenced_names
from pool_daemons.daemon.listing import in_slices, parse_typed
from pool_daemons.schedd.job import Cluster, Job
from pool_daemons.schedd.queue import jobs_of
from pool_daemons.wire.link import Link

JOBS_AT_ONCE = 4000
FEWEST_JOBS = 20  # in a cluster that is worth the preparation
MOST_CLAUSES = 16
MOST_VERDICTS = 100_000
# Only these are equal exactly when they are the same value. An expression may also read further attributes.
PLAIN = {int, str, type(None)}
FIELDS = {"ProcId": "proc", "JobStatus": "status"}  # quicker to read, and always whole numbers


class Sieve:
    def __init__(self, link: Link | None, constraint: str, is_shown: Callable[[Cluster, str], bool]) -> None:
        """`is_shown` says whether the caller sees an attribute of that cluster's jobs as it is."""
        parsed = parse_typed(constraint, "constraint") if constraint.strip() else True
        self.clauses = parsed.conjuncts()[:MOST_CLAUSES] if isinstance(parsed, Expr) else []
        self.link = link
        self.is_shown = is_shown
        self.verdicts: dict[object, dict[Any, bool]] = {}

    async def jobs(self, cluster: Cluster, procs: list[int] | None) -> list[Job]:
        jobs = jobs_of(cluster, procs)
        for clause in self.clauses:
            if len(jobs) < FEWEST_JOBS:
                break
            roots = [name for scope, name in clause.references if scope != "target"]
            keys, _, is_volatile = referenced_names(Job(cluster, 0, {}), roots)
            is_usable = not (is_volatile or clause.volatile or clause.opaque or "globaljobid" in keys)
            if is_usable and all(self.is_shown(cluster, key) for key in keys):
                jobs = await self._passing(clause, sorted(keys), cluster, jobs)
        return jobs

    async def _passing(self, clause: Expr, keys: list[str], cluster: Cluster, jobs: list[Job]) -> list[Job]:
        names = [cluster.spellings[key] for key in keys if key in cluster.spellings]
        shared = repr([cluster.ad.lookup(key) for key in keys])
        if sum(map(len, self.verdicts.values())) > MOST_VERDICTS:
            self.verdicts.clear()
        verdicts = self.verdicts.setdefault((clause, shared, *names), {})
        if names in ([], ["JobStatus"]):  # the cluster's counters tell which values there are
            present = {status for status, count in enumerate(cluster.counts) if count} if names else {None}
            await self._judge(clause, Job(cluster, 0, {}), names, present.difference(verdicts), verdicts)
            if len(outcomes := set(map(verdicts.__getitem__, present))) == 1:
                return jobs if outcomes.pop() else []
        passing: list[Job] = []
        async for starts in in_slices(self.link, range(0, len(jobs), JOBS_AT_ONCE)):
            for start in starts:
                some = jobs[start : start + JOBS_AT_ONCE]
                columns = [column(some, name) for name in names]
                if all(
                    name in FIELDS or PLAIN.issuperset(map(type, values))
                    for name, values in zip(names, columns, strict=False)
                ):
                    rows = columns[0] if len(columns) == 1 else list(zip(*columns, strict=True))
                    try:
                        passing += list(compress(some, map(verdicts.__getitem__, rows)))
                    except KeyError:
                        await self._judge(clause, Job(cluster, 0, {}), names, set(rows).difference(verdicts), verdicts)
                        passing += compress(some, map(verdicts.__getitem__, rows))
                else:
                    passing += some
        return passing

    async def _judge(
        self, clause: Expr, example: Job, names: list[str], rows: Iterable[Any], verdicts: dict[Any, bool]
    ) -> None:
        async for some in in_slices(self.link, rows):
            for row in some:
                example.own = {names[0]: row} if len(names) == 1 else dict(zip(names, row or (), strict=True))
                verdicts[row] = is_true(evaluate(clause, example))


def column(jobs: list[Job], name: str) -> list[Any]:
    if name in FIELDS:
        return list(map(attrgetter(FIELDS[name]), jobs))
    return [job.own.get(name) for job in jobs]
