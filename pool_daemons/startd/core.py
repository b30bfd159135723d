"""The startd's decisions. This file has what concerns the whole host: its schedds, their leases, and draining."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from pool_daemons.classad import Stored
from pool_daemons.classad.wire import WireAd
from pool_daemons.daemon.core import Core, Handlers, HangUp, Streams
from pool_daemons.errors import PoolError
from pool_daemons.startd.checkpoints import Checkpoints
from pool_daemons.startd.claims import Claims, FindAccount, Schedd
from pool_daemons.startd.pauses import Pauses
from pool_daemons.startd.peeks import Peeks
from pool_daemons.startd.policy import FOREVER, Policy
from pool_daemons.startd.run import Run
from pool_daemons.startd.runs import Runs
from pool_daemons.startd.settings import Settings
from pool_daemons.startd.slots import Slots
from pool_daemons.startd.usage import UsageWatch
from pool_daemons.wire import files, processes
from pool_daemons.wire import runs as messages
from pool_daemons.wire.message import Message
from pool_daemons.wire.requests import Drain, VacateSlots

RESULT_KEEP_SECONDS = 7 * 86400  # for a schedd that stays away
QUIET_SECONDS = 0.25  # between ads that only show one job following another


class Startd(Core):
    def __init__(self, settings: Settings, prefix: str, find_account: FindAccount, now: float, uptime: float) -> None:
        """`prefix` must differ from that of every earlier startd on this host."""
        super().__init__()
        self.now, self.uptime = now, uptime
        self.settings = settings
        self.postponed: Settings | None = None  # slots that can only be made once the host is empty
        self.slots = Slots(settings, now)
        self.streams = Streams(self)
        self.claims = Claims(self, find_account)
        self.runs = Runs(self, prefix)
        self.peeks = Peeks(self)
        self.checkpoints = Checkpoints(self)
        self.pauses = Pauses(self)
        self.policy = Policy(self)
        self.usage = UsageWatch(self)
        self.schedds: dict[str, Schedd] = {}  # by queue
        self.by_link: dict[object, Schedd] = {}
        self.drain: Drain | None = None
        self.stopping = False
        self.advertise_at = 0.0
        streams, runs = self.streams, self.runs
        carried: Handlers = {files.Chunk: streams.chunk, files.Credit: streams.credit, files.Cancel: streams.cancel}
        attached: Handlers = {
            messages.Claim: self.claims.request,
            messages.Release: self.claims.release,
            messages.Start: runs.start,
            messages.Steer: runs.steer,
            messages.SendOutputs: runs.send_outputs,
            messages.Forget: runs.forget,
            messages.SetAside: lambda _, word: self.pauses.set_aside(word.owner, word.reason, word.seconds),
            files.Peek: self.peeks.peek,
            **self.checkpoints.from_schedd,
        }
        self.from_schedd = carried | {kind: partial(self._if_attached, act) for kind, act in attached.items()}
        self.from_starter: Handlers = carried | {
            files.Prepared: runs.prepared,
            files.Finished: runs.finished,
            files.Peeked: self.peeks.peeked,
            files.DiskMeasured: runs.disk_measured,
        }
        self.from_starter |= self.checkpoints.from_starter
        self.from_procd: Handlers = {
            processes.Spawned: runs.spawned,
            processes.SpawnFailed: runs.spawn_failed,
            processes.Exited: runs.exited,
            processes.Measured: self.usage.measured,
        }
        self.policy.tick()
        self.usage.tick()

    # Schedds and their leases

    def tell(self, schedd: Schedd, message: Message) -> None:
        """Whatever a schedd misses while it is away, it is told when it attaches."""
        if schedd.link is not None:
            self.send(schedd.link, message)

    def attach(self, link: object, host: str, message: messages.Attach) -> None:
        schedd = self.schedds.setdefault(message.queue, Schedd())
        schedd.name, schedd.host = message.schedd, host
        if schedd.link is not None:
            self.send(schedd.link, HangUp())
            self.link_lost(schedd.link)
        schedd.absences += 1
        for unknown in sorted(schedd.runs.keys() - set(message.runs)):
            self.runs.forget(schedd, messages.Forget(unknown))
        schedd.link, self.by_link[link] = link, schedd
        self._show_awaited()
        self.send(link, messages.Attached(list(schedd.runs)))
        for run in schedd.runs.values():
            if run.started:
                self.send(link, run.started)
            if run.started or run.ending:
                self.send(link, run.ending or messages.Paused(run.id, run.suspended, run.usage.processes))

    def link_lost(self, link: object, silence: float = 0) -> None:
        """Leases count from the schedd's last word, which was long ago if this host has been asleep."""
        if (schedd := self.by_link.pop(link, None)) is None:
            return
        schedd.link = None
        schedd.absences += 1
        self.note(f"Lost the schedd {schedd.name}, which has {len(schedd.runs)} job(s) here")
        self.claims.forget_requests(schedd)
        for claim in list(schedd.claims.values()):
            self.claims.close(claim, "the connection to its schedd was lost")
        for run in list(schedd.runs.values()):
            if run.stage == "preparing" and run.transfers:
                self.runs.evict(run, "the connection was lost while its inputs were arriving")
            self.runs.drop_stream(run)
            self.after(messages.lease_seconds(run.job) - silence, partial(self._lease_ended, run, schedd.absences))
        self.after(RESULT_KEEP_SECONDS, partial(self._give_up_on, schedd, schedd.absences))
        self._show_awaited()

    def _show_awaited(self) -> None:
        """The negotiator reminds those schedds, which may think that they have finished here."""
        names = ",".join(schedd.name for schedd in self.schedds.values() if schedd.runs and schedd.link is None)
        if names != self.slots.facts.get("AwaitedSchedds", ""):
            self.slots.update_facts({"AwaitedSchedds": names or None})

    def _lease_ended(self, run: Run, absence: int) -> None:
        if run.schedd.absences == absence and run.claim:
            self.runs.evict(run, "its lease ran out", "kill")

    def _give_up_on(self, schedd: Schedd, absence: int) -> None:
        if schedd.absences == absence:
            for run in list(schedd.runs.values()):
                if run.claim is None:
                    self.note(f"Discarding the result of job {run.id}, since {schedd.name} never came for it")
                    self.runs.forget(schedd, messages.Forget(run.id))
            self._show_awaited()

    def _if_attached(self, act: Callable[[Schedd, Any], object], link: object, message: Message) -> None:
        if schedd := self.by_link.get(link):
            act(schedd, message)

    # The administrator

    def reconfigure(self, settings: Settings) -> None:
        self.postponed = None
        if self.slots.can_refresh(settings):
            self.slots.refresh(settings)
        elif not self.claims.by_id:
            self.slots.rebuild(settings, self.now)
        else:
            self.note("The new slots, with their policy, will replace the old ones once no job is running")
            self.postponed = settings
            return
        self.settings = settings
        for claim in self.claims.by_id.values():
            claim.environment = {}
        self.pauses.pardon_all()
        self.policy.review()

    def update_facts(self, changes: Mapping[str, Stored | None]) -> None:
        self.slots.update_facts(changes)
        self.policy.review()

    def order_drain(self, request: Drain) -> None:
        self.drain = None if request.cancel else request
        reason = request.reason or "the machine is being drained"
        self.slots.update_facts(
            {"Draining": True if self.drain else None, "DrainReason": reason if self.drain else None}
        )
        self._update_closed()
        if self.drain:
            self._clear(reason, request.manner)
        else:
            for claim in self.claims.by_id.values():
                if claim.heir not in self.claims.waiting:
                    claim.retirement_seconds = None
        self.policy.review()
        if not self.claims.by_id:
            self.emptied()

    def vacate(self, request: VacateSlots) -> None:
        self._clear(
            "an administrator ran condor_vacate", "fast" if request.fast else "quick", self._named(request.slot)
        )

    def checkpoint(self, slot: str) -> None:
        names = self._named(slot)
        for claim in self.claims.by_id.values():
            if claim.run and claim.slot.name in names:
                self.checkpoints.take(claim.run)

    def _named(self, name: str) -> set[str]:
        wanted = short(name)
        slots = [slot for slot in self.slots if wanted in ("", *(short(s.name) for s in (slot, slot.parent or slot)))]
        if not slots:
            raise PoolError(f"{self.settings.host} has no slot called {name}", "condor_status lists them.")
        return {slot.name for slot in slots}

    def shut_down(self, manner: str) -> None:
        self.stopping = True
        self._update_closed()
        self._clear("the startd is stopping", manner)

    @property
    def has_stopped(self) -> bool:
        """Nothing runs, and every schedd that is listening has collected its results."""
        runs = self.runs.by_scratch.values()
        return self.stopping and all(run.ending and (run.schedd.link is None or run.is_parked) for run in runs)

    def _clear(self, reason: str, manner: str, names: set[str] | None = None) -> None:
        for claim in list(self.claims.by_id.values()):
            if names is None or claim.slot.name in names:
                if claim.run and manner == "fast":
                    self.runs.evict(claim.run, reason, "kill")
                self.policy.retire(claim, reason, {"graceful": None, "peaceful": FOREVER}.get(manner, 0))

    def emptied(self) -> None:
        if self.postponed:
            self.reconfigure(self.postponed)
        if self.drain and self.drain.resume:
            self.order_drain(Drain(cancel=True))
        elif self.drain:
            self.policy.review()

    def _update_closed(self) -> None:
        self.slots.set_closed(bool(self.drain) or self.stopping)

    # For the collector

    def take_ads(self) -> tuple[dict[str, WireAd | None], list[str]]:
        """The slots that have changed (None if gone), and the claims that those changes settle."""
        slots, settled = self.slots, self.claims.settled
        if not (settled or slots.urgent or (slots.changed and self.uptime >= self.advertise_at)):
            return {}, []
        if self.uptime >= self.advertise_at:
            self.advertise_at = self.uptime + QUIET_SECONDS
            self.after(QUIET_SECONDS, lambda: None)  # for what changes meanwhile
        ads = {name: slot.ad.to_wire() if slot else None for name, slot in slots.changed.items()}
        slots.changed, slots.urgent, self.claims.settled = {}, False, []
        return ads, settled


def short(name: str) -> str:
    return name.partition("@")[0].lower()
