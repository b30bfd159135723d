"""Reading part of a running job's file for its schedd, through the job's starter."""

from __future__ import annotations

import itertools
from typing import TYPE_CHECKING

from pool_daemons.daemon.core import Helper
from pool_daemons.startd.claims import Schedd
from pool_daemons.startd.run import Run
from pool_daemons.wire import files

if TYPE_CHECKING:
    from pool_daemons.startd.core import Startd


class Peeks:
    def __init__(self, core: Startd) -> None:
        self.core = core
        self.numbers = itertools.count(1)
        self.open: dict[int, tuple[Run, int]] = {}  # each with the schedd's number for it

    def peek(self, schedd: Schedd, message: files.Peek) -> None:
        run = schedd.runs.get(message.run)
        if run is None or not run.started:
            self.core.tell(schedd, files.Peeked(message.request, trouble=files.Trouble("the job has not started")))
            return
        number = next(self.numbers)
        self.open[number] = run, message.request
        name = {files.STDOUT: run.spawn.stdout, files.STDERR: run.spawn.stderr}.get(message.file)
        name = name or run.spawn.directory + b"/" + message.file
        self.core.send(
            self.core.runs.starter(run.account), files.Peek(number, run.scratch, name, message.offset, message.limit)
        )

    def peeked(self, starter: Helper, message: files.Peeked) -> None:
        if message.request in self.open and self.open[message.request][0].account == starter.account:
            run, message.request = self.open.pop(message.request)
            self.core.tell(run.schedd, message)

    def starter_lost(self, starter: Helper) -> None:
        for number, (run, request) in list(self.open.items()):
            if run.account == starter.account:
                del self.open[number]
                self.core.tell(run.schedd, files.Peeked(request, trouble=files.Trouble("its starter was lost")))
