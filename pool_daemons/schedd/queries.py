"""Reading the queue and its history."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING

from pool_daemons.daemon.listing import constraint_test, in_slices, send_listing
from pool_daemons.jobs import values
from pool_daemons.schedd import doors
from pool_daemons.schedd.cluster_ads import send_by_cluster
from pool_daemons.schedd.discreet import Discreet, may_differ
from pool_daemons.schedd.job import Cluster, Job
from pool_daemons.schedd.privacy import Public
from pool_daemons.schedd.queue import jobs_of, no_counts
from pool_daemons.schedd.sieve import Sieve
from pool_daemons.wire.link import Link
from pool_daemons.wire.message import Done
from pool_daemons.wire.requests import Batch, Batches, QueryBatches, QueryHistory, QueryJobs, QueueTotals, Selection

if TYPE_CHECKING:
    from pool_daemons.schedd.main import ScheduleDaemon

BATCHES_PER_MESSAGE = 2000
LONGEST_BATCH_NAME = 1000
MOST_WARNINGS = 20
NOBODY = ":"  # no account has this name


class Queries:
    def __init__(self, daemon: ScheduleDaemon) -> None:
        self.daemon = daemon
        self.queue = daemon.core.queue

    def _scope(self, link: Link, selection: Selection) -> tuple[str, str]:
        """The one owner to list, and the one whose secrets may be shown; empty for all."""
        if link.peer.door and not link.peer.door.user:  # whatever an anonymous reader asked for
            selection.discreet = True
        if self.daemon.is_super(link):
            return "", ""
        user = link.peer.user
        return user if selection.mine or link.peer.guest else "", user if self.daemon.has_account(link) else NOBODY

    def _select(self, link: Link, selection: Selection, owner: str) -> Iterator[doors.Choice]:
        return doors.within_reach(self.queue.select(selection, owner), link.peer)

    def _visible(self, jobs: Iterable[Job], reader: str, selection: Selection) -> Iterator[Job]:
        if selection.discreet:
            return map(Discreet, jobs)
        return (job if reader in ("", job.cluster.owner) else Public(job) for job in jobs)

    def _sieve(self, link: Link, constraint: str, reader: str, selection: Selection) -> Sieve:
        def is_shown(cluster: Cluster, key: str) -> bool:
            return (reader in ("", cluster.owner) and not selection.discreet) or not may_differ(key)

        return Sieve(link, constraint, is_shown)

    def _totals(self, link: Link, matched: list[int]) -> QueueTotals:
        settings, user = self.daemon.core.settings, link.peer.user
        mine = self.queue.counts_of.get(user) or no_counts()
        if link.peer.guest:
            counts = (cluster.counts for cluster, _ in self._select(link, Selection(), user))
            mine = list(map(sum, zip(no_counts(), *counts, strict=True)))
        warnings = [] if link.peer.door else self._warnings(link)
        return QueueTotals(settings.name, settings.address, user, matched, mine, self.queue.counts, warnings)

    def _warnings(self, link: Link) -> list[str]:
        core, trouble = self.daemon.core, self.daemon.committer.trouble
        owner = "" if self.daemon.is_super(link) else link.peer.user if self.daemon.has_account(link) else NOBODY
        lines = [*([str(trouble)] if trouble else []), *core.stalls.warnings(owner)]
        for worker in core.workers.by_address.values():
            runs = () if worker.link else worker.runs.values()
            if count := sum(owner in ("", run.job.cluster.owner) for run in runs):
                lines.append(
                    f"{worker.host} is out of reach, with {count} job(s), which leave it when their lease ends."
                )
        return [line.encode(errors="replace").decode() for line in lines[:MOST_WARNINGS]]

    async def jobs(self, link: Link, query: QueryJobs) -> Done:
        owner, reader = self._scope(link, query.selection)
        choices = self._select(link, query.selection, owner)
        chosen: Iterable[Job] = (job for choice in choices for job in jobs_of(*choice))
        if query.constraint and (query.limit is None or query.limit < 0):
            sieve = self._sieve(link, query.constraint, reader, query.selection)
            chosen = [
                job async for some in in_slices(link, choices) for each in some for job in await sieve.jobs(*each)
            ]
        matched = no_counts()

        def count(job: Job) -> None:
            matched[job.status] += 1

        send = send_by_cluster if query.by_cluster else send_listing
        await send(link, query, self._visible(chosen, reader, query.selection), count)
        link.send(self._totals(link, matched))
        return Done()

    async def history(self, link: Link, query: QueryHistory) -> Done:
        owner, reader = self._scope(link, query.selection)
        if not self.daemon.committer.trouble:
            await self.daemon.durable()  # a job that has left the queue is found here
        jobs = self.daemon.store.history(query.selection, owner, query.forwards)
        reached = (lambda job: doors.reaches(link.peer, job.cluster)) if link.peer.guest else None
        send = send_by_cluster if query.by_cluster else send_listing
        await send(link, query, self._visible(jobs, reader, query.selection), only=reached)
        return Done()

    async def batches(self, link: Link, query: QueryBatches) -> Done:
        owner, reader = self._scope(link, query.selection)
        test, summary = constraint_test(query.constraint), Summary()
        sieve = self._sieve(link, query.constraint, reader, query.selection)
        async for choices in in_slices(link, self._select(link, query.selection, owner)):
            for cluster, procs in choices:
                if test is None and procs is None and "jobbatchname" not in cluster.spellings:
                    for first in self._visible(islice(cluster.jobs.values(), 1), reader, query.selection):
                        summary.add_cluster(first)
                    continue
                likely = await sieve.jobs(cluster, procs)
                async for jobs in in_slices(link, self._visible(likely, reader, query.selection)):
                    for job in filter(test, jobs):
                        summary.add_job(job)
        batches = [] if query.totals_only else list(summary.batches.values())
        for at in range(0, len(batches), BATCHES_PER_MESSAGE):
            link.send(Batches(batches[at : at + BATCHES_PER_MESSAGE]))
        link.send(self._totals(link, summary.matched))
        return Done()


class Summary:
    """The rows of condor_q's default view. Whole clusters are added from their counters."""

    def __init__(self) -> None:
        self.batches: dict[tuple[str, str], Batch] = {}
        self.matched = no_counts()
        self.counted: set[tuple[str, int]] = set()
        self.dags: set[tuple[str, str]] = set()

    def add_cluster(self, first: Job) -> None:
        self._add(first, next(reversed(first.cluster.jobs)), enumerate(first.cluster.counts))

    def add_job(self, job: Job) -> None:
        self._add(job, job.proc, [(job.status, 1)])

    def _add(self, job: Job, last: int, counts: Iterable[tuple[int, int]]) -> None:
        cluster, nodes, dag = job.cluster, values.integer(job, "dag_nodestotal"), values.integer(job, "dagmanjobid")
        default = f"DAG: {dag or cluster.id}" if dag or nodes else f"ID: {cluster.id}"
        name = values.text(job, "jobbatchname")[:LONGEST_BATCH_NAME].encode(errors="replace").decode() or default
        key, first = (cluster.owner, name), (cluster.id, job.proc)
        batch = self.batches.get(key)
        if batch is None:
            batch = self.batches[key] = Batch(*key, values.integer(job, "qdate"), 0, no_counts(), first, first)
        if nodes:  # a DAG's row counts its nodes, and not the job that runs them
            self.dags.add(key)
            batch.total += nodes
            begun = sum(values.integer(job, f"dag_nodes{state}") for state in ("done", "failed", "queued"))
            batch.unsubmitted += max(nodes - begun, 0)
        else:
            batch.first, batch.last = batch.first if any(batch.counts) else first, (cluster.id, last)
            if key not in self.dags and (name, cluster.id) not in self.counted:
                self.counted.add((name, cluster.id))
                batch.total += values.integer(job, "totalsubmitprocs")
        for status, count in counts:
            self.matched[status] += count
            batch.counts[status] += 0 if nodes else count
