"""The startd's shell."""

import asyncio
import os
import pwd
import secrets
import time

from pool_daemons.config import Config
from pool_daemons.daemon.child import run_daemon
from pool_daemons.daemon.driver import Driver
from pool_daemons.startd.core import Startd
from pool_daemons.startd.host import ProbeReports, watch_host
from pool_daemons.startd.settings import Settings, read_settings
from pool_daemons.wire.checkpoints import CheckpointSlots
from pool_daemons.wire.identity import user_name
from pool_daemons.wire.link import Link, uptime
from pool_daemons.wire.message import Done
from pool_daemons.wire.permissions import Level
from pool_daemons.wire.requests import Drain, VacateSlots
from pool_daemons.wire.runs import Attach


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
        self.touch()
        for account in os.listdir(core.settings.execute):
            if find_account(account):
                core.runs.starter(account)  # to sweep up after the previous startd

    def read(self, config: Config) -> Settings:
        settings = read_settings(config, self.address.host, user_name(os.geteuid()) if self.personal else "")
        self.log.write(*settings.machine.warnings)
        settings.machine.facts["StartdIpAddr"] = str(self.address)
        return settings

    def configure(self, config: Config) -> None:
        settings = self.read(config)
        settings.execute = self.core.settings.execute  # procd keeps the old one
        self.feed(self.core.reconfigure)(settings)
        self.watch(config)

    def watch(self, config: Config) -> None:
        if self.watcher:
            self.watcher.cancel()
        publish = self.feed(self.core.update_facts)
        self.watcher = self.spawn(
            watch_host(config, lambda: self.core.usage.job_load, publish, self.log.write, self.reports)
        )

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


def find_account(name: str) -> tuple[int, str] | None:
    try:
        entry = pwd.getpwnam(name)
    except (KeyError, ValueError):
        return None
    return entry.pw_uid, entry.pw_dir


def main() -> int:
    return run_daemon(StartDaemon)
