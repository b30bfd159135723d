"""A client's connection. What is sent waits in a buffer until we need the client's answer, or much has gathered."""

import asyncio
import socket

from pool_daemons.wire.cedar.packets import Packets
from pool_daemons.wire.cedar.values import Reader, Value, Writer

PATIENCE_SECONDS = 300  # for a client to say or to take anything at all
BATCH_BYTES = 1 << 18


class Channel:
    _incoming: asyncio.StreamReader
    _outgoing: asyncio.StreamWriter

    def __init__(self, connection: socket.socket, limit: int) -> None:
        self._waiting = bytearray()
        self.packets = Packets(limit)
        self.writer = Writer(is_counted=False)
        self.origin: str = connection.getpeername()[0].removeprefix("::ffff:")
        ip, self.own_port = connection.getsockname()[:2]
        self.own_ip: str = ip.removeprefix("::ffff:")

    @classmethod
    async def open(cls, connection: socket.socket, limit: int) -> "Channel":
        channel = cls(connection, limit)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        channel._incoming, channel._outgoing = await asyncio.open_connection(sock=connection)
        return channel

    def end_handshake(self, key: bytes | None) -> None:
        self.packets.end_transcript(key)
        self.writer = Writer(is_counted=self.packets.is_encrypted)

    async def receive(self) -> Reader:
        while (message := self.packets.next_message()) is None:
            async with asyncio.timeout(PATIENCE_SECONDS):
                self._write()
                await self._outgoing.drain()
                if not (data := await self._incoming.read(BATCH_BYTES)):
                    raise ConnectionResetError
            self.packets.feed(data)
        return Reader(message, self.writer.is_counted)

    def send(self, *values: Value) -> None:
        self.send_bytes(self.writer.values(*values))

    def send_bytes(self, data: bytes, ends: bool = True) -> bool:
        """A message, or unless it `ends` a part of one. Returns whether it is time to flush."""
        self._waiting += self.packets.pack(data, ends)
        return len(self._waiting) > BATCH_BYTES

    async def flush(self) -> None:
        self._write()
        async with asyncio.timeout(PATIENCE_SECONDS):
            await self._outgoing.drain()
        await asyncio.sleep(0)  # a fast reader must not keep the other clients waiting

    async def finish(self) -> None:
        self._write()
        self._outgoing.close()
        async with asyncio.timeout(PATIENCE_SECONDS):
            await self._outgoing.wait_closed()

    def hang_up(self) -> None:
        self._outgoing.transport.abort()

    def _write(self) -> None:
        if self._outgoing.is_closing():
            raise ConnectionResetError
        if self._waiting:
            self._outgoing.write(bytes(self._waiting))
            self._waiting.clear()
