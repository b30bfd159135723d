"""A job's directory in its owner's spool: files saved for its next run, and those of `condor_submit -spool`."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from pool_daemons.classad import to_wire
from pool_daemons.daemon.core import Helper
from pool_daemons.jobs import holds, sandbox, values
from pool_daemons.jobs.launch import raw
from pool_daemons.jobs.remote import SHARED_INPUTS, UPLOADS_INPUTS
from pool_daemons.jobs.status import COMPLETED, HELD, IDLE
from pool_daemons.schedd.job import Cluster, Job
from pool_daemons.schedd.substitution import as_run
from pool_daemons.wire.files import CopyFiles, Placement, Received, RemoveSpooled, Source, Spooled, Trouble

if TYPE_CHECKING:
    from pool_daemons.schedd.core import Schedd

COPIES_AT_ONCE = 4  # for each owner
UPLOAD_PATIENCE_SECONDS = 3600
SPOOLED_NAME = re.compile(rb"(\d{1,10})\.(?:(\d{1,10})|uploads)")
MOST_SWEPT = 1000  # at a time
Answer = Callable[[Trouble | None], object]


def is_uploaded(cluster: Cluster) -> bool:
    return cluster.ad.lookup(UPLOADS_INPUTS.lower()) is True


def awaits_upload(job: Job) -> bool:
    return "StageInFinish" not in job.own and is_uploaded(job.cluster)


def has_output(job: Job) -> bool:
    return job.status == COMPLETED and "StageInFinish" in job.own


class Spool:
    def __init__(self, core: Schedd, has_ended: Callable[[int, int], bool]) -> None:
        self.core = core
        self.has_ended = has_ended
        self.waiting: dict[str, deque[tuple[CopyFiles, Answer]]] = {}
        self.copying: dict[Helper, dict[int, Answer]] = {}
        self.staging: dict[Job, list[Answer]] = {}  # with whoever waits for each
        self.awaited: set[Cluster] = set()
        self.arriving: set[Job] = set()
        self.streams: dict[int, tuple[Helper, Answer]] = {}  # uploads and downloads

    def path(self, job: Job, part: str = "") -> bytes:
        return raw(f"{self.core.settings.spool}/users/{job.cluster.owner}/{job}/{part}".rstrip("/"))

    def uploads(self, cluster: Cluster, part: str = "") -> bytes:
        """Each upload has a directory here, named after its first job."""
        return raw(f"{self.core.settings.spool}/users/{cluster.owner}/{cluster.id}.uploads/{part}".rstrip("/"))

    # A set of saved files counts once the commit that names it is on disk, so a crash leaves a whole one.

    def saved_files(self, job: Job) -> bytes:
        number = job.own.get("SavedFilesNumber")
        return self.path(job, f"saved.{number}") if number else b""

    def next_saved_files(self, job: Job) -> bytes:
        job.own.setdefault("SavedFilesNumber", 0)  # there will be something to clean up
        return self.path(job, f"saved.{values.integer(job, 'savedfilesnumber') + 1}")

    def keep_saved_files(self, job: Job) -> None:
        self._remove(job, self.saved_files(job))
        job.count("SavedFilesNumber")
        self.core.queue.save(job)

    def forget_saved_files(self, job: Job) -> None:
        if path := self.saved_files(job):
            self._remove(job, path)
            job.own["SavedFilesNumber"] = 0

    def clean_up(self, job: Job) -> None:
        if "SavedFilesNumber" in job.own or "StageInFinish" in job.own or job in self.staging:
            self._remove(job, self.path(job))
        if is_uploaded(job.cluster) and not job.cluster.jobs and not job.cluster.latent:
            self._remove(job, self.uploads(job.cluster))
        elif "InputUpload" in job.own:
            self._remove(job, self.inputs(job)[-1].path)

    def sweep(self, shadow: Helper, message: Spooled) -> None:
        """Only on history's word: the files of a job that a damaged queue has lost may be all that is left of it."""
        unqueued = []
        for name in filter(None, map(SPOOLED_NAME.fullmatch, message.names)):
            number, proc = int(name[1]), int(name[2] or -1)
            cluster = self.core.queue.clusters.get(number)
            if cluster is None or (proc >= 0 and proc not in cluster.jobs):
                unqueued.append((name[0], number, proc))
        for directory, number, proc in unqueued[:MOST_SWEPT]:
            if self.has_ended(number, proc):
                path = raw(f"{self.core.settings.spool}/users/{shadow.account}/") + directory
                self.core.send(shadow, RemoveSpooled(path))

    def _remove(self, job: Job, path: bytes) -> None:
        if path:
            self.core.send(self.core.shadows.of(job.cluster.owner), RemoveSpooled(path))

    # Spooled jobs

    def inputs(self, job: Job) -> list[Source]:
        if "InputUpload" not in job.own:
            return [Source(self.path(job, "in"), b"")]
        parts = (f"{job.own['InputUpload']}/{part}" for part in (SHARED_INPUTS, job.proc))
        return [Source(self.uploads(job.cluster, part), b"", optional=True) for part in parts]

    def outputs(self, job: Job) -> bytes:
        return self.path(job, "out") if "StageInFinish" in job.own else b""

    def copy_in(self, job: Job) -> None:
        def done(trouble: Trouble | None) -> None:
            waiters = self.staging.pop(job)
            if not self.core.queue.holds(job):
                self._remove(job, self.path(job))
            elif trouble:
                job.own["HoldReason"] = to_wire(
                    f"its inputs were not spooled: {trouble.cause}. Release it to try again"
                )
                self.core.queue.save(job)
            else:
                self._mark_spooled(job)
            for waiter in waiters:
                waiter(trouble)

        if is_uploaded(job.cluster):
            self._await_upload(job.cluster)
        elif job not in self.staging:
            self.staging[job] = []
            self._copy(job, sandbox.inputs(job), Placement(self.path(job, "in")), True, done)

    def _mark_spooled(self, job: Job) -> None:
        job.own["StageInFinish"] = int(self.core.now)
        if self.core.queue.holds(job):
            self.core.queue.save(job)
            if job.status == HELD and job.lookup("holdreasoncode") == holds.SPOOLING_INPUT:
                self.core.actions.release(job, "Data files spooled")
        else:  # it is latent
            job.unset("HoldReason", "HoldReasonCode")
            job.status = job.own["JobStatus"] = IDLE
            self.core.queue.changes.jobs[job] = True

    def mark_uploaded(self, jobs: list[Job]) -> None:
        cluster = jobs[0].cluster
        present = {*cluster.jobs.values(), *(cluster.latent or ())}
        if not present:
            self._remove(jobs[0], self.uploads(cluster))
        for job in filter(present.__contains__, jobs):
            job.own["InputUpload"] = jobs[0].proc
            self._mark_spooled(job)

    def _await_upload(self, cluster: Cluster) -> None:
        if cluster not in self.awaited:
            self.awaited.add(cluster)
            self.core.after(UPLOAD_PATIENCE_SECONDS, partial(self._give_up, cluster))

    def _give_up(self, cluster: Cluster) -> None:
        self.awaited.discard(cluster)
        if any(job.cluster is cluster for job in self.arriving):
            self._await_upload(cluster)
            return
        if cluster.latent and awaits_upload(cluster.latent[0]):
            self.core.actions.drop_latent(cluster)
        for job in list(filter(awaits_upload, cluster.jobs.values())):
            self.core.actions.remove(job, "its inputs were never uploaded")

    def mark_fetched(self, job: Job) -> bool:
        if fetched := has_output(job) and self.core.queue.holds(job):
            job.own["StageOutFinish"] = int(self.core.now)
            self.core.queue.save(job)
        return fetched

    def empty_outputs(self, job: Job) -> None:
        """For a run whose outputs arrive in several parts."""
        if path := self.outputs(job):
            self._copy(job, [], Placement(path), True, lambda _: None)

    def copy_out(self, job: Job, answer: Answer) -> None:
        def done(trouble: Trouble | None) -> None:
            if not trouble:
                self.mark_fetched(job)
            answer(trouble)

        sources = [Source(self.outputs(job), b"", optional=True)]
        self._copy(job, sources, sandbox.placement(as_run(job)), False, done)

    def _copy(self, job: Job, sources: list[Source], placement: Placement, fresh: bool, answer: Answer) -> None:
        request = CopyFiles(next(self.core.streams.numbers), sources, placement, fresh)
        self.waiting.setdefault(job.cluster.owner, deque()).append((request, answer))
        self._advance(job.cluster.owner)

    def _advance(self, owner: str) -> None:
        while waiting := self.waiting.get(owner):
            shadow = self.core.shadows.of(owner)
            if len(copying := self.copying.setdefault(shadow, {})) >= COPIES_AT_ONCE:
                return
            request, copying[request.stream] = waiting.popleft()
            self.core.send(shadow, request)

    def copied(self, shadow: Helper, message: Received) -> None:
        trouble = message.trouble or (Trouble(message.remarks[0]) if message.remarks else None)
        if answer := self.copying.get(shadow, {}).pop(message.stream, None):
            answer(trouble)
            self._advance(shadow.account)
        elif self.streams.get(message.stream, (None,))[0] is shadow:
            self.streams[message.stream][1](trouble)

    def shadow_lost(self, shadow: Helper, reason: str) -> None:
        waiting = [answer for _, answer in self.waiting.pop(shadow.account, ())]
        waiting += [answer for user, answer in self.streams.values() if user is shadow]
        for answer in [*self.copying.pop(shadow, {}).values(), *waiting]:
            answer(Trouble(f"the owner's shadow was lost: {reason}"))

    def shadows_in_use(self) -> set[Helper]:
        self.copying = {shadow: copies for shadow, copies in self.copying.items() if copies}
        return set(self.copying)
