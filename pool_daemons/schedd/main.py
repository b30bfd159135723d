"""The schedd's shell."""

import asyncio
import contextlib
import gc
import os
import time
from functools import partial
from typing import Any

from pool_daemons.classad import WireAd
from pool_daemons.config import Config
from pool_daemons.daemon.child import run_daemon
from pool_daemons.daemon.driver import Driver
from pool_daemons.daemon.memory import give_back
from pool_daemons.errors import PassingError, PoolError
from pool_daemons.schedd.ads import schedd_ad, submitter_ads
from pool_daemons.schedd.committer import Committer
from pool_daemons.schedd.core import Schedd
from pool_daemons.schedd.orders import Orders
from pool_daemons.schedd.quarantine import Crashes
from pool_daemons.schedd.queries import Queries
from pool_daemons.schedd.settings import Settings, read_settings
from pool_daemons.schedd.store import FILE_NAME, Store, rows_for
from pool_daemons.schedd.uploads import Uploads
from pool_daemons.schedd.workers import Worker
from pool_daemons.wire import files, requests
from pool_daemons.wire.address import Address
from pool_daemons.wire.identity import user_name
from pool_daemons.wire.link import Link, uptime
from pool_daemons.wire.message import Done, Message
from pool_daemons.wire.permissions import Level

ADVERTISE_SECONDS = 1  # the least time between two counts for the collector
ADVERTISE_SHARE = 0.02  # of the schedd's time, at most
PRUNE_SECONDS = 600
STOP_SECONDS = 2


class Waiter(asyncio.Future[None]):
    """An addressee for the core, so that a request can wait for its turn in the outbox."""

    def send(self, _: Message) -> None:
        if not self.done():
            self.set_result(None)


