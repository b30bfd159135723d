"""Telling each checkpoint server which sets to keep and who may touch them. It hears everything on each connection."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from pool_daemons.daemon.lines import Line
from pool_daemons.wire.checkpoints import Holding, Holdings
from pool_daemons.wire.message import Done

if TYPE_CHECKING:
    from pool_daemons.schedd.core import Schedd

RETRY_SECONDS = 3
TRIES_WITH_NOTHING_THERE = 1200  # a server that is gone for good is called for an hour


class Servers:
    def __init__(self, core: Schedd) -> None:
        self.core = core
        self.holdings: dict[str, dict[str, Holding]] = {}  # by server and job
        self.lines: dict[str, Line] = {}
        self.complaints: dict[str, str] = {}

    def begin(self, holdings: list[tuple[str, Holding]]) -> None:
        """Our own server is told even that it has nothing: jobs may have ended while it was away."""
        if own := self.core.settings.checkpoint_server:
            self.holdings[own] = {}
        for server, holding in holdings:
            self.holdings.setdefault(server, {})[holding.job] = holding
        for server in self.holdings:
            self._call(server)

    def tell(self, server: str, holding: Holding) -> None:
        known = self.holdings.setdefault(server, {})
        known[holding.job] = holding
        if not (holding.kept or holding.coming):
            del known[holding.job]
        if server in self.lines and not self.lines[server].lost:
            self.core.send(self.lines[server], Holdings([holding]))
        else:
            self._call(server)

    def _call(self, server: str, tries: int = 0) -> None:
        line = self.lines[server] = Line(server, {Done: lambda *_: None}, partial(self._lost, tries + 1))
        self.core.send(line, Holdings(list(self.holdings[server].values()), complete=True))

    def _lost(self, tries: int, line: Line, reason: str) -> None:
        server = line.server

        def call_again() -> None:
            is_needed = self.holdings[server] or server == self.core.settings.checkpoint_server
            if self.lines[server] is line and (is_needed or tries < TRIES_WITH_NOTHING_THERE):
                self._call(server, 0 if is_needed else tries)

        if self.complaints.get(server) != reason:
            self.complaints[server] = reason
            self.core.note(f"The checkpoint server {server} does not answer: {reason}")
        self.core.after(RETRY_SECONDS, call_again)
