"""The negotiator's shell."""

import asyncio
import secrets
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

from pool_daemons.config import Config
from pool_daemons.daemon.child import Daemon, run_daemon
from pool_daemons.daemon.listing import send_listing
from pool_daemons.errors import PoolError
from pool_daemons.negotiator.core import Matchmaker
from pool_daemons.negotiator.policy import Policy
from pool_daemons.negotiator.priorities import accounting_ads, change_account
from pool_daemons.negotiator.store import FILE_NAME, encode_accounts, open_accounts, write_durably
from pool_daemons.wire.link import Link
from pool_daemons.wire.matching import Advertise, Declined, Demands, HandBack, Match, Regrouped, Subscribe
from pool_daemons.wire.message import Done, Message
from pool_daemons.wire.permissions import Level
from pool_daemons.wire.requests import QueryPriorities, SetPriority

SAVE_SECONDS = 60  # at most this much usage is forgotten in a crash


class Negotiator(Daemon):
    """Matches jobs to slots and keeps the fair-share accounts."""

    name = "negotiator"

    async def begin(self) -> None:
        self.path = Path(self.config.text("SPOOL"), FILE_NAME)
        self.saving = asyncio.Lock()
        self.decision: asyncio.Handle | None = None
        self.alarm: asyncio.TimerHandle | None = None
        self.alarm_time: float | None = None
        prefix = f"{int(time.time())}-{secrets.token_hex(4)}"
        accounts, warnings = open_accounts(self.path)
        self.log.write(*warnings)
        self.core = core = Matchmaker(Policy(), prefix, accounts, time.perf_counter)
        self.configure(self.config)
        self.serve(Level.READ, {QueryPriorities: self.query})
        self.serve(Level.ADMINISTRATOR, {SetPriority: self.set_priority})
        self.serve(
            Level.SCHEDULER,
            {
                Demands: self.event(self.demands),
                Declined: self.event(core.declined),
                Regrouped: self.event(lambda link, _: core.regrouped(link)),
            },
        )
        self.join_pool({Advertise: self.event(lambda _, message: core.advertise(message))}, core.collector_lost)
        self.spawn(self.keep_books())

    def configure(self, config: Config) -> None:
        policy = Policy.from_config(config)
        self.log.write(*(f"WARNING: {warning}" for warning in policy.warnings))
        self.core.configure(policy)
        self.decide_soon()

    def collector_connected(self, link: Link) -> None:
        link.send(Subscribe())

    def disconnected(self, link: Link) -> None:
        if link in self.core.schedds:
            self.log.write(f"The schedd {self.core.schedds[link].name} left")
            self.core.schedd_lost(link)
            self.decide_soon()

    def demands(self, link: Link, message: Demands) -> None:
        if message.schedd.rpartition("@")[2].lower() == link.peer.host:
            self.core.demands(link, message)
        else:  # claims are asked back by their schedd's name
            link.refuse(PoolError(f"{link.peer.host} cannot speak for the schedd {message.schedd}"))

    def event(self, report: Callable[[Link, Any], None]) -> Callable[[Link, Any], None]:
        def handle(link: Link, message: Message) -> None:
            report(link, message)
            self.decide_soon()

        return handle

    def decide_soon(self) -> None:
        """Once for all the events of one turn of the loop."""
        if self.decision is None:
            self.decision = self.loop.call_soon(self.decide)

    def decide(self) -> None:
        self.decision = None
        now = time.time()
        lines = []
        for link, message in self.core.decide(now):
            cast(Link, link).send(message)
            lines += self.describe(link, message)
        if warnings := self.core.slots.vocabulary.warnings:
            lines += warnings
            warnings.clear()
        if lines:
            self.loop.call_soon(self.log.write, *lines)  # after the messages have left
        wake = self.core.next_wake()
        if wake is not None and wake <= now:
            self.decide_soon()
        elif wake is not None and (self.alarm_time is None or wake < self.alarm_time):
            if self.alarm:
                self.alarm.cancel()
            self.alarm, self.alarm_time = self.loop.call_later(wake - now, self.ring), wake

    def ring(self) -> None:
        self.alarm = self.alarm_time = None
        self.decide_soon()

    def describe(self, link: object, message: Message) -> list[str]:
        schedd = self.core.schedds[link]
        if isinstance(message, Match):
            group = schedd.groups[message.group]
            cluster, proc = group.order[1]
            job = f"a job like {cluster}.{proc} of {group.submitter.name} on {schedd.name}"
            evictions = f", evicting {' '.join(message.preempts)}" if message.preempts else ""
            return [f"Matched {job} to {message.slot} as claim {message.claim}{evictions}"]
        if isinstance(message, HandBack):
            return [f"Asked {schedd.name} to hand back {' '.join(message.claims)} for waiting jobs"]
        return []

    async def query(self, link: Link, query: QueryPriorities) -> Done:
        await send_listing(link, query, accounting_ads(self.core.ledger, time.time()))
        return Done()

    async def set_priority(self, link: Link, request: SetPriority) -> Done:
        change_account(self.core.ledger, request, time.time())
        self.log.write(f"{link.peer} changed the accounts: {request.change} {request.submitter} {request.value:g}")
        self.core.reconsider()
        self.decide_soon()
        try:
            await self.save()
        except PoolError as error:
            raise PoolError(f"the change is in force, but a restart would lose it: {error.cause}", error.fix) from None
        return Done()

    async def save(self) -> None:
        async with self.saving:
            self.core.ledger.post_all(time.time())
            await asyncio.to_thread(write_durably, self.path, encode_accounts(self.core.ledger.accounts))

    async def save_or_complain(self) -> None:
        try:
            await self.save()
        except PoolError as error:
            self.log.write(f"ERROR: {error}")

    async def keep_books(self) -> None:
        while True:
            self.advertiser.publish("Negotiator", {self.address.host: self.core.statistics()})
            await asyncio.sleep(SAVE_SECONDS)
            await self.save_or_complain()

    async def stop(self, manner: str) -> None:
        await self.save_or_complain()


def main() -> int:
    return run_daemon(Negotiator)
