"""Commands that change the queue. Each is answered once what it changed is on disk."""

from __future__ import annotations

import asyncio
import grp
import os
import pwd
from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from pool_daemons.classad import WireAd, is_name, to_wire
from pool_daemons.daemon.listing import constraint_test, in_slices, parse_typed
from pool_daemons.errors import PoolError
from pool_daemons.jobs import holds, values
from pool_daemons.jobs.attributes import AT_SUBMIT, FIXED, STATE, with_access
from pool_daemons.jobs.limits import MAX_SUBMISSION_CHARACTERS
from pool_daemons.schedd import doors
from pool_daemons.schedd.job import Cluster, Job
from pool_daemons.schedd.privacy import Public
from pool_daemons.schedd.queue import jobs_of
from pool_daemons.schedd.sizes import size_of, too_large
from pool_daemons.schedd.spool import awaits_upload, has_output
from pool_daemons.schedd.submissions import MAX_NAMES, Submission, User, check_values, discard, is_reserved
from pool_daemons.schedd.transfers import stream_name
from pool_daemons.wire import requests
from pool_daemons.wire.files import Peeked, Trouble
from pool_daemons.wire.identity import Peer
from pool_daemons.wire.link import Link
from pool_daemons.wire.message import Done
from pool_daemons.wire.requests import Act, Acted, Edit, FetchOutput, OutputsFetched

if TYPE_CHECKING:
    from pool_daemons.schedd.main import ScheduleDaemon

SMALL_EDIT_CHARACTERS = 2048  # fits in all of a user's jobs
UNEDITABLE = with_access(FIXED, STATE, AT_SUBMIT)
COMMANDS = {"remove": "condor_rm", "hold": "condor_hold", "release": "condor_release"}

Answer = TypeVar("Answer")


