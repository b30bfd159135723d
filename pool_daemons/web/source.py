"""Asking the pool's daemons, through the cache. Every query of a schedd is a discreet one."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, TypeVar

from pool_daemons.classad import WireValue
from pool_daemons.config import Config
from pool_daemons.errors import PoolError
from pool_daemons.web.cache import Cache
from pool_daemons.wire.client import connect

REMEMBERED_SECONDS = 24 * 3600
NO_JOBS = {"ids": [(0, 0)]}

Answer = TypeVar("Answer")
Reply = dict[str, Any]
Row = dict[str, WireValue]


def rows_of(replies: list[Reply], columns: Sequence[str]) -> list[Row]:
    return [dict(zip(columns, row, strict=True)) for reply in replies for row in reply.get("rows", ())]


class Source:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.cache = Cache()
        # A schedd that dies leaves the collector. Forgetting it at once would make its queue look empty.
        self.schedds: dict[str, tuple[str, float]] = {}  # each one's address, and when it was last listed

    async def ask(self, daemon: str, request: Reply, digest: Callable[[list[Reply]], Answer], name: str = "") -> Answer:
        """`digest` runs once for each answer, off the event loop; equal requests must come with the same one."""
        lane, address = f"the {daemon}", ""
        if daemon == "schedd":
            lane, address = f"the schedd on {name}", self.address_of(name)
            if request.get("totals_only"):  # these never wait behind a long listing
                lane = f"condor_schedd on {name}"
            request = request | {"selection": request.get("selection", {}) | {"discreet": True}}

        def work() -> Answer:
            try:
                with contextlib.closing(connect(self.config, daemon, address)) as connection:
                    replies = list(connection.stream(request))
            except OSError as error:  # such as having no descriptor left
                raise PoolError(f"cannot ask {lane}: {error.strerror}") from None
            return digest(replies)

        return await self.cache.get(lane, repr(request), work)

    async def rows(self, daemon: str, request: Reply, columns: Sequence[str], name: str = "") -> list[Row]:
        return await self.ask(daemon, request | {"columns": columns}, lambda replies: rows_of(replies, columns), name)

    async def job_counts(self, schedd: str) -> Sequence[int]:
        """Indexed by JobStatus. They come from counters, however long the queue is."""
        request = {"type": "QueryBatches", "selection": NO_JOBS, "totals_only": True}
        return await self.ask("schedd", request, lambda replies: tuple(replies[-1]["everyone"]), schedd)

    async def find_schedds(self) -> None:
        listed = await self.rows("collector", {"type": "QueryAds", "kinds": ["Scheduler"]}, ["Name", "MyAddress"])
        now = time.monotonic()
        self.schedds = {name: known for name, known in self.schedds.items() if now - known[1] < REMEMBERED_SECONDS}
        self.schedds |= {str(row["Name"]): (str(row["MyAddress"]), now) for row in listed}
        if not self.schedds:
            fix = "Start condor on a submit host; `condor_status -schedd` lists them."
            raise PoolError("no schedd has joined the pool", fix)

    def address_of(self, schedd: str) -> str:
        if schedd not in self.schedds:
            raise PoolError("the pool has no schedd of that name", "`condor_status -schedd` lists them.")
        return self.schedds[schedd][0]


class Survey:
    """One page's questions, and those of them that went unanswered."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.failures: dict[str, PoolError] = {}  # what is missing, and why
        self.silent_schedds: list[str] = []

    async def attempt(self, subject: str, question: Awaitable[Answer]) -> Answer | None:
        try:
            return await question
        except PoolError as error:
            self.failures[subject] = error
            return None

    async def each_schedd(self, ask: Callable[[str], Awaitable[Answer]], only: str = "") -> dict[str, Answer]:
        """The answers of those that gave one."""
        await self.attempt("the list of queues", self.source.find_schedds())
        known = sorted(self.source.schedds)
        names = [only] if only else [name for name in known if name not in self.silent_schedds]
        answers = await asyncio.gather(*(self.attempt(f"the queue on {name}", ask(name)) for name in names))
        found = {name: answer for name, answer in zip(names, answers, strict=True) if answer is not None}
        self.silent_schedds += [name for name in names if name not in found]
        return found
