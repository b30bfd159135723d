"""A listing that is under way holds memory and takes turns of the event loop, so each caller gets only so many."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from weakref import WeakValueDictionary

from pool_daemons.errors import PoolError
from pool_daemons.wire.link import Link, uptime

MOST_LISTINGS = 32
UNREAD_SECONDS = 10


class Room:
    def __init__(self, size: int) -> None:
        self.seats = asyncio.Semaphore(size)
        self.seated: set[Link] = set()

    def is_stuck(self) -> bool:
        last_read = max((link.drained_at for link in self.seated), default=uptime())
        return self.seats.locked() and uptime() - last_read > UNREAD_SECONDS


class Turns:
    def __init__(self) -> None:
        self.rooms = WeakValueDictionary[str, Room]()

    @contextlib.asynccontextmanager
    async def turn(self, link: Link, who: str, times: int) -> AsyncIterator[None]:
        """Waits for as long as any of the caller's other listings is being read."""
        room = self.rooms.get(who) or self.rooms.setdefault(who, Room(times * MOST_LISTINGS))
        while True:
            if room.is_stuck():
                cause = f"{who} has {len(room.seated)} listings open that nobody reads, which is the limit"
                raise PoolError(cause, "End them, or read them to the end.")
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(UNREAD_SECONDS / 4):
                    await room.seats.acquire()
                break
        link.drained_at = uptime()
        room.seated.add(link)
        try:
            if not link.is_open:
                raise ConnectionResetError
            yield
        finally:
            room.seated.discard(link)
            room.seats.release()
