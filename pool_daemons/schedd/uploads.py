"""Spooled files on their way between a door and their owner's shadow."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from pool_daemons.jobs.launch import raw
from pool_daemons.schedd import doors
from pool_daemons.schedd.job import Cluster, Job
from pool_daemons.schedd.spool import Answer, awaits_upload, has_output
from pool_daemons.wire.files import Cancel, Placement, Received, ReceiveOutputs, SendInputs, Source, Trouble
from pool_daemons.wire.link import Link
from pool_daemons.wire.requests import DownloadOutputs, UploadInputs

if TYPE_CHECKING:
    from pool_daemons.schedd.main import ScheduleDaemon

STREAMS_PER_LINK = 8
JOBS_PER_DOWNLOAD = 5000
CANCELLED = Trouble("the transfer was cancelled")


class Uploads:
    def __init__(self, daemon: ScheduleDaemon) -> None:
        self.daemon = daemon
        self.core = daemon.core
        self.open: dict[Link, dict[int, Answer]] = {}

    def upload(self, link: Link, request: UploadInputs) -> None:
        core, cluster = self.core, self._own_cluster(link, request.cluster)
        present = cluster.jobs | {job.proc: job for job in cluster.latent or ()} if cluster else {}
        jobs = [present[proc] for proc in dict.fromkeys(request.procs) if proc in present]
        waiting = all(awaits_upload(job) and job not in core.spool.arriving for job in jobs)
        if not cluster or not jobs or not waiting or len(jobs) < len(request.procs):
            self._decline(link, request.stream, f"those jobs of cluster {request.cluster} are not waiting for you")
            return

        def ended(trouble: Trouble | None) -> None:
            core.spool.arriving.difference_update(jobs)
            if not trouble:
                core.spool.mark_uploaded(jobs)

        if number := self._begin(link, request.stream, ended, is_upload=True):
            core.spool.arriving.update(jobs)
            place = Placement(core.spool.uploads(cluster, str(jobs[0].proc)))
            label = f"upload-{jobs[0]}"
            core.send(core.shadows.of(cluster.owner), ReceiveOutputs(number, place, label, fresh=True))

    def download(self, link: Link, request: DownloadOutputs) -> None:
        if len(request.jobs) > JOBS_PER_DOWNLOAD:
            self._decline(link, request.stream, f"one download holds at most {JOBS_PER_DOWNLOAD:,} jobs")
            return
        jobs: list[Job] = []
        for number, proc in request.jobs:
            job = self._own_cluster(link, number) and self.core.queue.find(number, proc)
            if not job or not has_output(job):
                self._decline(link, request.stream, f"{number}.{proc} is not a finished, spooled job of yours")
                return
            jobs.append(job)
        if stream := self._begin(link, request.stream, lambda _: None, is_upload=False):
            sources = [Source(self.core.spool.outputs(job), raw(str(job)), optional=True) for job in jobs]
            self.core.send(self.core.shadows.of(link.peer.user), SendInputs(stream, sources))

    def cancel(self, link: Link, request: Cancel) -> None:
        if end := self.open.get(link, {}).get(request.stream):
            self.daemon.touch()
            end(CANCELLED)

    def forget(self, link: Link) -> None:
        for stream in list(self.open.get(link, ())):
            self.cancel(link, Cancel(stream))
        self.open.pop(link, None)

    def _own_cluster(self, link: Link, number: int) -> Cluster | None:
        cluster = self.core.queue.clusters.get(number)
        is_own = cluster and cluster.owner == link.peer.user and doors.reaches(link.peer, cluster)
        return cluster if is_own and self.daemon.has_account(link) else None

    def _decline(self, link: Link, stream: int, cause: str) -> None:
        link.send(Received(stream, trouble=Trouble(cause)))

    def _begin(self, link: Link, stream: int, ended: Callable[[Trouble | None], object], is_upload: bool) -> int:
        """Join the caller's stream to the shadow. Returns its number as the shadow knows it, or 0."""
        core, streams = self.core, self.open.setdefault(link, {})
        if stream in streams or len(streams) >= STREAMS_PER_LINK:
            self._decline(link, stream, f"a connection may have {STREAMS_PER_LINK} streams, each with its own number")
            return 0
        self.daemon.check_writable()
        self.daemon.touch()
        shadow, number = core.shadows.of(link.peer.user), next(core.streams.numbers)
        near, far = (shadow, number), (link, stream)
        route = core.streams.join(far, near) if is_upload else core.streams.join(near, far)

        def end(trouble: Trouble | None) -> None:
            del streams[stream], core.spool.streams[number]
            core.streams.drop(route)
            core.send(shadow, Cancel(number))
            ended(trouble)
            if trouble is not CANCELLED:
                core.send(link, Received(stream, trouble=trouble))

        streams[stream] = end
        core.spool.streams[number] = shadow, end
        return number
