"""Streams of `transfer/` records to and from the owner's shadow, by way of the schedd."""

import time
from collections.abc import AsyncIterator

from pool_daemons.cedar.sandbox_exchange import CHUNK_BYTES, Entry
from pool_daemons.cedar.upstream import Upstream
from pool_daemons.errors import PoolError
from pool_daemons.transfer import records
from pool_daemons.wire.files import WINDOW_BYTES, Cancel, Chunk, Credit, Received
from pool_daemons.wire.message import Message


def check(reply: Message) -> None:
    if isinstance(reply, Received) and reply.trouble:
        raise PoolError(reply.trouble.cause)


class Upload:
    def __init__(self, schedd: Upstream, stream: int) -> None:
        self.schedd = schedd
        self.stream = stream
        self.waiting = bytearray()
        self.ahead = 0

    async def write(self, part: Entry | bytes) -> None:
        if isinstance(part, Entry):
            if len(part.name) > records.MAX_NAME_BYTES:
                raise PoolError(f"a file's name is over {records.MAX_NAME_BYTES:,} bytes long")
            kind = records.DIRECTORY if part.size is None else records.FILE
            part = records.record(kind, part.name, part.mode, part.size or 0, time.time_ns())
        self.waiting += part
        while len(self.waiting) >= CHUNK_BYTES:
            await self._send_chunk()

    async def finish(self) -> None:
        """Returns once the files are on disk."""
        await self.write(records.record(records.END))
        await self._send_chunk()
        while not isinstance(reply := await self.schedd.receive(), Received):
            pass
        check(reply)

    async def _send_chunk(self) -> None:
        while self.ahead >= WINDOW_BYTES:
            check(reply := await self.schedd.receive())
            if isinstance(reply, Credit) and reply.stream == self.stream:
                self.ahead -= reply.count
        if data := bytes(self.waiting[:CHUNK_BYTES]):
            del self.waiting[:CHUNK_BYTES]
            self.ahead += len(data)
            await self.schedd.send(Chunk(self.stream, data))


class Download:
    def __init__(self, schedd: Upstream, stream: int) -> None:
        self.schedd = schedd
        self.stream = stream
        self.waiting = bytearray()

    async def parts(self) -> AsyncIterator[Entry | bytes]:
        """What is in one job's directory, by its names there."""
        while True:
            kind, mode, name_length, size, _ = records.HEADER.unpack(await self._read(records.HEADER.size))
            name = await self._read(name_length)
            if kind == records.END:
                await self.schedd.send(Cancel(self.stream))
                return
            if kind not in (records.FILE, records.DIRECTORY):
                raise PoolError(records.shown(name) or "a spooled file could not be read")
            if inner := name.partition(b"/")[2]:
                yield Entry(inner, mode & 0o777, size if kind == records.FILE else None)
            for start in range(0, size, CHUNK_BYTES):
                yield await self._read(min(size - start, CHUNK_BYTES))

    async def _read(self, count: int) -> bytes:
        while len(self.waiting) < count:
            check(reply := await self.schedd.receive())
            if isinstance(reply, Chunk) and reply.stream == self.stream:
                self.waiting += reply.data
                await self.schedd.send(Credit(self.stream, len(reply.data)))
        data = bytes(self.waiting[:count])
        del self.waiting[:count]
        return data
