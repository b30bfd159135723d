"""Granting and ending claims, and choosing the account that a claim's jobs run under."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from pool_daemons.classad import Ad
from pool_daemons.errors import PoolError
from pool_daemons.jobs import values
from pool_daemons.runtimes import lacks
from pool_daemons.startd.slots import Slot
from pool_daemons.wire import runs as messages

if TYPE_CHECKING:
    from pool_daemons.startd.core import Startd
    from pool_daemons.startd.run import Run

FindAccount = Callable[[str], tuple[int, str] | None]  # a name to its uid and home directory

CLAIM_ATTRIBUTES = (
    "PublicClaimId",
    "RemoteUser",
    "RemoteOwner",
    "AccountingGroup",
    "RemoteScheddName",
    "ClientMachine",
    "CurrentRank",
    "ConcurrencyLimits",
)


@dataclass(eq=False)
class Schedd:
    """A submit host that has work here. It outlives its connections."""

    name: str = ""
    host: str = ""
    link: object = None
    claims: dict[str, Claim] = field(default_factory=dict)
    runs: dict[str, Run] = field(default_factory=dict)
    absences: int = 0


@dataclass(frozen=True)
class Account:
    name: str
    home: str = ""  # only if it is the owner's own


@dataclass(eq=False)
class Claim:
    id: str
    schedd: Schedd
    slot: Slot
    account: Account
    since: float
    run: Run | None = None
    has_run: bool = False
    closing: str = ""  # why it takes no more jobs
    retirement_seconds: float | None = None  # set once its job must leave
    retires_by_policy: bool = False  # MaxJobRetirementTime may end it sooner
    retirement_reason: str = ""
    heir: str = ""  # the claim that it is being evicted for
    shared: Ad = field(default_factory=Ad)
    shared_text: tuple[frozenset[str], str] | None = None  # without the names that the last job overrode
    environment: dict[bytes, bytes] = field(default_factory=dict)


class Claims:
    def __init__(self, core: Startd, find_account: FindAccount) -> None:
        self.core = core
        self.find_account = find_account
        self.by_id: dict[str, Claim] = {}
        self.waiting: dict[str, tuple[Schedd, messages.Claim]] = {}  # for evictions to make room
        self.holders: dict[str, str] = {}  # reserved account to the user who had it last
        self.settled: list[str] = []

    def request(self, schedd: Schedd, request: messages.Claim) -> None:
        if request.claim in self.by_id or request.claim in self.waiting:
            return
        victims = [self.by_id[name] for name in request.preempts if name in self.by_id]
        Ad.from_wire(request.job)  # one that cannot be read must fail now, and not after the evictions
        if any(victim.heir in self.waiting for victim in victims):
            self._refuse(schedd, request, "the slot is being cleared for another job")
        elif victims and not self.core.slots.closed:
            self.waiting[request.claim] = schedd, request
            for victim in victims:
                victim.heir = request.claim
            for victim in victims:
                self.core.policy.retire(victim, f"the slot was given to a job of {request.submitter}")
        else:
            self._decide(schedd, request)

    def release(self, schedd: Schedd, message: messages.Release) -> None:
        if claim := schedd.claims.get(message.claim):
            self.close(claim, "its schedd released it", tell=False)
        elif message.claim in self.waiting and self.waiting[message.claim][0] is schedd:
            self._refuse(*self.waiting.pop(message.claim), "its schedd no longer wants it")

    def forget_requests(self, schedd: Schedd) -> None:
        for sender, request in list(self.waiting.values()):
            if sender is schedd:
                self._refuse(*self.waiting.pop(request.claim), "its schedd went away")

    def close(self, claim: Claim, reason: str, tell: bool = True) -> None:
        """Take no more jobs, and end as soon as no job is alive."""
        if not claim.closing and tell:
            self.core.tell(claim.schedd, messages.Unclaimed(claim.id, reason))
        claim.closing = claim.closing or reason
        if claim.id in self.by_id and (claim.run is None or claim.run.ending):
            self._end(claim)

    def _decide(self, schedd: Schedd, request: messages.Claim) -> None:
        try:
            self._grant(schedd, request)
        except PoolError as error:
            self._refuse(schedd, request, str(error))

    def _refuse(self, schedd: Schedd, request: messages.Claim, reason: str) -> None:
        self.core.note(f"Refused {request.slot} to {request.submitter} of {schedd.name}: {reason}")
        self.core.tell(schedd, messages.Unclaimed(request.claim, reason))
        self.settled.append(request.claim)

    def _grant(self, schedd: Schedd, request: messages.Claim) -> None:
        core, slots = self.core, self.core.slots
        slot, job = slots.roots.get(request.slot), Ad.from_wire(request.job)
        if slot is None or slot.claim:
            raise PoolError("the slot is no longer free")
        if not values.flag(slot.ad, "requirements", False, job, core.now):
            raise PoolError("the slot's Requirements do not accept the job")
        if missing := lacks(slot.ad, job):
            raise PoolError(missing)
        portion = slots.portion_for(slot, job, core.now)
        if portion is None or not self._leaves_enough(slot, portion[0]):
            raise PoolError("the slot has too little left")
        account = self._account_for(request)
        if slot.partitionable:
            slot = slots.carve(slot, portion)
        claim = slot.claim = Claim(request.claim, schedd, slot, account, core.uptime)
        self.by_id[claim.id] = schedd.claims[claim.id] = claim
        user = f"{request.owner}@{request.uid_domain}"
        rank = float(values.number(slot.ad, "rank", 0, job, core.now))
        limits = values.concurrency_limits(job, slot.ad, core.now)
        facts = (claim.id, user, user, request.submitter, schedd.name, schedd.host, rank, limits)
        slot.ad.update(zip(CLAIM_ATTRIBUTES, facts, strict=True))
        slot.ad_text = b""
        slots.enter(slot, "Claimed", "Idle", core.now)
        self.settled.append(claim.id)
        core.note(f"{slot.name} is claimed by {user} of {schedd.name}, as account {account.name}")
        core.tell(schedd, messages.Claimed(claim.id, slot.ad.to_wire(), as_owner=bool(account.home)))

    def _leaves_enough(self, root: Slot, wanted: dict[str, int]) -> bool:
        """What evictions have freed so far is kept for the jobs that they were for."""
        heirs = [Ad.from_wire(request.job) for _, request in self.waiting.values() if request.slot == root.name]
        leaving = [slot for slot in root.children.values() if slot.claim and slot.claim.heir in self.waiting]
        return not heirs or all(
            root.amounts[name] - amount + sum(slot.amounts[name] for slot in leaving)
            >= sum(values.number(heir, f"request{name.lower()}", 0, root.ad) for heir in heirs)
            for name, amount in wanted.items()
        )

    def _end(self, claim: Claim) -> None:
        slot = claim.slot
        del self.by_id[claim.id], claim.schedd.claims[claim.id]
        if claim.run:
            self.core.runs.leave_slot(claim.run)
        slot.claim = None
        self.core.note(f"{slot.name} is free: {claim.closing}")
        if slot.parent:
            self.core.slots.dissolve(slot)
        else:
            for name in CLAIM_ATTRIBUTES:
                slot.ad.pop(name)
        self.core.policy.review_idle(slot.parent or slot)
        for _, request in list(self.waiting.values()):
            if request.claim in self.waiting and self.by_id.keys().isdisjoint(request.preempts):
                self._decide(*self.waiting.pop(request.claim))
        if not self.by_id:
            self.core.emptied()

    def _account_for(self, request: messages.Claim) -> Account:
        settings = self.core.settings
        name = settings.own_account or request.owner
        uid, home = self.find_account(name) or (-1, "")
        is_owner = request.uid_domain.lower() == settings.uid_domain.lower() and uid == request.uid
        if settings.own_account or (is_owner and uid >= settings.lowest_uid and name not in self.holders):
            return Account(name, home or "/")
        return Account(self._reserve(f"{request.owner}#{request.uid}@{request.uid_domain}"))

    def _reserve(self, user: str) -> str:
        reserved = self.core.settings.reserved_accounts
        if held := next((name for name in reserved if self.holders.get(name) == user), ""):
            return held
        busy = {claim.account.name for claim in self.by_id.values()} | self.core.runs.accounts_in_use()
        free = sorted((name for name in reserved if name not in busy), key=lambda name: name in self.holders)
        if not free:
            raise PoolError("the user has no account here, and every one of POOL_JOB_ACCOUNTS is in use")
        self.holders[free[0]] = user
        self.core.runs.replace_starter(free[0])  # the last user's jobs could have tampered with it
        return free[0]
