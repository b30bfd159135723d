"""The startd's shell."""

import asyncio
import contextlib
import os
import pwd
import secrets
import time

from pool_daemons.config import Config
from pool_daemons.daemon.child import run_daemon
from pool_daemons.daemon.driver import Driver
from pool_daemons.errors import PoolError
from pool_daemons.startd.core import Startd
from pool_daemons.startd.host import ProbeReports, watch_host
from pool_daemons.startd.host.resources import free_kilobytes
from pool_daemons.startd.settings import Settings, read_settings
from pool_daemons.wire.checkpoints import CheckpointSlots
from pool_daemons.wire.identity import user_name
from pool_daemons.wire.link import Link, uptime
from pool_daemons.wire.message import Done
from pool_daemons.wire.permissions import Level
from pool_daemons.wire.requests import Drain, VacateSlots
from pool_daemons.wire.runs import Attach

WATCH_AGAIN_SECONDS = 30
DISK_SECONDS = 10


class StartDaemon(Driver):
    """Offers this host's slots and runs jobs on them."""

    name = "startd"
    core: Startd

    async def begin(self) -> None:
        core = Startd(self.read(self.config), secrets.token_hex(3), find_account, time.time(), uptime())
        self.stopped = asyncio.Event()
        self.reports = ProbeReports()
        self.watcher: asyncio.Task[None] | None = None
        self.drive(core, core.from_starter, core.runs.starter_lost)
        supervising = await self.supervise("startd", core.from_procd)
        self.log.write(f"Jobs are confined by {supervising.confinement}")
        self.serve(Level.SCHEDULER, {kind: self.feed(act) for kind, act in core.from_schedd.items()})
        self.serve(Level.SCHEDULER, {Attach: self.feed(lambda link, hello: core.attach(link, link.peer.host, hello))})
        self.serve(Level.ADMINISTRATOR, {Drain: self.drain, VacateSlots: self.vacate, CheckpointSlots: self.checkpoint})
        self.join_pool()
        self.watch(self.config)
        self.spawn(self.follow_disk())
        self.touch()
        for account in os.listdir(core.settings.execute):
            if find_account(account):
                core.runs.starter(account)  # to sweep up after the previous startd

    def read(self, config: Config) -> Settings:
        settings = read_settings(config, self.address.host, user_name(os.geteuid()) if self.personal else "")
        self.free_disk = free_kilobytes(settings.execute)
        self.log.write(*settings.machine.warnings)
        settings.machine.facts["StartdIpAddr"] = str(self.address)
        return settings

    def configure(self, config: Config) -> None:
        settings = self.read(config)
        settings.execute = self.core.settings.execute  # procd keeps the old one
        self.feed(self.core.reconfigure)(settings)
        self.watch(config)

    async def follow_disk(self) -> None:
        """Slots that were made while the disk was nearly full would otherwise stay too small for any job."""
        while True:
            await asyncio.sleep(DISK_SECONDS)
            with contextlib.suppress(OSError, PoolError):
                if free_kilobytes(self.core.settings.execute) > 1.25 * self.free_disk:
                    self.configure(self.config)

    def watch(self, config: Config) -> None:
        if self.watcher:
            self.watcher.cancel()
        self.watcher = self.spawn(self.keep_watching(config))

    async def keep_watching(self, config: Config) -> None:
        """Trouble in watching the host must not end the startd, and its jobs with it."""
        publish = self.feed(self.core.update_facts)
        while True:
            try:
                await watch_host(config, lambda: self.core.usage.job_load, publish, self.log.write, self.reports)
            except* (OSError, PoolError) as errors:
                self.log.write(*(f"ERROR: cannot watch this host: {error}" for error in errors.exceptions))
            await asyncio.sleep(WATCH_AGAIN_SECONDS)

    def settle(self) -> None:
        ads, settled = self.core.take_ads()
        messages, self.core.outbox = self.core.outbox, []
        self.deliver(messages)
        if ads or settled:
            self.advertiser.publish("Machine", ads, settled)
        if self.core.has_stopped:
            self.stopped.set()

    def disconnected(self, link: Link) -> None:
        self.feed(self.core.link_lost)(link, 0 if link.peer.is_local else uptime() - link.heard_at)

    def drain(self, link: Link, request: Drain) -> Done:
        self.log.write(f"{link.peer.user} on {link.peer.host} {'cancelled' if request.cancel else 'ordered'} a drain")
        self.feed(self.core.order_drain)(request)
        return Done()

    def vacate(self, _: Link, request: VacateSlots) -> Done:
        self.feed(self.core.vacate)(request)
        return Done()

    def checkpoint(self, _: Link, request: CheckpointSlots) -> Done:
        self.feed(self.core.checkpoint)(request.slot)
        return Done()

    async def stop(self, manner: str) -> None:
        self.feed(self.core.shut_down)(manner)
        await asyncio.wait([self.spawn(self.stopped.wait())], timeout=5 if manner == "fast" else None)
        if self.watcher:  # which kills the probes that are running
            self.watcher.cancel()
            await asyncio.wait([self.watcher], timeout=1)


def find_account(name: str) -> tuple[int, str] | None:
    try:
        entry = pwd.getpwnam(name)
    except (KeyError, ValueError):
        return None
    return entry.pw_uid, entry.pw_dir


def main() -> int:
    return run_daemon(StartDaemon)
