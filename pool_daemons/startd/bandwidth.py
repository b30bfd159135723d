"""CkptBW: megabits a second from this host to its checkpoint server, or 0 while it has none that answers."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pool_daemons.daemon.core import HangUp
from pool_daemons.daemon.lines import Line
from pool_daemons.wire.checkpoints import Probe
from pool_daemons.wire.message import Done

if TYPE_CHECKING:
    from pool_daemons.startd.core import Startd

PROBE_BYTES = 4 << 20
MEASURE_SECONDS = 3600
RETRY_SECONDS = 10


class Bandwidth:
    def __init__(self, core: Startd) -> None:
        self.core = core
        self.server: str | None = None
        self.due = 0.0
        self.began: float | None = None
        self.complaint = ""

    def tick(self) -> None:
        core, server = self.core, self.core.settings.checkpoint_server
        if server != self.server:
            self.server, self.due = server, 0
            core.slots.update_facts({"CkptServer": server or None, "CkptBW": 0.0})
        if server and core.uptime >= self.due:
            self.due, self.began = core.uptime + MEASURE_SECONDS, None
            core.send(Line(server, {Done: self._answered}, self._lost), Probe())  # connecting is not timed

    def _answered(self, line: Line, _: Done) -> None:
        core = self.core
        if self.began is None:
            self.began = core.uptime
            core.send(line, Probe(bytes(PROBE_BYTES)))
            return
        core.send(line, HangUp())
        self.complaint = ""
        if line.server == self.server:
            core.slots.update_facts({"CkptBW": round(PROBE_BYTES * 8e-6 / max(core.uptime - self.began, 1e-4), 1)})

    def _lost(self, line: Line, reason: str) -> None:
        self.due = self.core.uptime + RETRY_SECONDS
        if reason != self.complaint:
            self.complaint = reason
            self.core.note(f"The checkpoint server {line.server} does not answer: {reason}")
            self.core.slots.update_facts({"CkptBW": 0.0})
