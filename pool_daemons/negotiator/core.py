"""The matchmaker: events and the time go in, messages for the schedds come out."""

from collections.abc import Hashable

from pool_daemons.classad import Expr, WireAd
from pool_daemons.negotiator.accounts import Account
from pool_daemons.negotiator.claims import Claim
from pool_daemons.negotiator.demand import SPARE_SHAPES, Group, Schedd, Shapes
from pool_daemons.negotiator.gangs import Gangs
from pool_daemons.negotiator.matches import Matches, Outbox
from pool_daemons.negotiator.policy import Policy
from pool_daemons.negotiator.reclaim import Reclaim, is_spare
from pool_daemons.negotiator.reservations import Reservations
from pool_daemons.negotiator.reviews import Reviews
from pool_daemons.negotiator.shapes import Shape
from pool_daemons.negotiator.shares import Ledger
from pool_daemons.negotiator.slots import Slots
from pool_daemons.negotiator.turns import Stopwatch, Turns
from pool_daemons.negotiator.visits import Visits
from pool_daemons.wire.matching import Advertise, Declined, Demand, Demands, Significant

__all__ = ["Matchmaker", "Policy"]

TICK = 5.0  # seconds between looks at what time alone changes: priorities, and expressions that mention it
TIDY_SECONDS = 600.0
UNCONFIRMED_SECONDS = 60.0  # how long claims stay charged after the collector's return, if their machine is silent
ALWAYS_SIGNIFICANT = ("requirements", "rank", "concurrencylimits", "currenttime")


