"""A client's connection. What is sent waits in a buffer until we need the client's answer, or much has gathered."""

import asyncio
import socket
from typing import Any

from pool_daemons.daemon.budget import Weigh
from pool_daemons.wire.cedar.packets import Packets
from pool_daemons.wire.cedar.values import Reader, Value, Writer

PATIENCE_SECONDS = 300  # a client that neither says nor takes anything is dropped after one or two of these
BATCH_BYTES = 1 << 18


class Channel(asyncio.Protocol):
    """Every job of a submission is a round trip, so a wait here costs one future and no timer."""

    _transport: asyncio.Transport

    def __init__(self, connection: socket.socket, limit: int) -> None:
        self.packets = Packets(limit)
        self.writer = Writer(is_counted=False)
        self.origin: str = connection.getpeername()[0].removeprefix("::ffff:")
        ip, self.own_port = connection.getsockname()[:2]
        self.own_ip: str = ip.removeprefix("::ffff:")
        self.weigh: Weigh = lambda _: None
        self._loop = asyncio.get_running_loop()
        self._waiting = bytearray()
        self._news: asyncio.Future[None] | None = None
        self._is_behind = self._is_full = self._has_ended = self._is_lost = False

    def end_handshake(self, key: bytes | None) -> None:
        self.packets.end_transcript(key)
        self.writer = Writer(is_counted=self.packets.is_encrypted)

    async def receive(self) -> Reader:
        while (message := self.packets.next_message()) is None:
            self.weigh(self.packets.waiting_bytes)
            self._write()
            if self._has_ended:
                raise ConnectionResetError
            if self._is_full and not self._is_behind:
                self._is_full = False
                self._transport.resume_reading()
            await self._next_news()
        self.weigh(self.packets.waiting_bytes + len(message))
        return Reader(message, self.writer.is_counted)

    def send(self, *values: Value) -> None:
        self.send_bytes(self.writer.values(*values))

    def send_bytes(self, data: bytes, ends: bool = True) -> bool:
        """A message, or unless it `ends` a part of one. Returns whether it is time to flush."""
        self._waiting += self.packets.pack(data, ends)
        return len(self._waiting) > BATCH_BYTES

    async def flush(self) -> None:
        self._write()
        await asyncio.sleep(0)  # a fast reader must not keep the other clients waiting
        while self._is_behind and not self._is_lost:
            await self._next_news()

    async def finish(self) -> None:
        self._write()
        self._transport.close()
        while not self._is_lost:
            await self._next_news()

    def hang_up(self) -> None:
        self._transport.abort()

    def _write(self) -> None:
        if self._transport.is_closing():
            raise ConnectionResetError
        if self._waiting:
            self._transport.write(bytes(self._waiting))
            self._waiting.clear()

    def _next_news(self) -> asyncio.Future[None]:
        self._news = self._loop.create_future()
        return self._news

    def _wake(self) -> None:
        if self._news and not self._news.done():
            self._news.set_result(None)

    def _watch(self, earlier: asyncio.Future[None] | None) -> None:
        if earlier and earlier is self._news and not earlier.done():
            earlier.set_exception(TimeoutError())
        self._watchdog = self._loop.call_later(PATIENCE_SECONDS, self._watch, self._news)

    def connection_made(self, transport: Any) -> None:
        self._transport = transport
        self._watch(None)

    def data_received(self, data: bytes) -> None:
        if self.packets.feed(data) > BATCH_BYTES or self._is_behind:
            self._is_full = True
            self._transport.pause_reading()
        self._wake()

    def eof_received(self) -> bool:
        self._has_ended = True
        self._wake()
        return True  # it may still be waiting for an answer

    def pause_writing(self) -> None:
        self._is_behind = True

    def resume_writing(self) -> None:
        self._is_behind = False
        self._wake()

    def connection_lost(self, exc: Exception | None) -> None:
        self._is_lost = True
        self._watchdog.cancel()
        self._wake()
