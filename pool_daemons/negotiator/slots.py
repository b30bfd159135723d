"""The pool's slots and claims, kept up to date from the collector's changes.

Each static or partitionable slot is on two markets. `offers` shows what is free at this moment. `wholes` shows the
slot as it would be with no claims, and so tells where room could be made for a job.
"""

from collections.abc import Callable, Iterable
from typing import TypeVar

from pool_daemons.classad import as_number, evaluate, referenced_names, to_stored
from pool_daemons.negotiator.attributes import EVERYTHING, Attributes, reads_anything
from pool_daemons.negotiator.claims import CLAIM_NAMES, Claim, Family, family_of
from pool_daemons.negotiator.limits import parse_limits
from pool_daemons.negotiator.market import Look, Market
from pool_daemons.negotiator.resources import (
    STEPS,
    WHOLE_SLOT,
    Resources,
    added,
    as_attributes,
    never_negative,
    resources_of,
    weight_of,
)
from pool_daemons.negotiator.shares import Charge, Ledger, Submitter, tidy
from pool_daemons.negotiator.verdicts import POST_RANK, PRE_RANK
from pool_daemons.negotiator.vocabulary import Vocabulary
from pool_daemons.wire.matching import AdChange

Key = TypeVar("Key")
Item = TypeVar("Item")
Value = TypeVar("Value")

FREE_STATES = ("Unclaimed", "Owner")
JUDGED = ("requirements", "rank", "slotweight", "partitionableslot", "machineresources", PRE_RANK)
# Nearly every job reads these. Counting on that saves grouping all slots again when the first job comes.
USUAL_READS = frozenset(("arch", "opsys", "hasfiletransfer", "filesystemdomain", *STEPS))
CHARGED = frozenset(("publicclaimid", "accountinggroup", "remotescheddname", "concurrencylimits", "slotweight", *STEPS))
PROGRESS = frozenset(("activity", "jobid", "currentrank"))


class Slot:
    """A static or partitionable slot."""

    __slots__ = ("ad", "family", "name", "partitionable", "reads", "reserved", "weight")

    def __init__(self, name: str, ad: Attributes) -> None:
        self.name = name
        self.ad = ad
        self.family = family_of(name, ad)
        self.partitionable = ad.get("partitionableslot") is True
        self.reads: set[str] = set()  # a change to any other attribute changes nothing
        self.reserved: Resources = {}
        self.weight = 0.0

    @property
    def open(self) -> bool:
        return self.ad.get("state") in FREE_STATES


