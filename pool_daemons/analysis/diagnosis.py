"""Where a job stands with each slot, and each slot with the jobs, summed up in one sentence."""

from __future__ import annotations

from pool_daemons.analysis.clauses import (
    Clause,
    EmptySlot,
    clauses_of,
    fits,
    is_dynamic,
    needs_slot,
    nodes_wanted,
    room_for,
)
from pool_daemons.analysis.obstacles import obstacles, shortened, too_many_nodes
from pool_daemons.classad import Ad, as_number, is_true
from pool_daemons.jobs import holds, status

REJECTED, REFUSING, YOURS, OTHERS, ABLE = range(5)
CLOSED_STATES = ("Drained", "Preempting")
NOT_IDLE = {
    status.REMOVED: "has been removed, and leaves the queue once its run has stopped.",
    status.COMPLETED: "has completed; if it was spooled, fetch its output with condor_transfer_data.",
    status.TRANSFERRING_OUTPUT: "has finished, and its output is on the way back.",
    status.SUSPENDED: "is suspended; it goes on after condor_continue, or when the machine's policy allows.",
}


class Pool:
    """The slots that jobs are matched with: static and partitionable ones, each with the users who run on it."""

    def __init__(self, ads: list[Ad]) -> None:
        self.slots = [EmptySlot(ad) for ad in ads if not is_dynamic(ad)]
        self.users: dict[str, set[str]] = {}
        for ad in ads:
            slot, at, host = str(ad.get("Name", "")).partition("@")
            parent = slot.rpartition("_")[0] if is_dynamic(ad) else slot
            users = {str(ad[name]) for name in ("RemoteUser", "RemoteOwner") if name in ad}
            self.users.setdefault(parent + at + host, set()).update(users)

    def standing(self, job: Ad, slot: EmptySlot) -> int:
        if not fits(job, slot):
            return REJECTED
        if not accepts(slot.ad, job):
            return REFUSING
        if slot.ad.get("State") not in ("Claimed", "Matched") and fits(job, slot.ad):
            return ABLE
        return YOURS if job.get("User") in self.users[str(slot.ad.get("Name", ""))] else OTHERS


class Diagnosis:
    def __init__(self, job: Ad, pool: Pool, now: float) -> None:
        self.job = job
        self.pool = pool
        self.now = now
        self.slots: list[list[EmptySlot]] = [[] for _ in range(ABLE + 1)]  # by standing
        for slot in pool.slots:
            self.slots[pool.standing(job, slot)].append(slot)

    def verdict(self) -> str:
        """The rest of a sentence that starts with the job's name."""
        job, state = self.job, self.job.get("JobStatus")
        if state == status.RUNNING:
            return f"is running on {job.get('RemoteHost', 'the submit host')}."
        if state == status.HELD:
            reason = str(job.get("HoldReason", "no reason was given")).rstrip(".")
            asked_for = job.get("HoldReasonCode") in (holds.USER_REQUEST, holds.SUBMITTED_ON_HOLD)
            return f"is held: {reason}; {'' if asked_for else 'put that right, then '}run condor_release."
        if isinstance(state, int) and state in NOT_IDLE:
            return NOT_IDLE[state]
        if (others := job.get("JobDependencies")) and others != job.get("DependenciesMet"):
            return f'waits for other jobs ({str(others)[:200]}); set JobDependencies to "" to start it without them.'
        if cluster := job.get("GridRunResource"):
            if trouble := job.get("GridResourceTrouble"):
                return f"waits for {cluster} to answer: {trouble}"
            return f"is with {cluster}; squeue there says why it has not started."
        if (wait := as_number(job.evaluate("DeferralTime", now=self.now)) - self.now) > 0:
            return f"waits for its start time, {wait:.0f} seconds from now; change DeferralTime to start it sooner."
        if not needs_slot(job):
            return "needs no slot; it starts when the schedd's limit on such jobs allows."
        return self.why_idle()

    def why_idle(self) -> str:
        busy = len(self.slots[YOURS]) + len(self.slots[OTHERS])
        limits = self.job.get("ConcurrencyLimits")
        if (wanted := nodes_wanted(self.job)) > 1 and (busy or self.slots[ABLE]):
            room = sum(room_for(self.job, slot) for standing in (YOURS, OTHERS, ABLE) for slot in self.slots[standing])
            if room < wanted:
                return too_many_nodes(wanted, room)
            return f"waits for {wanted} slots at once; once it has the first, it keeps each that falls free."
        if self.slots[ABLE] and limits:
            return f"fits a free slot, so it waits for its concurrency limits ({limits}); wait, or have them raised."
        if self.slots[ABLE]:
            return (
                "fits a free slot and should start at once; if it does not, a group quota holds it "
                "back, or no negotiator is running (see `condor_userprio -quotas` and `condor_status -negotiator`)."
            )
        if busy:
            whose = "other users' jobs" if not self.slots[YOURS] else "jobs" if self.slots[OTHERS] else "your own jobs"
            return (
                f"waits its turn: every slot that suits it ({busy}) is too busy with {whose}; "
                "wait, or request less so that it fits sooner."
            )
        if self.slots[REFUSING]:
            slot = self.slots[REFUSING][0].ad
            return (
                f"is refused by every slot that suits it ({len(self.slots[REFUSING])}): {slot.get('Name')} "
                f"{refusal(slot, self.job)}; wait, or change the job or the slot's policy."
            )
        if found := obstacles(self.job, self.pool.slots):
            return f"cannot run on any slot: {found[0]}"
        return "has requirements on the time or a slot's state that no slot meets now; wait, or loosen them."


def accepts(slot: Ad, job: Ad) -> bool:
    started = "Start" not in slot or is_true(slot.evaluate("Start", job))
    is_open = slot.get("State") not in CLOSED_STATES and slot.get("Requirements") is not False
    return started and is_open and job.get("Owner") not in str(slot.get("SetAsideFor", "")).split(",")


def start_clauses(slot: Ad) -> list[Clause]:
    return clauses_of(slot, "Start")


def refusal(slot: Ad, job: Ad) -> str:
    failed = next((clause for clause in start_clauses(slot) if not clause.holds(job)), None)
    if slot.get("Draining") is True or slot.get("State") == "Drained":
        return "is being drained"
    if not failed and "SetAsideReason" in slot:
        return f"is set aside for a while, because {slot['SetAsideReason']}"
    if not failed:
        return "is closed to new jobs for now (its StartLog says why)"
    return "has START set to false" if failed.text == "false" else f"starts jobs only if {shortened(failed.text)}"


def slot_verdict(slot: Ad, jobs: list[Ad]) -> str:
    """The rest of a sentence that starts with the slot's name."""
    if not jobs:
        return "has no idle jobs to choose from."
    suited = [job for job in jobs if fits(job, EmptySlot(slot))]
    if not suited:
        return (
            f"meets the requirements of none of the idle jobs ({len(jobs)}); `condor_q -analyze` says what they need."
        )
    taken = sum(accepts(slot, job) for job in suited)
    if not taken:
        return f"refuses every idle job that it suits ({len(suited)}): it {refusal(slot, suited[0])}."
    return f"can run {taken} of the idle jobs ({len(jobs)}) when it has room."
