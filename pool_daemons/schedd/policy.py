"""Periodic expressions, the job's own and the pool's. They are checked when a job changes, and on a timer."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pool_daemons.classad import evaluate, is_true, unparse
from pool_daemons.jobs import holds, values
from pool_daemons.jobs.status import COMPLETED, HELD, IDLE, REMOVED
from pool_daemons.schedd import quarantine
from pool_daemons.schedd.job import Job
from pool_daemons.schedd.outcomes import because
from pool_daemons.schedd.runs import ACTIVE
from pool_daemons.schedd.settings import ACTIONS

if TYPE_CHECKING:
    from pool_daemons.schedd.core import Schedd

KEYS = [f"periodic{action.lower()}" for action in ACTIONS]
JOBS_PER_TURN = 500


class Policy:
    def __init__(self, core: Schedd) -> None:
        self.core = core
        self.watched: dict[Job, None] = {}
        core.after(core.settings.policy_seconds, self._tick)

    def watch(self, job: Job) -> bool:
        """Whether any policy applies to the job."""
        cluster = job.cluster
        if quarantine.ATTRIBUTE in job.own:
            return False
        if "policy" not in cluster.cache:
            cluster.cache["policy"] = any(cluster.ad.lookup(key) for key in KEYS)
        applies = (
            cluster.cache["policy"]
            or self.core.settings.rules
            or job.status == COMPLETED
            or (not cluster.spellings.keys().isdisjoint(KEYS) and any(map(job.lookup, KEYS)))
        )
        if applies and self.core.queue.holds(job):
            self.watched[job] = None
            return True
        return False

    def forget(self, job: Job) -> None:
        self.watched.pop(job, None)

    def review(self, job: Job, may_release: bool = False) -> None:
        """A release waits for the timer or an edit, or a job that is held at each start would spin."""
        if not self.watch(job) or job.status == REMOVED:
            return
        actions, status = self.core.actions, job.status
        releasable = may_release and status == HELD and job.lookup("holdreasoncode") != holds.USER_REQUEST
        if status == COMPLETED and not values.flag(job, "leavejobinqueue", now=self.core.now):
            actions.leave(job)
        elif status in (IDLE, *ACTIVE) and (verdict := self._verdict(job, "Hold")):
            actions.hold(job, *verdict)
        elif verdict := self._verdict(job, "Remove"):
            actions.remove(job, verdict[0])
        elif status in ACTIVE and self._verdict(job, "Vacate"):
            actions.steer(job, "vacate")
        elif releasable and (verdict := self._verdict(job, "Release")):
            actions.release(job, verdict[0])

    def _verdict(self, job: Job, action: str) -> tuple[str, int, int] | None:
        """The reason, hold code and subcode, if an expression for this action is true."""
        now, key = self.core.now, f"periodic{action.lower()}"
        if values.flag(job, key, now=now):
            reason = values.text(job, f"{key}reason") or because(job, f"Periodic{action}")
            return reason, holds.JOB_POLICY, values.integer(job, f"{key}subcode")
        for rule in self.core.settings.rules.get(action, ()):
            if is_true(evaluate(rule.condition, job, now=now)):
                given, subcode = (evaluate(part or False, job, now=now) for part in (rule.reason, rule.subcode))
                default = (
                    f"The system macro {rule.knob} expression '{unparse(rule.condition, old=True)}' evaluated to TRUE"
                )
                return (
                    given if isinstance(given, str) else default,
                    holds.SYSTEM_POLICY,
                    subcode if type(subcode) is int else 0,
                )
        return None

    def _tick(self) -> None:
        self._review_some(list(self.watched))

    def _review_on_timer(self, job: Job) -> None:
        self.review(job, may_release=True)

    def _review_some(self, jobs: list[Job]) -> None:
        self.core.pacing.each(jobs[-JOBS_PER_TURN:], self._review_on_timer)
        del jobs[-JOBS_PER_TURN:]
        if jobs:
            self.core.after(0.005, lambda: self._review_some(jobs))
        else:
            self.core.after(self.core.settings.policy_seconds, self._tick)
