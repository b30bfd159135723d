"""The execute hosts that this schedd has work on: attaching to each, and the leases that run while one is away."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

from pool_daemons.wire.address import Address
from pool_daemons.wire.message import Message
from pool_daemons.wire.runs import LEASE_MARGIN_SECONDS, Attach, Attached

if TYPE_CHECKING:
    from pool_daemons.schedd.claims import Claim
    from pool_daemons.schedd.core import Schedd
    from pool_daemons.schedd.runs import Run

IDLE_SECONDS = 300


@dataclass(eq=False)
class Worker:
    """The shell keeps trying to connect to it for as long as it is in `Workers.by_address`."""

    address: str
    host: str
    link: object = None
    claims: dict[str, Claim] = field(default_factory=dict)
    runs: dict[str, Run] = field(default_factory=dict)
    attaching: list[Run] = field(default_factory=list)
    changes: int = 0  # of the link; a lease that began before the latest is void
    used_at: float = 0.0


class Workers:
    def __init__(self, core: Schedd) -> None:
        self.core = core
        self.by_address: dict[str, Worker] = {}
        self.by_link: dict[object, Worker] = {}
        self.changed = False  # the shell has connections to open or close

    def at(self, address: str) -> Worker:
        if address not in self.by_address:
            self.by_address[address] = Worker(address, Address.parse(address).host)
            self.changed = True
        worker = self.by_address[address]
        worker.used_at = self.core.uptime
        return worker

    def tell(self, worker: Worker, message: Message) -> None:
        """What a worker misses while it is away is put right when it is attached."""
        if worker.link is not None:
            self.core.send(worker.link, message)

    def connected(self, worker: Worker, link: object) -> None:
        worker.link, self.by_link[link] = link, worker
        worker.changes += 1
        worker.attaching = list(worker.runs.values())
        self.tell(worker, Attach(self.core.settings.name, self.core.identity, list(worker.runs)))
        for claim in worker.claims.values():
            if claim.request:
                self.tell(worker, claim.request)

    def attached(self, worker: Worker, message: Attached) -> None:
        known = set(message.runs)
        attaching, worker.attaching = worker.attaching, []
        for run in attaching:
            if run.job.run is run and run.id in known:
                self.core.runs.reattached(run)
            elif run.job.run is run:
                self.core.runs.lost(run, f"{worker.host} restarted, and no longer has the job")

    def disconnected(self, worker: Worker) -> None:
        """The link has closed, or an attempt to open one has failed."""
        for claim in list(worker.claims.values()):
            self.core.claims.forget(claim)
        if worker.link is None:
            return
        del self.by_link[worker.link]
        worker.link = None
        worker.changes += 1
        for run in worker.runs.values():
            self.core.transfers.abandon(run)
            self.start_lease(run, worker)

    def start_lease(self, run: Run, worker: Worker) -> None:
        self.core.after(run.lease + LEASE_MARGIN_SECONDS, partial(self._lease_ended, run, worker, worker.changes))

    def _lease_ended(self, run: Run, worker: Worker, changes: int) -> None:
        if run.job.run is run and worker.changes == changes:
            self.core.runs.lost(run, f"{worker.host} has been out of reach for longer than the job's lease")

    def drop_unused(self) -> None:
        for address, worker in list(self.by_address.items()):
            if worker.claims or worker.runs:
                worker.used_at = self.core.uptime
            elif worker.link is None or self.core.uptime - worker.used_at > IDLE_SECONDS:
                self.disconnected(worker)
                del self.by_address[address]
                self.changed = True
