"""The users whose jobs stay off this host for a while, because they keep failing here.

A job can bring that about on purpose, so it never keeps anyone else's away.
"""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from pool_daemons.jobs import values
from pool_daemons.wire.runs import Ended

if TYPE_CHECKING:
    from pool_daemons.startd.core import Startd
    from pool_daemons.startd.run import Run

FAULTS_TO_REST = 5  # of the host's making, in a row
REST_SECONDS = 60
LONGEST_SECONDS = 7 * 86400


class Pauses:
    def __init__(self, core: Startd) -> None:
        self.core = core
        self.faults: dict[str, set[float]] = {}  # when each owner's were; runs that fail together have one cause
        self.flags: dict[tuple[str, bool], tuple[str, float]] = {}  # by owner and whether it refuses: why, until when

    def count(self, run: Run, ending: Ended) -> None:
        """A host that cannot start jobs must not keep swallowing them."""
        owner = values.text(run.job, "owner")
        faults = self.faults.pop(owner, set()) | {self.core.uptime}
        if ending.how != "failed" or ending.hold:
            return
        if len(faults) < FAULTS_TO_REST:
            self.faults[owner] = faults
            return
        self.set_aside(owner, f"jobs of {owner} cannot start here: {ending.reason}", REST_SECONDS, refuses=True)
        self.core.after(REST_SECONDS / 2, partial(self._renew_starter, run.account))

    def set_aside(self, owner: str, reason: str, seconds: float, refuses: bool = False) -> None:
        """Unless the host `refuses` them, it is only a flag, since the owner's schedd keeps the jobs away."""
        seconds = min(max(seconds, 0), LONGEST_SECONDS)
        self.core.note(f"WARNING: set aside for {seconds:.0f} s: {reason}")
        self.flags.pop((owner, refuses), None)
        self.flags[owner, refuses] = reason[:500], self.core.uptime + seconds
        self._show()
        self.core.after(seconds, self._show)

    def pardon_all(self) -> None:
        self.flags.clear()
        self._show()

    def _renew_starter(self, account: str) -> None:
        """Starting one repairs the account's directory."""
        if account not in self.core.runs.accounts_in_use():
            self.core.runs.replace_starter(account)

    def _show(self) -> None:
        self.flags = {key: flag for key, flag in self.flags.items() if flag[1] > self.core.uptime}
        latest = next((reason for reason, _ in reversed(self.flags.values())), None)
        owners = ",".join(dict.fromkeys(owner for owner, _ in self.flags))
        self.core.slots.update_facts({"SetAsideReason": latest, "SetAsideFor": owners or None})
        self.core.slots.refuse([owner for owner, refuses in self.flags if refuses])
