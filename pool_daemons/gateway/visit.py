"""An admitted caller's connection, joined to a daemon that is told who they are and judges each request."""

from __future__ import annotations

import asyncio
import contextlib
from typing import TYPE_CHECKING, Any

import msgspec

from pool_daemons.errors import PoolError
from pool_daemons.gateway.admission import Proof
from pool_daemons.wire.framing import MAX_FRAME_BYTES
from pool_daemons.wire.link import Link
from pool_daemons.wire.message import Done, Vouch

if TYPE_CHECKING:
    from pool_daemons.gateway.main import Gateway

REVIEW_SECONDS = 1  # for a caller who says nothing; any other is reviewed before each message


class Reply(msgspec.Struct):
    cause: str = ""  # of a Failure


def unopened(body: bytearray) -> Any:
    return msgspec.Raw(body)


class Visit:
    def __init__(self, gateway: Gateway, outer: Link, proof: Proof, vouch: Vouch) -> None:
        self.gateway = gateway
        self.outer = outer
        self.inner = Link(unopened, self._reply)
        self.inner.is_relaying = True
        self.proof = proof
        self.vouch = vouch

    async def run(self, daemon: str) -> None:
        network, outer, inner = self.gateway.network, self.outer, self.inner
        address = network.address if daemon == "schedd" else network.central(daemon)
        await network.connect(inner, daemon, address, self.vouch)
        try:
            outer.decode, outer.receive, outer.most_bytes = unopened, self._request, MAX_FRAME_BYTES
            outer.send(Done())
            outer.keep_alive()
            outer.resume()
            while not (outer.closed.done() or inner.closed.done()):
                await asyncio.wait([outer.closed, inner.closed], timeout=REVIEW_SECONDS, return_when="FIRST_COMPLETED")
                self._review()
        finally:
            inner.close()

    def _review(self) -> bool:
        if self.outer.transport.is_closing():
            return False
        try:
            if self.gateway.admission.decide(self.proof)[0] != self.vouch:
                raise PoolError(f"the mapping of {self.vouch.identity} has changed", "Run the command again.")
        except PoolError as error:
            self.gateway.log.write(f"Cut off {self.outer.peer}: {error.cause}")
            self.inner.abort("")
            self.outer.refuse(error)
            return False
        return True

    def _request(self, _: Link, message: Any) -> None:
        if self._review():
            self._pass_on(message, self.outer, self.inner)

    def _reply(self, _: Link, message: Any) -> None:
        if cause := msgspec.msgpack.decode(message, type=Reply).cause:
            self.gateway.log.write(f"Refused a request of {self.outer.peer}: {cause[:1000]}")
        self._pass_on(message, self.inner, self.outer)

    def _pass_on(self, message: Any, source: Link, sink: Link) -> None:
        async def catch_up() -> None:
            with contextlib.suppress(ConnectionError):
                await sink.drain()
                source.resume()

        sink.send(message)
        if sink.is_behind:
            source.pause()
            self.gateway.spawn(catch_up())
