"""One gridmanager for each user who has runs on a cluster. Any may die at any time; the next is told of them all."""

from __future__ import annotations

import zlib
from collections import Counter
from typing import TYPE_CHECKING

from pool_daemons.daemon.core import HELPER_IDLE_SECONDS, Helper
from pool_daemons.schedd.shadows import FAILURES_TO_GIVE_UP, STEADY_SECONDS
from pool_daemons.wire.grid import Briefing

if TYPE_CHECKING:
    from pool_daemons.schedd.core import Schedd

LONGEST_PAUSE_SECONDS = 60


class Gridmanagers:
    def __init__(self, core: Schedd) -> None:
        self.core = core
        self.by_owner: dict[str, Helper] = {}
        self.born_at: dict[str, float] = {}
        self.failures = Counter[str]()  # in a row

    def prefix(self, owner: str) -> str:
        """Several queues, and several users of one, may share an account on a cluster."""
        return f"condor-{self.core.identity[:10].lower()}{zlib.crc32(owner.encode()):08x}"

    def of(self, owner: str) -> Helper:
        core, manager = self.core, self.by_owner.get(owner)
        if manager is None:
            manager = self.by_owner[owner] = Helper("gridmanager", owner)
            self.born_at[owner] = core.uptime
            for run in core.grid.of_owner.get(owner, {}).values():
                core.send(manager, core.grid.order_for(run))
            self._brief(manager)
        manager.used_at = core.uptime
        return manager

    def brief_all(self) -> None:
        for manager in self.by_owner.values():
            self._brief(manager)

    def _brief(self, manager: Helper) -> None:
        grid, prefix = self.core.settings.grid, self.prefix(manager.account)
        self.core.send(manager, Briefing(prefix, grid.directory, grid.setup, grid.call_seconds, grid.probe_seconds))

    def lost(self, manager: Helper, reason: str) -> None:
        core, owner = self.core, manager.account
        core.note(f"Lost the gridmanager of {owner}: {reason}")
        was_steady = core.uptime - self.born_at[owner] > STEADY_SECONDS
        count = self.failures[owner] = 1 if was_steady else self.failures[owner] + 1
        if count >= FAILURES_TO_GIVE_UP and reason.startswith("cannot start"):
            core.grid.cannot_manage(owner, reason)
        # Until then orders go to the lost one, and the next one learns of them from its runs.
        core.after(min(0.05 * count**2, LONGEST_PAUSE_SECONDS), lambda: self._replace(owner))

    def _replace(self, owner: str) -> None:
        del self.by_owner[owner]
        if owner in self.core.grid.of_owner:
            self.of(owner)

    def dismiss_idle(self) -> None:
        core = self.core
        for owner, manager in list(self.by_owner.items()):
            is_needed = manager.lost or owner in core.grid.of_owner
            if not is_needed and core.uptime - manager.used_at > HELPER_IDLE_SECONDS:
                core.dismiss(self.by_owner.pop(owner))
