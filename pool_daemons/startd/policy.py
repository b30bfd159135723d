"""The machine owner's policy: which state each slot is in, and when a job must pause or leave."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from pool_daemons.classad import Ad
from pool_daemons.jobs import events, holds, values
from pool_daemons.startd.claims import Claim
from pool_daemons.startd.slots import Slot

if TYPE_CHECKING:
    from pool_daemons.startd.core import Startd
    from pool_daemons.startd.run import Run

FOREVER = float("inf")
DEFAULT_VACATE_SECONDS = 600
LEAVER_SECONDS = 5
PREEMPTED = "the machine's PREEMPT became true"


class Policy:
    def __init__(self, core: Startd) -> None:
        self.core = core

    def tick(self) -> None:
        self.core.after(self.core.settings.poll_seconds, self.tick)
        self.review()
        self.core.runs.dismiss_idle_starters()
        self.core.checkpoints.bandwidth.tick()

    def review(self) -> None:
        for slot in list(self.core.slots):
            self._latch(slot)
            if slot.claim:
                self._review_claim(slot.claim)
            elif slot.parent is None:
                self.review_idle(slot)

    def review_idle(self, slot: Slot) -> None:
        if self.core.drain and not slot.claim:
            self.core.slots.enter(slot, "Drained", "Retiring" if self.core.claims.by_id else "Idle", self.core.now)
        elif not slot.claim:
            state = "Owner" if self._holds(slot, "isowner") else "Unclaimed"
            self.core.slots.enter(slot, state, "Idle", self.core.now)

    def refusal(self, claim: Claim, job: Ad) -> str:
        """Why a claim may not run this further job, or "" if it may."""
        worklife = values.number(claim.slot.ad, "claim_worklife", -1)
        if not self._holds(claim.slot, "start", job):
            return "START is not true for the job"
        if claim.has_run and 0 <= worklife < self.core.uptime - claim.since:
            return "the claim is older than CLAIM_WORKLIFE"
        claim.has_run = True
        return ""

    def retire(self, claim: Claim, reason: str, seconds: float | None = None) -> None:
        """The claim's job may finish within its retirement time, or within `seconds` of its start if given."""
        if claim.retirement_seconds is None:
            claim.retirement_seconds, claim.retires_by_policy = FOREVER, False
        if seconds is None:
            claim.retires_by_policy = True
        else:
            claim.retirement_seconds = min(claim.retirement_seconds, seconds)
        claim.retirement_reason = reason
        self.core.claims.close(claim, reason)
        if claim.run:
            self._review_claim(claim)

    def suspend(self, run: Run, suspended: bool) -> None:
        if run.claim and run.started and run.stage == "running" and not run.leaving:
            self.core.runs.freeze(run, suspended)
            self._show_running(run.claim, run)

    def show_leaving(self, run: Run, activity: str) -> None:
        core = self.core
        assert run.claim
        slot = run.claim.slot
        core.slots.enter(slot, "Preempting", activity, core.now)
        if activity == "Vacating":
            allowed = values.number(slot.ad, "machinemaxvacatetime", DEFAULT_VACATE_SECONDS, run.job, core.now)
            seconds = min(allowed, values.number(run.job, "jobmaxvacatetime", allowed, slot.ad, core.now))
            run.kill_at = core.uptime + seconds
            self._watch_leaver(run)

    def _watch_leaver(self, run: Run) -> None:
        """In short steps, since a timer cannot be cancelled and most jobs leave long before they would be killed."""
        self.core.after(min(run.kill_at - self.core.uptime, LEAVER_SECONDS), partial(self._review_leaver, run))

    def _review_leaver(self, run: Run) -> None:
        if run.claim and run.stage == "running":
            self._review_claim(run.claim)
            if self.core.uptime < run.kill_at:
                self._watch_leaver(run)

    def _holds(self, slot: Slot, key: str, job: Ad | None = None, default: bool = False) -> bool:
        return values.flag(slot.ad, key, default, job, self.core.now)

    def _review_claim(self, claim: Claim) -> None:
        run, slot = claim.run, claim.slot
        if run is None:
            if not self._holds(slot, "start", default=True):
                self.core.claims.close(claim, "START became false")
        elif run.stage not in ("preparing", "running"):
            return
        elif run.leaving:
            if slot.activity != "Killing" and (self.core.uptime >= run.kill_at or self._holds(slot, "kill", run.job)):
                self.core.runs.evict(run, "", "kill")
        else:
            self._review_run(claim, run)

    def _review_run(self, claim: Claim, run: Run) -> None:
        slot, job = claim.slot, run.job
        if self.core.uptime - run.began - run.suspended_seconds >= self._retirement_time(claim, job):
            self._preempt(claim, run)
            return
        wants_suspend = self._holds(slot, "want_suspend", job)
        may_preempt = claim.retirement_seconds is None and (run.suspended or not wants_suspend)
        if may_preempt and self._holds(slot, "preempt", job):
            self.retire(claim, PREEMPTED)
        elif run.suspended and not run.suspended_by_user and self._holds(slot, "continue", job, default=True):
            self.suspend(run, False)
        elif not run.suspended and (run.suspended_by_user or (wants_suspend and self._holds(slot, "suspend", job))):
            self.suspend(run, True)
        else:
            self._show_running(claim, run)
            # With its schedd away, the job would stand still until the checkpoint was collected.
            if run.standard and run.schedd.link and not run.suspended and self._holds(slot, "periodiccheckpoint", job):
                self.core.checkpoints.take(run)

    def _retirement_time(self, claim: Claim, job: Ad) -> float:
        """Worked out each time, since the expression or the configuration may cut it short."""
        if claim.retirement_seconds is None:
            return FOREVER
        if not claim.retires_by_policy:
            return claim.retirement_seconds
        ad, now = claim.slot.ad, self.core.now
        promised = values.number(ad, "maxjobretirementtime", 0, job, now)
        return min(claim.retirement_seconds, promised, values.number(job, "maxjobretirementtime", promised, ad, now))

    def _preempt(self, claim: Claim, run: Run) -> None:
        slot, job, now = claim.slot, run.job, self.core.now
        action = "vacate" if self._holds(slot, "want_vacate", job, default=True) else "kill"
        by_policy = claim.retirement_reason == PREEMPTED or self._holds(slot, "preempt", job)
        if by_policy and self._holds(slot, "want_hold", job):
            given = values.value(slot.ad, "want_hold_reason", job, now)
            reason = events.line(given) if isinstance(given, str) else "the machine's PREEMPT and WANT_HOLD became true"
            subcode = int(values.number(slot.ad, "want_hold_subcode", 0, job, now))
            self.core.runs.evict(run, reason, "hold" if action == "vacate" else action, (holds.MACHINE_POLICY, subcode))
        else:
            self.core.runs.evict(run, claim.retirement_reason, action)

    def _show_running(self, claim: Claim, run: Run) -> None:
        busy = "Busy" if claim.retirement_seconds is None else "Retiring"
        self.core.slots.enter(claim.slot, "Claimed", "Suspended" if run.suspended else busy, self.core.now)

    def _latch(self, slot: Slot) -> None:
        for name in self.core.settings.latched:
            current = int(self._holds(slot, name.lower()))
            if slot.ad.get(f"{name}Value") != current:
                slot.ad.update({f"{name}Value": current, f"{name}Time": int(self.core.now)})
                self.core.slots.touch(slot)
