"""Our own frames, through a daemon's link and the decoder of every message, however the bytes are cut up."""

import asyncio
import contextlib
import importlib
import pkgutil
from collections.abc import Iterator

import msgpack

from pool_daemons import wire
from pool_daemons.classad import Ad
from pool_daemons.errors import PoolError
from pool_daemons.wire.framing import frame
from pool_daemons.wire.link import Link, decoder_for, encode
from pool_daemons.wire.message import Message
from pool_daemons.wire.requests import AddJobs


def descendants(kind: type[Message]) -> Iterator[type[Message]]:
    for child in kind.__subclasses__():
        yield child
        yield from descendants(child)


for module in pkgutil.iter_modules(wire.__path__):
    importlib.import_module(f"{wire.__name__}.{module.name}")
KINDS = {kind.__name__: kind for kind in descendants(Message)}
DECODE = decoder_for(*KINDS.values())
LOOP = asyncio.new_event_loop()
SEEDS = [
    frame(b"") + frame(msgpack.packb(message)) * 2
    for message in (
        {"type": "AddJobs", "cluster": 1, "shared": {"A": ["B + 1"], "B": 1.5}, "jobs": [{"C": "x"}, {"D": True}]},
        {"type": "QueryJobs", "constraint": "A > 1", "columns": ["A"], "selection": {"ids": [[1, -1]]}},
        {"type": "Vouch", "user": "ada", "origin": "127.0.0.1", "method": "FS", "levels": ["READ"]},
        {"type": "Chunk", "stream": 1, "data": b"abc"},
        *({"type": name} for name in KINDS),
    )
]
WORDS = sorted({*KINDS, *(field for kind in KINDS.values() for field in kind.__struct_fields__)})


class Transport(asyncio.Transport):
    is_closed = False

    def write(self, data: object) -> None:
        pass

    def resume_reading(self) -> None:
        pass

    def close(self) -> None:
        self.is_closed = True

    def is_closing(self) -> bool:
        return self.is_closed


async def delivered(data: bytes, piece: int) -> list[bytes]:
    messages = []

    def receive(_: Link, message: Message) -> None:
        messages.append(encode(message))
        for ad in message.jobs if isinstance(message, AddJobs) else ():
            with contextlib.suppress(PoolError):
                Ad.from_wire(ad)

    link = Link(DECODE, receive)
    link.connection_made(Transport())
    link.resume()
    for start in range(0, len(data), piece):
        link.data_received(data[start : start + piece])
    return messages


def check(data: bytes) -> None:
    for stream in (data, frame(data[8:])):  # mutations seldom keep a length right
        whole, in_pieces = (LOOP.run_until_complete(delivered(stream, piece)) for piece in (1 << 20, 37))
        assert whole == in_pieces