class Matchmaker:
    """Report events through the methods, then call `decide`; call it again at `next_wake`.

    `claim_prefix` must differ from that of every earlier run. With a `stopwatch`, `decide` stops after a slice of
    work and asks to be woken at once. Without one it always finishes, and the same events give the same messages.
    """

    def __init__(
        self,
        policy: Policy,
        claim_prefix: str = "claim",
        accounts: dict[str, Account] | None = None,
        stopwatch: Stopwatch = lambda: 0.0,
    ) -> None:
        self._outbox: Outbox = []
        self.ledger = Ledger(policy, accounts or {})
        self.slots = Slots(self.ledger, self._claimed)
        self.matches = Matches(claim_prefix, self.ledger, self.slots, self._outbox)
        self.schedds: dict[Hashable, Schedd] = {}
        self._shapes = Shapes()
        self._turns = Turns(self.ledger, self.slots, self.matches, stopwatch)
        self._reservations = Reservations(self.ledger, self.slots, self.matches)
        self._reviews = Reviews(self.slots, self._turns, stopwatch)
        self._gangs = Gangs(self.slots, self._outbox, self._start_waiting)
        self._visits = Visits(self.slots)
        self._significant: list[str] = []
        self._names_sifted = 0
        self._now = self._next_tick = self._next_tidy = 0.0
        self._confirm_by: float | None = None
        self._collector_returned = False
        self._collector_away = False
        self.configure(policy)

    def configure(self, policy: Policy) -> None:
        self.ledger.configure(policy)
        self.slots.touch_all()
        self.reconsider()
        for stored in (policy.preemption_requirements, policy.preemption_rank):
            if isinstance(stored, Expr):
                self.slots.vocabulary.names.update(name for scope, name in stored.references if scope != "my")

    def reconsider(self) -> None:
        """Priorities or policy have changed."""
        self._next_tick = 0.0

    def statistics(self) -> WireAd:
        groups = [group for schedd in self.schedds.values() for group in schedd.groups.values()]
        return {
            "NumSchedulers": len(self.schedds),
            "ActiveSubmitterCount": len({group.submitter for group in groups}),
            "NumIdleJobs": sum(group.idle for group in groups),
            "TotalSlots": len(self.slots.by_name),
            "TotalMatches": self.matches.total,
            "Reservations": len(self._reservations),
        }

    def advertise(self, message: Advertise) -> None:
        self._collector_returned |= self._collector_away
        self._collector_away = False
        for change in message.changes:
            self.slots.apply(change)
            self._visits.notice(change)
            if change.gone:
                self.matches.doubt(self.slots.promised_on(change.name))
        for claim in message.settled:
            self.matches.settle(claim)

    def collector_lost(self) -> None:
        self.slots.clear()
        self.matches.doubt(self.matches.pending())
        self._collector_away = True
        self._collector_returned = False
        self._confirm_by = None

    def _claimed(self, claim: Claim) -> None:
        self.matches.granted(claim)
        self._reviews.repeat()

    def demands(self, link: Hashable, message: Demands) -> None:
        if link not in self.schedds:
            self.schedds[link] = Schedd(link, message.schedd)
            self._reviews.repeat()  # its claims can now be asked back
        for demand in message.demands:
            self._demand(self.schedds[link], demand)

    def _demand(self, schedd: Schedd, demand: Demand) -> None:
        group = schedd.groups.get(demand.group)
        if group is None:
            if demand.ad is None or demand.idle <= 0:
                return
            shape = self._shapes.of(demand)
            self.slots.also_read(shape.reads)
            self.ledger.vouch_for(demand.submitter)
            group = Group(schedd, demand, shape, self.ledger.submitter(demand.submitter))
            schedd.groups[demand.group] = group
            self._shapes.groups[shape][group] = None
            if group.together:
                self._gangs.add(group)
        was_waiting = group.wanted
        group.recount(demand)
        if group.idle <= 0:
            self._end(group)
        elif not was_waiting:
            self._start_waiting(group)
        self._reservations.trim(group)

    def _start_waiting(self, group: Group) -> None:
        self._turns.wake(group)
        self._reviews.add(group)

    def _end(self, group: Group) -> None:
        group.idle = 0
        del group.schedd.groups[group.number]
        del self._shapes.groups[group.shape][group]
        self._gangs.drop(group)
        self._turns.drop(group)
        self._reviews.drop(group)
        self._reservations.trim(group)

    def regrouped(self, link: Hashable) -> None:
        schedd = self.schedds.get(link)
        if schedd and schedd.regrouping:
            schedd.regrouping = False
            for group in schedd.groups.values():
                self._start_waiting(group)

    def declined(self, link: Hashable, message: Declined) -> None:
        self.matches.decline(link, message.claim, message.failed)

    def schedd_lost(self, link: Hashable) -> None:
        """Its pending matches stay so for a moment: it may have passed them to a startd already."""
        self.matches.doubt(self.matches.pending(link))
        if schedd := self.schedds.pop(link, None):
            for group in list(schedd.groups.values()):
                self._end(group)

    def decide(self, now: float) -> Outbox:
        ticked = self._pass_time(now)
        changed = self.slots.refresh()
        for claim in self.slots.take_progress(now):
            if is_spare(claim, now):
                self._reviews.fell_idle(claim)
        self.ledger.resize(self.slots.weight)
        self._tell_significant()
        self._reservations.collect(changed, now)
        self._update_markets()
        self._gangs.review(now)
        if holder := self._gangs.floor.holder:
            self._turns.fill(holder, now)
        self._turns.serve(now)
        self._update_markets()
        self._gangs.review(now)
        if reclaim := self._reviews.hear(self._reclaim, now):
            self._outbox += reclaim.messages()
            self._update_markets()
        if ticked and (overdrafts := self.ledger.overdrafts()):
            reclaim = self._reclaim()
            reclaim.repay(overdrafts)
            self._outbox += reclaim.messages()
        self._outbox += self._visits.remind(self.schedds.values(), now)
        self.ledger.post(now)
        messages = self._outbox.copy()
        self._outbox.clear()
        return messages

    def _reclaim(self) -> Reclaim:
        return Reclaim(self.ledger, self.slots, self.matches, self._reservations, self.schedds, self._now)

    def next_wake(self) -> float | None:
        if self._turns.busy:
            return self._now
        deadlines = self.matches.deadlines() + self._visits.deadlines()
        if (review := self._reviews.deadline(self._now)) is not None:
            deadlines.append(max(review, self._now))
        if any(schedd.groups for schedd in self.schedds.values()):
            deadlines.append(self._next_tick)
        return min(deadlines, default=None)

    def _pass_time(self, now: float) -> bool:
        """Returns whether a tick was due."""
        set_back, self._now = max(0.0, self._now - now), now
        if set_back:
            self._rewind(set_back)
        for shape in self.matches.pass_time(now):
            self._wake(shape)
        if self._collector_returned:
            self._collector_returned, self._confirm_by = False, now + UNCONFIRMED_SECONDS
        if self._confirm_by is not None and now >= self._confirm_by:
            self._confirm_by = None
            self.slots.drop_unconfirmed()
        if now < self._next_tick:
            return False
        self._next_tick = now + TICK
        self.slots.offers.pass_time()
        self.slots.wholes.pass_time()
        self._reservations.expire(now)
        self._reviews.repeat()
        self._tidy(now)
        return True

    def _rewind(self, seconds: float) -> None:
        """The clock has been set back, and nothing that waits must wait longer for that."""
        self.matches.rewind(seconds)
        self._reservations.rewind(seconds)
        self._next_tick = self._next_tidy = 0.0
        self._confirm_by = self._confirm_by and self._confirm_by - seconds
        for schedd in self.schedds.values():
            for group in schedd.groups.values():
                group.waiting_since = group.gave_up_at = None

    def _tidy(self, now: float) -> None:
        """Forget shapes that are out of use, and with them the reasons that they gave to tell slots apart."""
        thorough = now >= self._next_tidy
        if thorough:
            self._next_tidy = now + TIDY_SECONDS
        dropped = self._shapes.prune(0 if thorough else SPARE_SHAPES)
        if dropped:
            self.slots.offers.drop(dropped)
            self.slots.wholes.drop(dropped)
            self.slots.read_only({name for shape in self._shapes.groups for name in shape.reads})

    def _tell_significant(self) -> None:
        if len(self.slots.vocabulary.names) != self._names_sifted:
            self._names_sifted = len(self.slots.vocabulary.names)
            names = self.slots.vocabulary.names.difference(ALWAYS_SIGNIFICANT)
            self._significant = sorted(name for name in names if not name.startswith("request"))
        for schedd in self.schedds.values():
            # One at a time, since a schedd may answer several with a single Regrouped.
            if schedd.names_told != len(self._significant) and not schedd.regrouping:
                schedd.names_told = len(self._significant)
                schedd.regrouping = True
                self._outbox.append((schedd.link, Significant(self._significant)))

    def _update_markets(self) -> None:
        self.slots.refresh()
        for shape in self.slots.wholes.woken:
            for group in self._shapes.groups.get(shape, ()):
                self._reviews.add(group)
        self.slots.wholes.woken.clear()
        for shape in self.slots.offers.woken:
            self._wake(shape)
        self.slots.offers.woken.clear()

    def _wake(self, shape: Shape) -> None:
        for group in self._shapes.groups.get(shape, ()):
            self._turns.wake(group)
