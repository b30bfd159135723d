"""One shadow for each active user. Any may die at any time; what it had not confirmed is asked of the next."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pool_daemons.daemon.core import HELPER_IDLE_SECONDS, Helper
from pool_daemons.wire.files import Hindered

if TYPE_CHECKING:
    from pool_daemons.schedd.core import Schedd

STEADY_SECONDS = 10
FAILURES_TO_GIVE_UP = 5


class Shadows:
    def __init__(self, core: Schedd) -> None:
        self.core = core
        self.by_owner: dict[str, Helper] = {}
        self.failures: dict[str, tuple[int, float]] = {}  # in a row, and when the last was

    def of(self, owner: str) -> Helper:
        shadow = self.by_owner.get(owner)
        if shadow is None:
            shadow = self.by_owner[owner] = Helper("shadow", owner)
            self.core.logs.send_again(shadow)
        shadow.used_at = self.core.uptime
        return shadow

    def lost(self, shadow: Helper, reason: str) -> None:
        core, owner = self.core, shadow.account
        del self.by_owner[owner]
        count, last = self.failures.get(owner, (0, 0.0))
        count = count + 1 if core.uptime - last < STEADY_SECONDS + count else 1
        self.failures[owner] = count, core.uptime
        core.note(f"Lost the shadow of {owner}: {reason}")
        pause = min(0.05 * count**2, count)
        core.transfers.shadow_lost(shadow, pause, reason if count >= FAILURES_TO_GIVE_UP else "")
        core.spool.shadow_lost(shadow, reason)
        core.stalls.reported(shadow, Hindered())
        core.after(pause, lambda: owner in core.logs.pending and self.of(owner))

    def dismiss_idle(self) -> None:
        core = self.core
        busy = {end[0] for end in core.streams.routes} | core.spool.shadows_in_use()
        for owner, shadow in list(self.by_owner.items()):
            if shadow in busy or owner in core.logs.pending:
                shadow.used_at = core.uptime
            elif core.uptime - shadow.used_at > HELPER_IDLE_SECONDS:
                core.dismiss(self.by_owner.pop(owner))
                core.stalls.reported(shadow, Hindered())
