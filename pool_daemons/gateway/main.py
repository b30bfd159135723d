"""The gateway's shell: from a TCP connection to a Visit, or to a refusal that says why."""

import asyncio
import contextlib
import socket
import ssl
from collections.abc import AsyncIterator
from typing import Any

from pool_daemons.config import Config
from pool_daemons.daemon.child import Daemon, run_daemon
from pool_daemons.daemon.crowd import Strangers
from pool_daemons.errors import PoolError
from pool_daemons.gateway.admission import Admission, Proof
from pool_daemons.gateway.authorities import Authorities
from pool_daemons.gateway.handshake import server_context, shake_hands
from pool_daemons.gateway.visit import Visit
from pool_daemons.wire.address import Address
from pool_daemons.wire.identity import ROLES, Peer, origin_of
from pool_daemons.wire.link import Link, decoder_for
from pool_daemons.wire.network import tune, why
from pool_daemons.wire.requests import Login
from pool_daemons.wire.tls import HANDSHAKE_SECONDS

LOGIN_BYTES = 16 * 1024
STRANGERS_PER_ADDRESS, MOST_STRANGERS = 64, 2000  # connections that have not logged in yet
PARTING_SECONDS = 5  # for a caller to read our last words

decode_login = decoder_for(Login)


class Gateway(Daemon):
    """Lets people who have no login use the pool, by token or certificate."""

    name = "gateway"

    async def begin(self) -> None:
        if not self.network.credentials:
            raise PoolError("a gateway needs a host certificate", "Install a system pool with a `gateway` group.")
        self.strangers = Strangers(STRANGERS_PER_ADDRESS, MOST_STRANGERS)
        self.configure(self.config)
        self.join_pool()

    def configure(self, config: Config) -> None:
        self.admission, self.most_visits = Admission(config), config.integer("POOL_GATEWAY_MAX_CONNECTIONS")
        self.tls: tuple[Authorities, ssl.SSLContext] | None = None

    def accept(self, connection: socket.socket) -> None:
        if connection.family == socket.AF_UNIX:
            super().accept(connection)
        else:
            self.spawn(self.receive(connection))

    async def receive(self, connection: socket.socket) -> None:
        login: asyncio.Future[Login] = self.loop.create_future()

        def take_login(link: Link, message: Login) -> None:
            link.pause()
            login.set_result(message)

        link, origin = Link(decode_login, take_login), "an unknown address"
        link.most_bytes = LOGIN_BYTES
        try:
            origin = origin_of(connection)
            async with self.waiting_room(origin):
                proof = await self.hear(link, connection, origin, login)
            await self.admit(link, proof, login.result())
        except (OSError, ValueError, PoolError) as error:  # a ValueError for a certificate that cannot be read
            self.log.write(f"Refused a caller from {origin}: {error if isinstance(error, PoolError) else why(error)}")
            if isinstance(error, PoolError) and link.is_open:
                link.refuse(error)
        self.part(link, connection)

    @contextlib.asynccontextmanager
    async def waiting_room(self, origin: str) -> AsyncIterator[None]:
        crowded_out = False

        def make_way() -> None:
            nonlocal crowded_out
            if not patience.expired():
                crowded_out = True
                patience.reschedule(0)

        try:
            with self.crowd.stranger(origin, STRANGERS_PER_ADDRESS):
                async with asyncio.timeout(HANDSHAKE_SECONDS) as patience:
                    self.strangers.add(origin, make_way)
                    yield
        except TimeoutError:
            if crowded_out:
                raise PoolError(f"it was the oldest of over {MOST_STRANGERS:,} that had not logged in") from None
            raise
        finally:
            self.strangers.remove(origin, make_way)

    async def hear(self, link: Link, connection: socket.socket, origin: str, login: asyncio.Future[Login]) -> Proof:
        tune(connection)
        authorities, context = self.current_tls()
        certificate = await shake_hands(link, connection, context)
        link.resume()
        either: list[asyncio.Future[Any]] = [login, link.closed]
        await asyncio.wait(either, return_when="FIRST_COMPLETED")
        if not login.done():
            raise PoolError(link.reason[:1000] or "it left without logging in")
        return Proof(origin, login.result().token, certificate, authorities)

    def current_tls(self) -> tuple[Authorities, ssl.SSLContext]:
        authorities = self.admission.authorities.current()
        if self.tls is None or self.tls[0] is not authorities:
            self.log.write(
                f"ERROR: {authorities.trouble}"
                if authorities.trouble
                else f"Trusting {len(authorities.certificates)} authorities for people's certificates"
            )
            assert self.network.credentials
            self.tls = authorities, server_context(self.network.credentials, authorities)
        return self.tls

    async def admit(self, link: Link, proof: Proof, login: Login) -> None:
        vouch, credential = self.admission.decide(proof)
        if login.host and not self.is_named(login.host):
            raise PoolError(f"this gateway serves the queue of {self.address.host} only", "Leave out -name or -global.")
        link.peer = Peer(self.address.host, (), ROLES).admitting(vouch)
        with self.crowd.seating({vouch.identity: 1}, self.most_visits) as link.weigh:
            rights = f"{' and '.join(vouch.levels)}{f', group {vouch.group}' if vouch.group else ''}"
            self.log.write(f"Admitted {link.peer} to the {login.daemon}, by {credential}: {rights}")
            await Visit(self, link, proof, vouch).run(login.daemon)

    def is_named(self, host: str) -> bool:
        own = self.address
        name = (named := Address.parse(host)).host or named.ip.lower()
        return name in (own.host, own.host.partition(".")[0], own.ip)

    def part(self, link: Link, connection: socket.socket) -> None:
        if hasattr(link, "transport"):
            link.close()
            self.loop.call_later(PARTING_SECONDS, link.abort, "")
        else:
            connection.close()


def main() -> int:
    return run_daemon(Gateway)
