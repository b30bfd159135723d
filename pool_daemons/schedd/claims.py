"""Turning matches into claims, and giving each claim its submitter's next job."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from pool_daemons.classad import Ad
from pool_daemons.errors import PoolError
from pool_daemons.jobs import events, values
from pool_daemons.schedd.groups import Group
from pool_daemons.schedd.job import Cluster, Job
from pool_daemons.wire import runs as messages
from pool_daemons.wire.files import MOST_REPORTED_CHARACTERS
from pool_daemons.wire.matching import Declined, HandBack, Match

if TYPE_CHECKING:
    from pool_daemons.schedd.core import Schedd
    from pool_daemons.schedd.runs import Run
    from pool_daemons.schedd.workers import Worker

# A claim looks this far down its submitter's groups for a job; past that, the negotiator's index does better.
GROUPS_TRIED = 16
MOST_VERDICTS = 1000
STORED_WITH_JOBS = ("Name", "AssignedGPUs")  # of a slot, whose host may send anything


@dataclass(eq=False)
class Claim:
    id: str
    worker: Worker
    group: Group  # that it was matched for
    request: messages.Claim | None  # until it is granted
    slot: Ad = field(default_factory=Ad)
    as_owner: bool = False
    run: Run | None = None
    is_last_job: bool = False
    runs_started: int = 0
    verdicts: dict[Group, bool] = field(default_factory=dict)
    shared_sent: Cluster | None = None


class Claims:
    def __init__(self, core: Schedd) -> None:
        self.core = core
        self.by_id: dict[str, Claim] = {}
        self.idle: dict[Claim, None] = {}
        self.freed: list[tuple[Claim, float]] = []  # with how long each may wait for a job

    # From the negotiator

    def match(self, message: Match) -> None:
        core = self.core
        group = core.groups.by_id.get(message.group)
        if group:
            group.answered += 1
            core.groups.changed[group] = None
        if group is None or group.lacking <= 0 or message.claim in self.by_id:
            self._decline(message.claim, failed=False)
            return
        job = group.head()
        cluster, domain = job.cluster, core.settings.uid_domain
        request = messages.Claim(
            message.claim, message.slot, job.to_wire(), group.submitter[1], cluster.owner, cluster.uid, domain
        )
        request.preempts = message.preempts
        worker = core.workers.at(message.address)
        self.by_id[message.claim] = worker.claims[message.claim] = Claim(message.claim, worker, group, request)
        group.claiming += 1
        core.workers.tell(worker, request)

    def hand_back(self, message: HandBack) -> None:
        for claim in filter(None, map(self.by_id.get, message.claims)):
            claim.is_last_job = True
            if claim in self.idle:
                self.release(claim)

    # From startds

    def granted(self, worker: Worker, message: messages.Claimed) -> None:
        claim = worker.claims.get(message.claim)
        if claim is None:  # nothing else would ever free its slot
            self.core.workers.tell(worker, messages.Release(message.claim))
        if claim is None or claim.request is None:
            return
        try:
            claim.slot, claim.as_owner = Ad.from_wire(message.slot), message.as_owner
        except PoolError as error:
            self.core.note(f"{worker.host} sent a slot ad that cannot be read: {error}")
            self.release(claim)
            return
        for name in filter(claim.slot.__contains__, STORED_WITH_JOBS):
            claim.slot[name] = events.line(values.text(claim.slot, name.lower())[:MOST_REPORTED_CHARACTERS])
        self._stop_asking(claim)
        if claim.group.together:
            self.core.gathering.keep(claim)
        else:
            self.freed.append((claim, 0))

    def ended(self, worker: Worker, message: messages.Unclaimed) -> None:
        if claim := worker.claims.get(message.claim):
            if claim.request:
                self.core.note(f"{claim.request.slot} refused a claim of {claim.request.submitter}: {message.reason}")
            self.forget(claim)

    def forget(self, claim: Claim) -> None:
        if claim.request:
            self._stop_asking(claim)
            self._decline(claim.id, failed=True)
        if claim.run:
            claim.run.claim = None
        if claim in claim.group.held:
            del claim.group.held[claim]
            self.core.groups.changed[claim.group] = None
        del self.by_id[claim.id], claim.worker.claims[claim.id]
        self.idle.pop(claim, None)

    # From the rest of the core

    def job_ended(self, claim: Claim, job: Job) -> None:
        claim.run = None
        self.freed.append((claim, values.number(job, "keepclaimidle")))

    def dispatch(self) -> None:
        """Runs before each commit, so that one job's end and the next one's start share a sync."""
        grown = {group.submitter for group in self.core.groups.changed} if self.idle else ()
        for claim in [claim for claim in self.idle if claim.group.submitter in grown]:
            if self._feed(claim):
                del self.idle[claim]
        freed, self.freed = self.freed, []
        for claim, patience in freed:
            if claim.id not in self.by_id or self._feed(claim):
                continue
            if patience > 0 and not claim.is_last_job:
                self._keep_idle(claim, patience)
            else:
                self.release(claim)

    def _keep_idle(self, claim: Claim, seconds: float) -> None:
        runs_started = claim.runs_started

        def expire() -> None:
            if claim in self.idle and claim.runs_started == runs_started:
                self.release(claim)

        self.idle[claim] = None
        self.core.after(seconds, expire)

    def _feed(self, claim: Claim) -> bool:
        while (group := self._best_group(claim)) and not (claim.is_last_job and claim.runs_started):
            if self.core.runs.start(group.head(), claim):
                claim.runs_started += 1
                return True
        return False

    def _best_group(self, claim: Claim) -> Group | None:
        groups = self.core.groups.of_submitter.get(claim.group.submitter, [])[:GROUPS_TRIED]
        if claim.group.idle and not claim.runs_started:
            return claim.group  # the negotiator chose it, by priority and rank
        if claim.group.idle and claim.group not in groups:
            groups.append(claim.group)
        if len(groups) > 1:
            groups.sort(key=lambda group: (-group.priority, group.head()))
        return next((group for group in groups if group.idle > group.claiming and self._fits(claim, group)), None)

    def _fits(self, claim: Claim, group: Group) -> bool:
        verdict = claim.verdicts.get(group)
        if verdict is None or group.volatile:
            if len(claim.verdicts) > MOST_VERDICTS:
                claim.verdicts.clear()
            verdict = claim.verdicts[group] = self._judge(claim, group)
        return verdict

    def _judge(self, claim: Claim, group: Group) -> bool:
        job, slot, now = group.head(), claim.slot, self.core.now
        if group.together or claim.worker.host in group.shunned:
            return False
        if group.key == claim.group.key and not group.volatile:
            return True
        return (
            values.concurrency_limits(job, slot, now) == values.text(slot, "concurrencylimits")
            and (group.needs == claim.group.needs or not values.flag(slot, "dynamicslot"))
            and values.flag(job, "requirements", False, slot, now)
            and values.flag(slot, "requirements", False, job, now)
        )

    def release(self, claim: Claim) -> None:
        self.core.workers.tell(claim.worker, messages.Release(claim.id))
        self.forget(claim)

    def _stop_asking(self, claim: Claim) -> None:
        claim.request = None
        claim.group.claiming -= 1
        self.core.groups.changed[claim.group] = None

    def _decline(self, claim: str, failed: bool) -> None:
        if self.core.groups.negotiator is not None:
            self.core.send(self.core.groups.negotiator, Declined(claim, failed))