class Orders:
    def __init__(self, daemon: ScheduleDaemon) -> None:
        self.daemon = daemon
        self.core = daemon.core
        self.submissions: dict[Link, Submission] = {}

    def forget(self, link: Link) -> None:
        if submission := self.submissions.pop(link, None):
            submission.drop()
        self.core.actions.watchers.pop(link, None)

    # Submitting

    def new_cluster(self, link: Link, _: requests.NewCluster) -> requests.ClusterNumber:
        return requests.ClusterNumber(self._submission(link).new_cluster())

    def add_jobs(self, link: Link, request: requests.AddJobs) -> None:
        self.daemon.touch()
        if link.peer.door and request.shared is not None:
            request.shared = doors.with_group(request.shared, link.peer.door)
        submission = self._submission(link)
        submission.count_beside(self.submissions.values())
        submission.add(request, self.core.now)

    async def commit_jobs(self, link: Link, _: requests.CommitJobs) -> Done:
        core, clusters = self.core, self._submission(link).take()
        try:
            self.daemon.check_writable()
            for cluster in clusters if link.peer.door else ():
                doors.accept(cluster, link.peer)
        except PoolError:
            discard(clusters)
            raise
        self.daemon.touch()
        for cluster in clusters:
            core.note(f"{link.peer} submitted cluster {cluster.id}, of {len(cluster.jobs)} job(s)")
            core.starts.admit(cluster)
        spooled = [job for job in core.spool.staging if job.cluster in clusters]
        copies = [self._answer_to(core.spool.staging[job].append) for job in spooled]
        await self.daemon.durable(logs_of=link.peer.user)
        await self._all_copied(spooled, copies, "the jobs are queued, but held")
        return Done()

    def _submission(self, link: Link) -> Submission:
        if link not in self.submissions:
            self.submissions[link] = Submission(self._submitter(link), self.core.settings, self.core.queue)
        return self.submissions[link]

    def _submitter(self, link: Link) -> User:
        peer, settings = link.peer, self.core.settings
        if settings.personal:
            if peer.uid != os.geteuid():
                raise PoolError(f"this personal pool takes jobs from uid {os.geteuid()} only", "Submit as that user.")
            return User(peer.user, peer.uid)
        if 0 <= peer.uid < settings.lowest_uid or peer.uid == os.geteuid() or peer.user in settings.job_accounts:
            raise PoolError(f"{peer.user} is a system account, which cannot own jobs", "Submit as an ordinary user.")
        if "submit" not in peer.roles or not self.daemon.has_account(link):
            raise PoolError(f"{settings.name} has no account {peer.user} with uid {peer.uid}", "Add it to pool_users.")
        groups = [peer.door.group] if peer.door and peer.door.group else unix_groups(peer)
        return User(peer.user, peer.uid, self.daemon.is_super(link), tuple(groups))

    # Acting on jobs

    async def act(self, link: Link, request: Act) -> Acted:
        actions, action = self.core.actions, request.action
        reason = f"{request.reason or f'via {COMMANDS.get(action)}'} (by user {link.peer.guest or link.peer.user})"
        deeds: dict[str, Callable[[Job], bool]] = {
            "remove": partial(actions.remove, reason=reason),
            "force_remove": actions.force_remove,
            "hold": partial(actions.hold, reason=reason, code=holds.USER_REQUEST, subcode=request.subcode % 2**31),
            "release": partial(actions.release, reason=reason),
            "vacate_fast": partial(actions.steer, action="kill"),
        }
        deed = deeds.get(action) or partial(actions.steer, action=action)
        acted = await self._apply(link, request, deed, actions.drop_latent if action == "remove" else None)
        if acted.changed:
            self.daemon.log.write(f"{link.peer} asked to {action} {acted.changed} job(s): {describe(request)}")
        return acted

    async def edit(self, link: Link, request: Edit) -> Acted:
        changes = self._read_changes(link, request)
        queue, limit = self.core.queue, self.core.settings.most_bytes_per_owner
        lifts_hold = "holdreasoncode" in map(str.lower, changes)

        def changes_for(job: Job) -> WireAd:
            if lifts_hold and awaits_upload(job):  # it would then look for its inputs on this host
                raise PoolError(f"job {job} stays held until its inputs have been uploaded")
            spellings = job.cluster.spellings
            if len(spellings) + sum(name.lower() not in spellings for name in changes) > MAX_NAMES:
                raise PoolError(f"cluster {job.cluster.id} may have at most {MAX_NAMES:,} different attributes")
            sums = {
                name: values.integer(job, name.lower()) + step for name, step in changes.items() if type(step) is int
            }
            wanted = changes | {name: max(-(2**31), min(total, 2**31)) for name, total in sums.items() if request.add}
            check_values(edited := job.own | wanted)
            if queue.bytes_of[job.cluster.owner] > limit and size_of(edited) > size_of(job.own):
                raise too_large(job.cluster.owner, limit)
            return wanted

        def edit_latent(cluster: Cluster) -> int:
            for job in cluster.latent or ():
                queue.edit(job, changes_for(job), is_latent=True)
            return 0

        await self._check_total(link, request)
        if request.check_only:
            return await self._apply(link, request, lambda job: changes_for(job) is not None)
        return await self._apply(link, request, lambda job: self.core.actions.edit(job, changes_for(job)), edit_latent)

    async def _check_total(self, link: Link, request: Edit) -> None:
        """Each job gets a copy of its own."""
        size, latent = sum(len(name) + len(text) for name, text in request.changes.items()), []

        def count_latent(cluster: Cluster) -> int:
            latent.append(len(cluster.latent or ()))
            return 0

        if size > SMALL_EDIT_CHARACTERS:
            jobs = (await self._apply(link, request, lambda _: True, count_latent)).changed + sum(latent)
            if jobs * size > MAX_SUBMISSION_CHARACTERS:
                cause = f"copies of this edit in {jobs:,} jobs would take over {MAX_SUBMISSION_CHARACTERS >> 20} MiB"
                raise PoolError(cause, "Edit fewer jobs, or put the data in a file.")

    def _read_changes(self, link: Link, request: Edit) -> WireAd:
        settings = self.core.settings
        for name in request.changes:
            if not is_name(name):
                raise PoolError(f"{name[:80]!r} cannot be the name of an attribute")
            if is_reserved(name.lower()) or name.lower() in UNEDITABLE | settings.immutable:
                raise PoolError(f"{name} cannot be edited", "Remove the job and submit it again.")
            if name.lower() in settings.protected and not self.daemon.is_super(link):
                raise PoolError(f"{name} is in PROTECTED_JOB_ATTRS", "Ask the pool's administrator to change it.")
        return {name: to_wire(parse_typed(text, f"value of {name}")) for name, text in request.changes.items()}

    async def _apply(
        self,
        link: Link,
        request: Act | Edit | FetchOutput | OutputsFetched,
        deed: Callable[[Job], bool],
        on_latent: Callable[[Cluster], int] | None = None,
    ) -> Acted:
        """Running jobs come last, so that their slots do not go to jobs that are about to get the same treatment."""
        daemon, queue, acted = self.daemon, self.core.queue, Acted(0, 0, 0)
        daemon.check_writable()
        test, is_super = constraint_test(request.constraint), daemon.is_super(link)
        user = link.peer.user if daemon.has_account(link) else ""
        owner = link.peer.user if request.selection.mine and not is_super else ""
        choices = list(doors.within_reach(queue.select(request.selection, owner), link.peer))
        daemon.touch()
        for cluster, procs in choices:
            is_whole = procs is None and (is_super or cluster.owner == user)
            if on_latent and cluster.latent and is_whole and (test is None or await all_pass(cluster.latent, test)):
                daemon.touch()
                on_latent(cluster)
        chosen = sorted((job for choice in choices for job in jobs_of(*choice)), key=lambda job: job.run is not None)
        async for jobs in in_slices(None, chosen):  # it goes on even if the command is interrupted
            daemon.touch()
            for job in filter(queue.holds, jobs):
                may = is_super or job.cluster.owner == user
                if test and not test(job if may else Public(job)):
                    continue
                verdict = "denied" if not may else "changed" if deed(job) else "unsuitable"
                setattr(acted, verdict, getattr(acted, verdict) + 1)
                if isinstance(request, Act) and request.itemize:
                    acted.jobs.append((job.cluster.id, job.proc, verdict, job.status))
        await daemon.durable()
        return acted

    # Files

    async def fetch_output(self, link: Link, request: FetchOutput) -> Acted:
        jobs: list[Job] = []

        def choose(job: Job) -> bool:
            if ready := has_output(job) and not doors.guest_of(job.cluster):  # whose paths are another machine's
                jobs.append(job)
            return ready

        acted = await self._apply(link, request, choose)
        self.daemon.touch()
        copies = [self._answer_to(partial(self.core.spool.copy_out, job)) for job in jobs]
        await self._all_copied(jobs, copies, "some output was not fetched")
        return acted

    async def outputs_fetched(self, link: Link, request: OutputsFetched) -> Acted:
        return await self._apply(link, request, self.core.spool.mark_fetched)

    async def _all_copied(self, jobs: list[Job], copies: list[asyncio.Future[Trouble | None]], effect: str) -> None:
        for job, trouble in zip(jobs, await asyncio.gather(*copies), strict=True):
            if trouble:
                raise PoolError(f"{effect}: for job {job}, {trouble.cause}")
        if jobs:
            await self.daemon.durable()

    def _answer_to(self, ask: Callable[[Callable[[Answer], None]], object]) -> asyncio.Future[Answer]:
        future: asyncio.Future[Answer] = self.daemon.loop.create_future()
        ask(future.set_result)
        return future

    async def tail(self, link: Link, request: requests.Tail) -> requests.Tailed:
        job, name = self.core.queue.find(*request.job), ".".join(map(str, request.job))
        if job is None or job.run is None or not doors.reaches(link.peer, job.cluster):
            raise PoolError(f"job {name} is not running")
        if job.cluster.owner != link.peer.user or not self.daemon.has_account(link):
            raise PoolError(f"job {name} belongs to {job.cluster.owner}, who alone may read its files")
        if "GridRunResource" in job.own:
            raise PoolError(f"job {name} has gone to Slurm", "Read its files on the cluster.")
        if job.run.worker is None:
            raise PoolError(f"job {name} runs on this host", "Read its files directly.")
        self.daemon.touch()
        peek = partial(self.core.transfers.peek, job.run, stream_name(request.file), request.offset, request.limit)
        part: Peeked = await self._answer_to(peek)
        if part.trouble:
            raise PoolError(f"cannot read {request.file} of job {name}: {part.trouble.cause}")
        return requests.Tailed(part.data, part.offset + len(part.data))

    def watch_nodes(self, link: Link, request: requests.WatchNodes) -> Done:
        if link.peer.guest:
            raise PoolError("a DAG needs a login on the submit host")
        self.core.actions.watchers[link] = link.peer.user, request.dag
        return Done()


def unix_groups(peer: Peer) -> list[str]:
    try:
        return [group_name(gid) for gid in os.getgrouplist(peer.user, pwd.getpwuid(peer.uid).pw_gid)]
    except KeyError:
        raise PoolError(f"this host has no account with uid {peer.uid}", "Add one to pool_users.") from None


def group_name(gid: int) -> str:
    try:
        return grp.getgrgid(gid).gr_name
    except KeyError:
        return str(gid)


async def all_pass(jobs: Iterable[Job], test: Callable[[Job], bool]) -> bool:
    async for some in in_slices(None, list(jobs)):
        if not all(map(test, some)):
            return False
    return True


def describe(request: Act) -> str:
    ids = [str(cluster) if proc < 0 else f"{cluster}.{proc}" for cluster, proc in request.selection.ids]
    return " ".join([*ids, *request.selection.owners, request.constraint]).strip()[:300] or "all"
