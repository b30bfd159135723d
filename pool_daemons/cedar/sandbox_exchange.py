"""One job's files as HTCondor's clients send and take them: entry by entry, between an opening and two reports."""

import stat
from collections.abc import AsyncIterator
from typing import NamedTuple

from pool_daemons.cedar.channel import Channel
from pool_daemons.classad.values import from_bytes, to_bytes
from pool_daemons.errors import PoolError
from pool_daemons.wire.cedar import ProtocolError

FINISHED, FILE, ENCRYPTED_FILE, PLAIN_FILE, DIRECTORY = 0, 1, 2, 3, 6  # all of the connection is encrypted anyway
GO_AHEAD = {"Result": 2}  # for all the files that follow
SUCCESS = {"Result": 0}
KEEPALIVE_SECONDS = 300
CHUNK_BYTES = 1 << 18
EMPTY_FILE = 666
UNKNOWN_MODE = 0x1000000


class Entry(NamedTuple):
    name: bytes
    mode: int
    size: int | None  # None for a directory


async def read_sandbox(channel: Channel) -> AsyncIterator[Entry | bytes]:
    """Each file's entry is followed by its contents."""
    await channel.receive()
    has_begun = False
    while (kind := (await channel.receive()).integer()) != FINISHED:
        name = to_bytes((await channel.receive()).text())
        if kind not in (FILE, ENCRYPTED_FILE, PLAIN_FILE, DIRECTORY):
            raise PoolError(f"{from_bytes(name)[:200]} cannot be spooled", "Only files and directories can.")
        if not has_begun:
            await await_go_ahead(channel, after_ours=True)
            has_begun = True
        mode = (await channel.receive()).integer()
        mode = 0o600 if mode == UNKNOWN_MODE else mode & 0o777
        if kind == DIRECTORY:
            yield Entry(name, mode, None)
            continue
        if (left := (await channel.receive()).integer()) < 0:
            raise ProtocolError("a file's size is negative")
        yield Entry(name, mode, left)
        if not left:
            await channel.receive()
        while left:
            data = (await channel.receive()).rest()
            if (left := left - len(data)) < 0:
                raise ProtocolError("a file is longer than it was said to be")
            yield data
    await check_report(channel, "send")
    channel.send(SUCCESS)


async def write_sandbox(channel: Channel, parts: AsyncIterator[Entry | bytes]) -> None:
    """Contents must come in pieces of CHUNK_BYTES, but for a file's last."""
    channel.send(1, {"SandboxSize": 0})
    has_begun = False
    async for part in parts:
        if isinstance(part, bytes):
            channel.send_bytes(part)
            await channel.flush()
            continue
        channel.send(DIRECTORY if part.size is None else FILE)
        channel.send(from_bytes(part.name))
        if not has_begun:
            await await_go_ahead(channel, after_ours=False)
            has_begun = True
        channel.send(part.mode | (stat.S_IFDIR if part.size is None else 0))
        if part.size is not None:
            channel.send(part.size, CHUNK_BYTES)
        if part.size == 0:
            channel.send(EMPTY_FILE)
    channel.send(FINISHED)
    channel.send(SUCCESS)
    await check_report(channel, "store")


async def await_go_ahead(channel: Channel, after_ours: bool) -> None:
    """Each side asks for one. The receiver gives its own first."""

    async def give() -> None:
        await channel.receive()
        channel.send(GO_AHEAD)

    if after_ours:
        await give()
    channel.send(KEEPALIVE_SECONDS)
    if (await channel.receive()).ad().integer("Result") != GO_AHEAD["Result"]:
        raise PoolError("the client would not go ahead with the transfer")
    if not after_ours:
        await give()


async def check_report(channel: Channel, verb: str) -> None:
    report = (await channel.receive()).ad()
    if report.integer("Result", -1):
        raise PoolError(f"the client could not {verb} the files: {report.text('HoldReason')[:500]}")
