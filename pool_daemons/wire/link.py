"""A daemon's side of a connection. Messages sent in one turn of the event loop leave in one write."""

import asyncio
import time
from collections.abc import Callable
from typing import Any, Union

import msgspec

from pool_daemons.errors import PassingError, PoolError
from pool_daemons.wire.framing import HEADER_BYTES, MAX_FRAME_BYTES, frame
from pool_daemons.wire.identity import Peer
from pool_daemons.wire.message import Failure, Message

# Between hosts a connection can die without a word, so both ends keep talking.
KEEPALIVE_SECONDS = 5
SILENCE_SECONDS = 30
RELAY_AHEAD_BYTES = 1 << 16

encode = msgspec.msgpack.Encoder().encode


def uptime() -> float:
    return time.clock_gettime(time.CLOCK_BOOTTIME)  # unlike the event loop's clock, it runs on while the host sleeps


def close_once(transport: asyncio.Transport) -> None:
    """After a second close, any call to the standard loop's TLS transport raises AttributeError."""
    if not transport.is_closing():
        transport.close()


def decoder_for(*types: type[Message]) -> Callable[[Any], Message]:
    return msgspec.msgpack.Decoder(Union[types]).decode  # noqa: UP007


def failure(error: PoolError) -> Failure:
    cause = str(error).removesuffix(error.fix).strip()
    cause, fix = (text.encode(errors="backslashreplace").decode() for text in (cause, error.fix))
    return Failure(cause, fix, isinstance(error, PassingError))


class Link(asyncio.Protocol):
    """Hands each decoded message to `receive`. Both it and `decode` may be replaced as a conversation goes on."""

    peer: Peer
    transport: asyncio.Transport

    def __init__(self, decode: Callable[[Any], Message], receive: Callable[["Link", Any], object]) -> None:
        self.decode = decode
        self.receive = receive
        self.loop = asyncio.get_running_loop()
        self.closed: asyncio.Future[str] = self.loop.create_future()  # gives the reason, if there is one
        self.reason = ""
        self.most_bytes = MAX_FRAME_BYTES  # in a message that arrives
        self.is_relaying = False  # then it is paused for as long as some caller is slow, and so takes in little
        self.last_bytes = 0  # of the message that was delivered last
        self.weigh: Callable[[int], None] | None = None  # told how many bytes wait; it may raise PoolError
        self.granted: set[object] = set()
        self._incoming = bytearray()
        self._outgoing: list[bytes] = []
        self._holds = 1  # until start()
        self._writable = asyncio.Event()
        self._writable.set()
        self.heard_at = self.drained_at = uptime()

    def start(self, peer: Peer) -> None:
        """Begin delivering messages, now that the peer is known."""
        self.peer = peer
        if not peer.is_local:
            self.keep_alive()
        self.resume()

    def keep_alive(self) -> None:
        self.loop.call_later(KEEPALIVE_SECONDS, self._beat)

    @property
    def is_open(self) -> bool:
        return hasattr(self, "transport") and not self.transport.is_closing()

    def send(self, message: Message) -> None:
        body = encode(message)
        if len(body) > MAX_FRAME_BYTES and (halves := message.halves()):
            del body
            for half in halves:
                self.send(half)
            return
        if not self._outgoing:
            self.loop.call_soon(self.flush)
        self._outgoing.append(frame(body))

    def flush(self) -> None:
        data, self._outgoing = b"".join(self._outgoing), []
        if data and not self.transport.is_closing():
            self.transport.write(data)

    async def drain(self) -> None:
        """Let other work run, and wait while the peer is behind. Raises ConnectionError once it has gone."""
        self.flush()
        await asyncio.sleep(0)
        await self._writable.wait()
        self.drained_at = uptime()
        if self.transport.is_closing():
            raise ConnectionResetError

    def pause(self) -> None:
        """Deliver nothing more until a matching resume()."""
        self._holds += 1

    def resume(self) -> None:
        self._holds -= 1
        if not self._holds and not self.transport.is_closing():
            self.transport.resume_reading()
            self._deliver()
            self._weigh()

    def refuse(self, error: PoolError) -> None:
        self.send(failure(error))
        self.reason = str(error)
        self._incoming.clear()
        self.close()

    def close(self) -> None:
        self.flush()
        close_once(self.transport)

    def abort(self, reason: str) -> None:
        self.reason = self.reason or reason
        self.transport.abort()

    def connection_made(self, transport: Any) -> None:
        self.transport = transport

    def connection_lost(self, exc: Exception | None) -> None:
        self._writable.set()
        self._incoming.clear()  # timers keep this object for a while
        if not self.closed.done():
            self.closed.set_result(self.reason or str(exc or ""))

    def pause_writing(self) -> None:
        self._writable.clear()

    def resume_writing(self) -> None:
        self._writable.set()

    @property
    def is_behind(self) -> bool:
        return not self._writable.is_set()

    def data_received(self, data: bytes) -> None:
        self.heard_at = uptime()
        self._incoming += data
        if not self._holds:
            self._deliver()
        elif len(self._incoming) > (RELAY_AHEAD_BYTES if self.is_relaying else self.most_bytes):
            self.transport.pause_reading()
        self._weigh()

    def _weigh(self) -> None:
        if self.weigh:
            try:
                self.weigh(len(self._incoming))
            except PoolError as error:
                self.refuse(error)
                self.weigh(0)

    def _deliver(self) -> None:
        buffer = self._incoming
        while len(buffer) >= HEADER_BYTES and not self._holds and not self.transport.is_closing():
            end = HEADER_BYTES + int.from_bytes(buffer[:HEADER_BYTES])
            if end > HEADER_BYTES + self.most_bytes:
                self.refuse(PoolError(f"a message of {end:,} bytes is over the limit of {self.most_bytes:,}"))
            if end > len(buffer) or self.transport.is_closing():
                return
            body = buffer[HEADER_BYTES:end]
            del buffer[:end]
            if not body:
                continue
            try:
                message = self.decode(body)
            except (ValueError, RecursionError) as error:
                self.refuse(PoolError(f"a message was not understood: {error}", "Use one version on all hosts."))
                return
            self.last_bytes = len(body)
            self.receive(self, message)

    def _beat(self) -> None:
        if self.transport.is_closing():
            return
        if self.is_relaying and self._holds:
            self.heard_at = uptime()  # the silence is ours
        # A relayed command speaks only when it has something to ask.
        if self.peer.is_daemon and uptime() - self.heard_at > SILENCE_SECONDS:
            self.abort(f"nothing was heard for {SILENCE_SECONDS} s")
            return
        if not self.is_behind:
            self.transport.write(frame(b""))
        self.keep_alive()