class ScheduleDaemon(Driver):
    """Keeps the queue of jobs that were submitted on this host."""

    name = "schedd"
    core: Schedd
    crashes: Crashes | None = None

    async def begin(self) -> None:
        settings = self.read(self.config)
        self.store = Store(os.path.join(settings.spool, FILE_NAME))
        self.committer = Committer(self.store, self.log, self.cannot_commit)
        self.waiters: set[Waiter] = set()
        self.connections: dict[Worker, asyncio.Task[None]] = {}
        self.counts_changed = asyncio.Event()
        gc.disable()  # loading makes no garbage, and a long queue would be scanned many times
        recovered = self.store.load()
        self.crashes = crashes = Crashes(settings.spool, time.time())
        recovered.blamed = crashes.blamed(recovered)
        core = Schedd(settings, recovered, time.time(), uptime())
        gc.enable()
        self.log.write(f"The queue holds {sum(core.queue.counts)} job(s)")
        await self.supervise("schedd", core.from_procd)
        self.drive(core, core.from_shadow, core.helper_lost)
        self.orders, self.uploads, queries = Orders(self), Uploads(self), Queries(self)
        self.serve(
            Level.READ,
            {
                requests.QueryJobs: queries.jobs,
                requests.QueryBatches: queries.batches,
                requests.QueryHistory: queries.history,
            },
        )
        self.serve(
            Level.WRITE,
            {
                requests.NewCluster: self.orders.new_cluster,
                requests.AddJobs: self.orders.add_jobs,
                requests.CommitJobs: self.orders.commit_jobs,
                requests.Act: self.orders.act,
                requests.Edit: self.orders.edit,
                requests.FetchOutput: self.orders.fetch_output,
                requests.UploadInputs: self.uploads.upload,
                requests.DownloadOutputs: self.uploads.download,
                requests.OutputsFetched: self.orders.outputs_fetched,
                files.Chunk: self.feed(core.streams.chunk),
                files.Credit: self.feed(core.streams.credit),
                files.Cancel: self.uploads.cancel,
                requests.Tail: self.orders.tail,
                requests.WatchNodes: self.orders.watch_nodes,
            },
        )
        self.join_pool()
        self.spawn(self.follow_negotiator())
        self.spawn(self.advertise())
        self.spawn(self.prune_history())
        core.send(stored := Waiter(), Done())
        stored.add_done_callback(lambda _: crashes.settle())

    def crashing(self, error: BaseException) -> None:
        if self.crashes:
            self.crashes.note(error, time.time())

    def read(self, config: Config) -> Settings:
        return read_settings(config, self.address.host, str(self.address), self.personal)

    def configure(self, config: Config) -> None:
        self.feed(self.core.reconfigure)(self.read(config))

    def disconnected(self, link: Link) -> None:
        self.orders.forget(link)
        self.uploads.forget(link)

    async def stop(self, manner: str) -> None:
        """Nothing depends on this: it only spares the next schedd some work."""
        with contextlib.suppress(TimeoutError, PoolError):
            async with asyncio.timeout(STOP_SECONDS):
                await self.durable()
                while self.core.logs.pending:
                    await asyncio.sleep(0.02)
        if not self.committer.busy:
            self.store.consolidate()

    # Who is asking

    def has_account(self, link: Link) -> bool:
        """A name that another host vouches for counts only if it is the same account here."""
        peer = link.peer
        if peer.door and peer.uid < 0:
            return False
        return peer.is_local or ("submit" in peer.roles and user_name(peer.uid) == peer.user)

    def is_super(self, link: Link) -> bool:
        peer = link.peer
        if peer.door:
            return False
        if self.personal or (peer.is_local and peer.is_daemon):
            return peer.uid in (0, os.geteuid())
        return peer.user in self.core.settings.super_users and "manager" in peer.roles

    # Commits

    def settle(self) -> None:
        if self.committer.busy:
            return
        changes, messages = self.core.take()
        if changes:
            self.counts_changed.set()
            self.committer.commit(rows_for(changes), partial(self.committed, messages))
        else:
            self.deliver(messages)
        if self.core.workers.changed:
            self.follow_workers()

    def committed(self, messages: list[tuple[Any, Message]]) -> None:
        self.deliver(messages)
        self.touch()

    async def durable(self, logs_of: str = "") -> None:
        """Wait until all that the core has done is on disk, and perhaps in one user's logs."""
        waiter = Waiter()
        self.touch()
        if logs_of:
            self.core.logs.tell_when_written(logs_of, waiter)
        else:
            self.core.send(waiter, Done())
        self.waiters.add(waiter)
        try:
            await waiter
        finally:
            self.waiters.remove(waiter)

    def cannot_commit(self, trouble: PoolError) -> None:
        fix = f"Any change will take effect once it can be, unless the schedd restarts first. {trouble.fix}"
        for waiter in self.waiters:
            if not waiter.done():
                waiter.set_exception(PassingError(trouble.cause, fix))

    def check_writable(self) -> None:
        if trouble := self.committer.trouble:
            raise PassingError(trouble.cause, f"Nothing was changed. {trouble.fix}")

    async def prune_history(self) -> None:
        while True:
            await asyncio.sleep(PRUNE_SECONDS)
            while rows := self.store.excess_history(self.core.settings.history_records):
                if not self.committer.busy:
                    self.committer.commit(rows, self.touch)
                await asyncio.sleep(0.1)

    # Other daemons

    async def follow_negotiator(self) -> None:
        groups = self.core.groups
        handlers = {
            kind: self.feed(lambda _, message, act=act: act(message)) for kind, act in self.core.from_negotiator.items()
        }
        central = partial(self.network.central, "negotiator")
        await self.keep_linked(
            "negotiator", central, handlers, self.feed(groups.connected), lambda _: groups.disconnected()
        )

    def follow_workers(self) -> None:
        workers = self.core.workers
        workers.changed = False
        for worker in self.connections.keys() - set(workers.by_address.values()):
            self.connections.pop(worker).cancel()
        for worker in set(workers.by_address.values()) - self.connections.keys():
            self.connections[worker] = self.spawn(self.follow(worker))

    async def follow(self, worker: Worker) -> None:
        workers = self.core.workers
        await self.keep_linked(
            "startd",
            partial(Address.parse, worker.address),
            {kind: self.feed(act) for kind, act in self.core.from_startd.items()},
            self.feed(partial(workers.connected, worker)),
            self.feed(lambda _: workers.disconnected(worker)),
        )

    async def advertise(self) -> None:
        while True:
            self.counts_changed.clear()
            began = time.thread_time()
            gone: dict[str, WireAd | None] = {name: None for kind, name in self.advertiser.ads if kind == "Submitter"}
            self.advertiser.publish("Scheduler", {self.core.settings.name: schedd_ad(self.core)})
            self.advertiser.publish("Submitter", gone | submitter_ads(self.core))
            await asyncio.sleep(max(ADVERTISE_SECONDS, (time.thread_time() - began) / ADVERTISE_SHARE))
            give_back()  # storing a large change takes more room than its jobs keep
            await self.counts_changed.wait()


def main() -> int:
    return run_daemon(ScheduleDaemon)