class Slots:
    def __init__(self, ledger: Ledger, on_claim: Callable[[Claim], None]) -> None:
        self.offers = Market()
        self.wholes = Market()
        self.by_name: dict[str, Slot] = {}
        self.by_family: dict[Family, Slot] = {}
        self.claims_on: dict[Family, dict[Claim, None]] = {}
        self.claims_of: dict[Submitter, dict[Claim, None]] = {}
        self.idle_claims: dict[Claim, None] = {}
        self.lowest_rank = float("inf")  # no claim has a lower CurrentRank
        self.vocabulary = Vocabulary()
        self.weight = 0.0
        self._ledger = ledger
        self._on_claim = on_claim
        self._ads: dict[str, Attributes] = {}
        self._claims: dict[str, Claim] = {}  # by the name of the claimed slot
        self._promised: dict[str, dict[str, Resources]] = {}  # by slot name, then by pending claim
        self._read_by_jobs = set(USUAL_READS)
        self._changed: dict[Slot, bool] = {}  # False if only what is promised or reserved there has changed
        self._progressed: dict[Claim, None] = {}
        self._unconfirmed: dict[str, list[Charge]] = {}  # by machine

    def apply(self, change: AdChange) -> None:
        name = change.name
        if change.gone:
            self._remove(name)
            return
        ad = self._ads.setdefault(name, Attributes())
        names = ad.merge(change.attributes)
        for dropped in map(str.lower, change.dropped):
            ad.pop(dropped, None)
            names.append(dropped)
        if self._unconfirmed:
            self.drop_unconfirmed([ad.text("machine")])
        if not CHARGED.isdisjoint(names):
            self._recharge(name, ad)
        if name in self._claims and not PROGRESS.isdisjoint(names):
            self._progressed[self._claims[name]] = None
        if ad.get("dynamicslot") is not True:
            self._update_slot(name, ad, names)

    def _update_slot(self, name: str, ad: Attributes, names: list[str]) -> None:
        slot = self.by_name.get(name)
        if slot is None or slot.family != family_of(name, ad):
            self._remove_slot(name)
            slot = self.by_name[name] = Slot(name, ad)
            self.by_family[slot.family] = slot
        elif EVERYTHING not in slot.reads and slot.reads.isdisjoint(names) and self._read_by_jobs.isdisjoint(names):
            return
        self._changed[slot] = True

    def _recharge(self, name: str, ad: Attributes) -> None:
        old = self._end_claim(name)
        if not ad.text("publicclaimid") or ad.get("partitionableslot") is True:
            return
        submitter = self._ledger.claimant(ad.text("accountinggroup"))
        claim = Claim(name, ad, Charge(submitter, weight_of(ad), parse_limits(ad.text("concurrencylimits"))))
        self._ledger.charge(claim.charge)
        self._claims[name] = claim
        self.claims_on.setdefault(claim.family, {})[claim] = None
        self.claims_of.setdefault(submitter, {})[claim] = None
        self._progressed[claim] = None
        if old and old.id == claim.id:
            claim.origin, claim.asked_of = old.origin, old.asked_of
        self._on_claim(claim)

    def _end_claim(self, name: str) -> Claim | None:
        claim = self._claims.pop(name, None)
        if claim:
            self.pledge(claim, False)
            self._ledger.release(claim.charge)
            self.idle_claims.pop(claim, None)
            self._progressed.pop(claim, None)
            discard(self.claims_on, claim.family, claim)
            discard(self.claims_of, claim.charge.submitter, claim)
        return claim

    def _remove(self, name: str) -> None:
        self._ads.pop(name, None)
        self._end_claim(name)
        self._remove_slot(name)

    def _remove_slot(self, name: str) -> None:
        if slot := self.by_name.pop(name, None):
            if self.by_family.get(slot.family) is slot:
                del self.by_family[slot.family]
            self._changed.pop(slot, None)
            self.weight = tidy(self.weight - slot.weight)
            self.offers.withdraw(name)
            self.wholes.withdraw(name)

    def clear(self) -> None:
        """Forget the ads. Jobs run on, so claims stay charged until their machine is heard from again."""
        for claim in self._claims.values():
            self._ledger.charge(claim.charge)
            self._unconfirmed.setdefault(claim.ad.text("machine"), []).append(claim.charge)
        for name in list(self._ads):
            self._remove(name)

    def drop_unconfirmed(self, machines: Iterable[str] | None = None) -> None:
        for machine in list(self._unconfirmed) if machines is None else machines:
            for charge in self._unconfirmed.pop(machine, ()):
                self._ledger.release(charge)

    def pledge(self, claim: Claim, pledged: bool) -> None:
        """Count a claim as good as gone, or no longer so."""
        if claim.pledged != pledged and claim in self.claims_on.get(claim.family, ()):
            claim.pledged = pledged
            self._ledger.expect(claim.charge.submitter, -claim.charge.weight if pledged else claim.charge.weight)

    def promise(self, name: str, claim: str, needs: Resources) -> None:
        self._promised.setdefault(name, {})[claim] = needs
        self._touch(name)

    def promised_on(self, name: str) -> Iterable[str]:
        return self._promised.get(name, ())

    def end_promise(self, name: str, claim: str) -> None:
        discard(self._promised, name, claim)
        self._touch(name)

    def reserve(self, slot: Slot, needs: Resources) -> None:
        slot.reserved = needs
        self._touch(slot.name)

    def _touch(self, name: str) -> None:
        if name in self.by_name:
            self._changed.setdefault(self.by_name[name], False)

    def touch_all(self) -> None:
        self._changed = dict.fromkeys(self.by_name.values(), True)

    def also_read(self, names: set[str]) -> None:
        """Tell slots apart by these attributes too, since jobs read them."""
        if not names <= self._read_by_jobs:
            self.read_only(self._read_by_jobs | names)

    def read_only(self, names: set[str]) -> None:
        names = names | USUAL_READS
        differing = names ^ self._read_by_jobs
        self._read_by_jobs = names
        if differing:
            for slot in self.by_name.values():
                if EVERYTHING in differing or not slot.ad.keys().isdisjoint(differing):
                    self._changed[slot] = True

    def claims(self, slot: Slot) -> Iterable[Claim]:
        return self.claims_on.get(slot.family, ())

    def alike(self, look: Look) -> list[Slot]:
        return [self.by_name[name] for *_, name in look.members]

    def unpromised(self, slot: Slot) -> Resources:
        """What the slot has left after pending matches. Less than nothing while claims are being evicted for them."""
        promised = self._promised.get(slot.name, {}).values()
        if not slot.partitionable:
            return added(WHOLE_SLOT if slot.open else {}, promised, -1)
        return added(resources_of(slot.ad), promised, -1)

    def free(self, slot: Slot) -> Resources:
        return never_negative(added(self.unpromised(slot), [slot.reserved], -1))

    def take_progress(self, now: float) -> list[Claim]:
        """Note the claims that have started or finished a job. Returns those now idle."""
        idle = []
        for claim in self._progressed:
            claim.since = now
            self.lowest_rank = min(self.lowest_rank, claim.rank)
            self.idle_claims.pop(claim, None)
            if claim.idle:
                self.idle_claims[claim] = None
                idle.append(claim)
        self._progressed.clear()
        return idle

    def refresh(self) -> list[Slot]:
        """Bring both markets up to date. Returns the slots that had changed."""
        changed, self._changed = self._changed, {}
        for slot, itself in changed.items():
            if itself:
                self._show_whole(slot)
            self._show_offer(slot)
        return list(changed)

    def _show_whole(self, slot: Slot) -> None:
        whole = self._emptied(slot)
        self.weight = tidy(self.weight - slot.weight + (weight := weight_of(whole)))
        slot.weight = weight
        slot.reads = {"state", "slotid", "availablegpus", *(f"totalslot{name}" for name in resources_of(whole))}
        self._place(self.wholes, slot, whole)

    def _show_offer(self, slot: Slot) -> None:
        free = self.free(slot)
        exhausted = any(free.get(name, 1) <= 0 for name in STEPS) if slot.partitionable else not free.get("")
        if exhausted or not slot.open:
            self.offers.withdraw(slot.name)
        else:
            self._place(self.offers, slot, self.view(slot, free))

    def view(self, slot: Slot, free: Resources) -> Attributes:
        """The slot's ad with this much free, and with the pool's ranks."""
        view = Attributes(slot.ad)
        if slot.partitionable:
            view.update(as_attributes(free))
        view[PRE_RANK], view[POST_RANK] = self._ledger.policy.pre_job_rank, self._ledger.policy.post_job_rank
        return view

    def _emptied(self, slot: Slot) -> Attributes:
        claims = self.claims(slot)
        if not slot.partitionable:
            whole = self.view(slot, {})
            if claims:
                whole.update(state="Unclaimed", activity="Idle")
                for name in CLAIM_NAMES:
                    whole.pop(name, None)
            return whole
        totals = {name: slot.ad.number("totalslot" + name, left) for name, left in resources_of(slot.ad).items()}
        whole = self.view(slot, totals)
        if "availablegpus" in whole:
            lists = [evaluate(ad.get("availablegpus"), ad) for ad in (slot.ad, *(claim.ad for claim in claims))]
            whole["availablegpus"] = to_stored([gpu for gpus in lists if isinstance(gpus, list) for gpu in gpus])
        return whole

    def _place(self, market: Market, slot: Slot, view: Attributes) -> None:
        roots = [*JUDGED, *resources_of(view), *(view.keys() & self._read_by_jobs)]
        post_reads, post_job_names, post_volatile = referenced_names(view, [POST_RANK])
        post_rank = 0.0
        if post_job_names or post_volatile:
            roots.append(POST_RANK)
        else:  # the same for all jobs, so it orders the slots of one look and need not split them
            post_rank = as_number(evaluate(view.pop(POST_RANK), view))
        reads, job_names, irregular = referenced_names(view, roots)
        look = Attributes({name: view[name] for name in sorted(reads) if name in view})
        if EVERYTHING in self._read_by_jobs or (irregular and any(map(reads_anything, look.expressions()))):
            look = view
            reads.add(EVERYTHING)
        slot.reads |= reads | post_reads
        if self.vocabulary.learn(job_names, view.text("machine")):
            market.place(look, (-post_rank, view.number("slotid"), slot.name))
        else:
            market.withdraw(slot.name)


def discard(table: dict[Key, dict[Item, Value]], key: Key, item: Item) -> None:
    del table[key][item]
    if not table[key]:
        del table[key]
