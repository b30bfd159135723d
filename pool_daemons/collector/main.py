"""The collector's shell."""

import time

from pool_daemons.analysis import never_runs
from pool_daemons.classad import EFFORT, Ad
from pool_daemons.collector.core import SLOT, Directory
from pool_daemons.config import Config
from pool_daemons.daemon.advertiser import advertisements
from pool_daemons.daemon.child import Daemon, run_daemon
from pool_daemons.daemon.listing import send_listing
from pool_daemons.errors import PoolError
from pool_daemons.wire.link import Link
from pool_daemons.wire.matching import AdChange, Advertise, Revoked, Subscribe
from pool_daemons.wire.message import Done
from pool_daemons.wire.permissions import Level
from pool_daemons.wire.requests import CheckJob, QueryAds, Warnings

MOST_CHECK_STEPS = 4_000_000  # for one job against all slots


class Collector(Daemon):
    """Holds the ads of the pool's machines and daemons."""

    name = "collector"

    async def begin(self) -> None:
        self.directory = Directory()
        self.members: set[Link] = set()
        self.subscribers: set[Link] = set()
        self.serve(Level.READ, {QueryAds: self.query, CheckJob: self.check_job})
        self.serve(None, {Advertise: self.advertise})
        self.serve(Level.NEGOTIATOR, {Subscribe: self.subscribe})
        self.configure(self.config)
        self.join_pool()

    def configure(self, config: Config) -> None:
        name = f"{config.text('COLLECTOR_NAME') or 'Pool'}@{self.address.host}"
        withdrawn = dict.fromkeys(name for _, name in self.advertiser.ads)
        self.advertiser.publish("Collector", withdrawn | {name: {}})

    def reload(self, strict: bool = False) -> None:
        super().reload(strict)
        for member in self.members:
            member.send(Revoked(sorted(self.network.revoked)))

    def advertise(self, link: Link, message: Advertise) -> None:
        try:
            self.admit(link, {change.kind for change in message.changes} or {SLOT})
            changes = self.directory.apply(link, link.peer, message.changes, time.time())
        except PoolError as error:
            link.refuse(error)
            return
        if link not in self.members and message.changes:
            self.members.add(link)
            self.log.write(f"{message.changes[0].kind} {message.changes[0].name} joined from {link.peer.addresses[0]}")
            link.send(Revoked(sorted(self.network.revoked)))
        self.push(changes, message.settled)

    def admit(self, link: Link, kinds: set[str]) -> None:
        for kind in kinds - link.granted:
            if refusal := self.permissions.refusal(link.peer, Level.DAEMON, kind):
                raise PoolError(refusal)
            link.granted.add(kind)

    def subscribe(self, link: Link, _: Subscribe) -> None:
        self.subscribers.add(link)
        for message in advertisements(self.directory.snapshot(), []):
            link.send(message)

    def disconnected(self, link: Link) -> None:
        self.subscribers.discard(link)
        if link in self.members:
            self.members.remove(link)
            self.log.write(f"A daemon on {link.peer.host} left")
        self.push(self.directory.forget(link), [])

    def push(self, changes: list[AdChange], settled: list[str]) -> None:
        if changes or settled:
            for message in advertisements(changes, settled):
                for subscriber in self.subscribers:
                    subscriber.send(message)

    async def query(self, link: Link, query: QueryAds) -> Done:
        ads = self.directory.find(query.kinds, query.names)
        now = int(time.time())
        for ad in ads:
            ad["MyCurrentTime"] = ad["LastHeardFrom"] = now  # its connection is up, so the ad is current
        await send_listing(link, query, ads)
        return Done()

    def check_job(self, _: Link, request: CheckJob) -> Warnings:
        slots = self.directory.slots()
        return Warnings(EFFORT.within(MOST_CHECK_STEPS, lambda job: never_runs(job, slots), Ad.from_wire(request.ad)))


def main() -> int:
    return run_daemon(Collector)
