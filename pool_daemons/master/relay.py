"""Joins a local command to a daemon on another host. The master adds only a Caller, naming the user."""

import asyncio
from typing import Any

from pool_daemons.wire.address import Address
from pool_daemons.wire.framing import frame
from pool_daemons.wire.link import KEEPALIVE_SECONDS, SILENCE_SECONDS, Link, close_once, encode
from pool_daemons.wire.message import Caller
from pool_daemons.wire.network import Network
from pool_daemons.wire.requests import Relayed


class Pipe(asyncio.Protocol):
    """Copies what its transport receives to the other one, no faster than that can take it."""

    def __init__(self, other: asyncio.Transport, closed: asyncio.Future[str]) -> None:
        self.other = other
        self.closed = closed
        self.heard_at = closed.get_loop().time()

    def data_received(self, data: bytes) -> None:
        self.heard_at = self.closed.get_loop().time()
        self.other.write(data)

    def pause_writing(self) -> None:
        self.other.pause_reading()

    def resume_writing(self) -> None:
        self.other.resume_reading()

    def connection_lost(self, exc: Any) -> None:
        close_once(self.other)
        if not self.closed.done():
            self.closed.set_result("")


async def relay(network: Network, link: Link, daemon: str, address: Address) -> None:
    near = link.transport
    far, _ = await network.connect_remote(asyncio.Protocol(), daemon, address)
    if near.is_closing():
        far.abort()
        return
    replies = Pipe(near, link.closed)
    far.set_protocol(replies)
    far.write(frame(encode(Caller(link.peer.user, link.peer.uid))))
    link.send(Relayed(local=False))
    link.flush()
    near.set_protocol(Pipe(far, link.closed))
    while not link.closed.done():
        await asyncio.wait([link.closed], timeout=KEEPALIVE_SECONDS)
        if not far.is_closing() and not far.is_reading():
            replies.heard_at = link.loop.time()  # the silence is ours: the command is reading slowly
        if link.loop.time() - replies.heard_at > SILENCE_SECONDS:
            far.abort()
