"""Answers that all viewers share, so that the daemons' load does not grow with their number."""

import asyncio
import math
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from typing import Any, TypeVar

from pool_daemons.errors import PoolError

FRESH_SECONDS, LONGEST_FRESH_SECONDS = 2.0, 120.0
TIME_SHARE = 10  # repeating a query takes at most about one part in this many of a daemon's time
PATIENCE_SECONDS = 5.0
RENEWAL_WAIT_SECONDS = 0.25  # then a viewer gets the last answer, if that has only just expired
GRACE_SECONDS = 10.0
AT_ONCE, MAX_WAITING = 2, 64  # queries in one lane
MAX_ENTRIES = 512

Answer = TypeVar("Answer")


class Entry:
    def __init__(self) -> None:
        self.answer: Any = None
        self.error: Exception | None = None
        self.expires = self.asked = -math.inf
        self.renewal: asyncio.Task[None] | None = None
        self.last_seconds = self.usual_seconds = 0.0


class Cache:
    def __init__(self) -> None:
        self.entries: dict[Hashable, Entry] = {}  # the least recently used first
        self.lanes: defaultdict[str, asyncio.Semaphore] = defaultdict(lambda: asyncio.Semaphore(AT_ONCE))
        self.waiting: Counter[str] = Counter()

    async def get(self, lane: str, key: Hashable, work: Callable[[], Answer]) -> Answer:
        """The result of `work`, which may block. `lane` names whom it asks: a hung daemon holds up only its own."""
        entry = self.entries[lane, key] = self.entries.pop((lane, key), Entry())
        if len(self.entries) > MAX_ENTRIES:
            del self.entries[next(iter(self.entries))]
        now = time.monotonic()
        if entry.renewal is None and now >= entry.expires:
            if self.waiting[lane] >= MAX_WAITING:
                raise PoolError(f"too many queries are waiting for {lane}", "The page will ask again.")
            self.waiting[lane] += 1
            entry.asked, entry.renewal = now, asyncio.create_task(self._renew(entry, lane, work))
        if entry.renewal:
            await self._wait(entry, entry.renewal, lane)
        if entry.error:
            raise entry.error.with_traceback(None)
        return entry.answer  # type: ignore[no-any-return]

    async def _wait(self, entry: Entry, renewal: asyncio.Task[None], lane: str) -> None:
        has_recent_answer = entry.error is None and entry.asked < entry.expires + GRACE_SECONDS
        patience = max(PATIENCE_SECONDS, 3 * entry.usual_seconds)
        until = entry.asked + (RENEWAL_WAIT_SECONDS if has_recent_answer else patience)
        await asyncio.wait([renewal], timeout=max(until - time.monotonic(), 0))
        waited = time.monotonic() - entry.asked
        if not renewal.done() and (waited >= patience or not has_recent_answer):
            raise PoolError(f"{lane} has not answered for {waited:.0f} seconds", "The page is still waiting for it.")

    async def _renew(self, entry: Entry, lane: str, work: Callable[[], object]) -> None:
        try:
            async with self.lanes[lane]:
                began = time.monotonic()
                entry.answer, entry.error = await in_thread(work), None
            seconds = time.monotonic() - began
            # The lesser of two, so that one stall does not make the answer last for minutes.
            entry.usual_seconds, entry.last_seconds = min(seconds, entry.last_seconds), seconds
        except Exception as error:  # it is raised for each viewer
            entry.answer, entry.error, entry.usual_seconds = None, error, 0
        self.waiting[lane] -= 1
        entry.renewal = None
        entry.expires = time.monotonic() + min(
            max(FRESH_SECONDS, entry.usual_seconds * TIME_SHARE), LONGEST_FRESH_SECONDS
        )


def in_thread(work: Callable[[], Answer]) -> asyncio.Future[Answer]:
    """Not an executor, whose threads would keep the server from exiting while a daemon hangs."""
    future: Future[Answer] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return asyncio.wrap_future(future)
