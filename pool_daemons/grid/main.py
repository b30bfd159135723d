"""The gridmanager's shell: one thread feeds the core, and others wait on clusters."""

import queue
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from pool_daemons.daemon.helper import STARTED_HOW, Helper
from pool_daemons.daemon.process import explain
from pool_daemons.errors import PoolError
from pool_daemons.grid.core import SCHEDD, Gridmanager
from pool_daemons.grid.slurm import Slurm
from pool_daemons.grid.tasks import Fetch, InDoubt, NotSent, Refused, Submit, Survey
from pool_daemons.wire.grid import Briefing, Cleared, Forward, StopRun
from pool_daemons.wire.message import Message
from pool_daemons.wire.runs import Forget


class Shell:
    def __init__(self) -> None:
        self.helper = Helper("condor_gridmanager")
        self.core = Gridmanager()
        self.events: queue.SimpleQueue[Callable[[], object]] = queue.SimpleQueue()
        self.slurms: dict[str, Slurm] = {}

    def run(self) -> None:
        core = self.core
        acts: dict[type[Message], Callable[[Any], None]] = {
            Briefing: core.brief,
            Forward: core.forward,
            Cleared: core.cleared,
            StopRun: core.stop,
            Forget: core.forget,
        }
        self.helper.in_thread(self.decide)
        self.helper.serve({kind: partial(self.tell, act) for kind, act in acts.items()}, lambda: None)

    def tell(self, act: Callable[..., object], *arguments: object) -> None:
        self.events.put(partial(act, *arguments))

    def decide(self) -> None:
        core, wait = self.core, None
        while True:
            event = None
            with suppress(queue.Empty):
                event = self.events.get(timeout=wait)
            core.uptime = time.monotonic()
            if event:
                event()
            wait = core.dispatch()
            outbox, core.outbox = core.outbox, []
            self.helper.send(*(message for to, message in outbox if to is SCHEDD))
            for to, task in outbox:
                if to is not SCHEDD:
                    self.start(task)
            while core.notes:
                print(core.notes.pop(0), file=sys.stderr, flush=True)

    def start(self, task: Any) -> None:
        assert self.core.briefing
        resource = task.resource if isinstance(task, Survey) else task.order.resource
        slurm = self.slurms.setdefault(resource, Slurm(resource, self.core.briefing))
        slurm.briefing = self.core.briefing
        works: dict[type, Callable[..., None]] = {Survey: self.survey, Submit: self.submit, Fetch: self.fetch}
        self.helper.in_thread(partial(works[type(task)], slurm, task))

    def survey(self, slurm: Slurm, task: Survey) -> None:
        try:
            self.tell(self.core.surveyed, task, slurm.survey(task))
        except PoolError as error:
            self.tell(self.core.survey_failed, task, printable(error))

    def submit(self, slurm: Slurm, task: Submit) -> None:
        try:
            self.tell(self.core.submitted, task, slurm.submit(task.order))
        except (NotSent, InDoubt, Refused) as error:
            error.args = (printable(error),)
            self.tell(self.core.submitted, task, error)

    def fetch(self, slurm: Slurm, task: Fetch) -> None:
        try:
            slurm.fetch(task)
            self.tell(self.core.fetched, task, "")
        except PoolError as error:
            self.tell(self.core.fetched, task, printable(error))


def printable(error: Exception) -> str:
    """It may quote a name that is not UTF-8, which no message can hold."""
    return str(error).encode(errors="backslashreplace").decode()


def main() -> int:
    return explain("condor_gridmanager", "has Slurm run a user's grid jobs.", STARTED_HOW)


if __name__ == "__main__":
    Shell().run()
