"""Collecting the slots of a parallel job. The negotiator lets one job in the pool do that at a time."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from pool_daemons.jobs import values
from pool_daemons.schedd.groups import Group
from pool_daemons.wire.matching import Disband

if TYPE_CHECKING:
    from pool_daemons.schedd.claims import Claim
    from pool_daemons.schedd.core import Schedd

MOST_DOUBLINGS = 20


class Gathering:
    """Idle slots are the price, so they are given up after a time. That time doubles, and outlasts any job."""

    def __init__(self, core: Schedd) -> None:
        self.core = core

    def keep(self, claim: Claim) -> None:
        core, group = self.core, claim.group
        if not group.lacking + group.claiming > 0 or not group.idle:
            core.claims.release(claim)
            return
        group.held[claim] = None
        core.groups.changed[group] = None
        if len(group.held) == group.together:
            claims, group.held = list(group.held), {}
            if not core.parallel.start(group.head(), claims):
                for each in claims:
                    core.claims.release(each)
        elif len(group.held) == 1:
            attempts = min(max(values.integer(group.head(), "numgatherings"), 0), MOST_DOUBLINGS)
            seconds = core.settings.gathering_seconds * 2**attempts
            core.after(seconds, partial(self._give_up, group, claim, seconds))

    def _give_up(self, group: Group, first: Claim, seconds: float) -> None:
        core = self.core
        if not group.held:
            return
        if first not in group.held:
            if first.runs_started == 0:  # that claim was lost, and the gathering goes on
                core.after(seconds, partial(self._give_up, group, next(iter(group.held)), seconds))
            return
        job = group.head()
        core.note(f"Job {job} got only {len(group.held)} of {group.together} slots in {seconds:.0f} s, and frees them")
        job.count("NumGatherings")
        core.queue.save(job)
        self.release(group)
        for waiting in [each for each in group.jobs if each.group is group]:
            core.starts.refile(waiting, rest=min(seconds, core.settings.gathering_seconds))

    def disband(self, message: Disband) -> None:
        if group := self.core.groups.by_id.get(message.group):
            self.release(group)

    def release(self, group: Group) -> None:
        for claim in [claim for claim in self.core.claims.by_id.values() if claim.group is group and not claim.run]:
            self.core.claims.release(claim)
