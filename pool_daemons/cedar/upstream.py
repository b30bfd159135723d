"""A connection to one of our own daemons, on which a coroutine asks and waits."""

import asyncio
from collections.abc import AsyncIterator
from typing import Any, TypeVar

from pool_daemons.classad import WireAd, WireValue
from pool_daemons.errors import PoolError
from pool_daemons.wire import files, requests
from pool_daemons.wire.link import Link, decoder_for
from pool_daemons.wire.message import Done, Failure, Message

Reply = TypeVar("Reply", bound=Message)

decode = decoder_for(
    *(Done, Failure, files.Chunk, files.Credit, files.Received),
    *(requests.Acted, requests.Ads, requests.ClusterAds, requests.ClusterNumber, requests.QueueTotals, requests.Rows),
)


class Upstream:
    """The link delivers one message at a time, so a slow client slows the daemon's listing and fills no memory."""

    def __init__(self, daemon: str) -> None:
        self.daemon = daemon
        self.replies: asyncio.Queue[Message] = asyncio.Queue()
        self.link = Link(decode, self._take)
        self.link.is_relaying = True
        self.link.closed.add_done_callback(self._lost)

    def _take(self, link: Link, reply: Message) -> None:
        link.pause()
        self.replies.put_nowait(reply)

    def _lost(self, _: object) -> None:
        self.replies.put_nowait(self._silence())

    def _silence(self) -> Failure:
        return Failure(f"condor_{self.daemon} did not answer", "It may have acted already, so look before you retry.")

    async def send(self, request: Any) -> None:
        try:
            self.link.send(request)
            await self.link.drain()
        except UnicodeEncodeError as error:
            raise PoolError(f"{error.object[:200]!r} is not valid UTF-8") from None
        except ConnectionError:
            pass  # if it said why before hanging up, receive() finds that

    async def receive(self) -> Message:
        reply = self._silence() if self.link.closed.done() and self.replies.empty() else await self.replies.get()
        self.link.resume()
        if isinstance(reply, Failure):
            raise PoolError(reply.cause, reply.fix)
        return reply

    async def ask(self, request: Message, kind: type[Reply]) -> Reply:
        await self.send(request)
        reply = await self.receive()
        assert isinstance(reply, kind)
        return reply

    async def stream(self, request: Message) -> AsyncIterator[Message]:
        """The replies to a query, up to but without its Done."""
        await self.send(request)
        while not isinstance(reply := await self.receive(), Done):
            yield reply

    async def clusters(
        self, query: requests.QueryJobs | requests.QueryHistory
    ) -> AsyncIterator[tuple[WireAd, list[WireAd]]]:
        query.by_cluster = True
        async for reply in self.stream(query):
            for cluster in reply.clusters if isinstance(reply, requests.ClusterAds) else ():
                yield cluster

    async def ads(self, query: requests.Query) -> list[WireAd]:
        return [ad async for reply in self.stream(query) if isinstance(reply, requests.Ads) for ad in reply.ads]

    async def rows(self, query: requests.Query) -> list[list[WireValue]]:
        return [row async for reply in self.stream(query) if isinstance(reply, requests.Rows) for row in reply.rows]
