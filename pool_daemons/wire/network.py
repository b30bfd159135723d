"""Opening and accepting connections: Unix sockets on this host, mutual TLS beyond it."""

import asyncio
import contextlib
import errno
import os
import socket
import ssl
import weakref
from collections.abc import Callable
from typing import Any

from pool_daemons.config import Config
from pool_daemons.errors import PoolError
from pool_daemons.wire.address import Address, SocketPath, manager_address, own_address, runs_here, socket_directory
from pool_daemons.wire.framing import preamble
from pool_daemons.wire.identity import LOOPBACK, ROLES, Peer, certified_peer, local_peer
from pool_daemons.wire.link import Link
from pool_daemons.wire.message import Caller, Vouch
from pool_daemons.wire.tls import HANDSHAKE_SECONDS, Credentials, load_credentials, read_revoked

ROLE_OF = {
    "collector": "manager",
    "negotiator": "manager",
    "schedd": "submit",
    "startd": "execute",
    "ckpt_server": "checkpoint",
}


class Network:
    def __init__(self, config: Config, personal: bool) -> None:
        self.address = own_address(config)
        self.sockets = socket_directory(config)
        self.credentials = load_credentials(config, personal)
        self.revoked: set[str] = set()
        self.remote_links: weakref.WeakSet[Link] = weakref.WeakSet()
        self.reconfigure(config)

    def reconfigure(self, config: Config, warn: Callable[[str], object] = lambda _: None) -> None:
        self.config = config
        if self.credentials:
            try:
                self.credentials = Credentials(config)  # they may have been renewed
            except (PoolError, OSError) as error:  # damaged files must not take down a host that is working
                warn(f"ERROR: keeping the previous certificate, until this daemon restarts: {error}")
            self.revoke(read_revoked(config))

    def revoke(self, serials: set[str]) -> None:
        self.revoked |= serials
        for link in list(self.remote_links):
            if link.peer.serial in self.revoked:
                link.abort(f"the certificate of {link.peer.host} has been revoked")

    def is_here(self, address: Address) -> bool:
        return address.host == self.address.host and address.port == self.address.port

    def central(self, daemon: str) -> Address:
        """Where the collector or the negotiator is."""
        return self.address if runs_here(self.config, daemon) else manager_address(self.config)

    def local_socket(self, daemon: str) -> socket.socket:
        try:
            with contextlib.ExitStack() as unless_connected, SocketPath(self.sockets, daemon) as path:
                connection = unless_connected.enter_context(socket.socket(socket.AF_UNIX))
                connection.setblocking(False)
                connection.connect(path)
                unless_connected.pop_all()
        except OSError as error:
            raise PoolError(f"condor_{daemon} does not answer on this host: {error.strerror}") from None
        return connection

    async def connect(self, link: Link, daemon: str, address: Address, caller: Vouch | Caller | None = None) -> None:
        """Open `link` to a daemon, as a daemon or for a caller. A mere Caller counts only on another host."""
        if self.is_here(address):
            await link.loop.create_unix_connection(lambda: link, sock=self.local_socket(daemon))
            peer = Peer(address.host, (LOOPBACK,), ROLES)
        else:
            _, peer = await self.connect_remote(link, daemon, address)
            link.send(caller if isinstance(caller, Caller) else Caller())
            self.remote_links.add(link)
        if isinstance(caller, Vouch):
            link.send(caller)
        link.start(peer)

    async def connect_remote(
        self, protocol: asyncio.Protocol, daemon: str, address: Address
    ) -> tuple[asyncio.Transport, Peer]:
        loop = asyncio.get_running_loop()
        context = self._credentials().client
        where = f"condor_{daemon} at {address.host or address.ip} ({address.endpoint})"
        try:
            async with asyncio.timeout(HANDSHAKE_SECONDS):
                plain, _ = await loop.create_connection(asyncio.Protocol, address.ip, address.port)
                try:
                    # A handshake on a closed transport fails in a callback, beyond our reach. `plain.write` would
                    # close it only later, so the preamble goes straight to the socket, which has room for it.
                    if plain.is_closing():
                        raise ConnectionResetError
                    os.write(plain.get_extra_info("socket").fileno(), preamble(daemon))
                    secure: Any = await loop.start_tls(plain, protocol, context)
                except BaseException:
                    plain.abort()
                    raise
        except (OSError, ValueError) as error:  # the latter for a name that cannot be looked up
            raise PoolError(
                f"cannot reach {where}: {why(error)}",
                f"Check that it is running, and that port {address.port} is open to this host.",
            ) from None
        try:
            peer = self._certified(secure)
            if address.host not in ("", peer.host) or (daemon in ROLE_OF and ROLE_OF[daemon] not in peer.roles):
                roles = ", ".join(sorted(peer.roles))
                raise PoolError(f"{where} showed the certificate of {peer.host} ({roles})", "Run site.yml again.")
        except PoolError:
            secure.abort()
            raise
        protocol.connection_made(secure)
        return secure, peer

    async def accept(self, link: Link, connection: socket.socket) -> Peer:
        """Put an incoming connection behind `link`, and say who made it. The caller then starts the link."""
        if connection.family == socket.AF_UNIX:
            peer = local_peer(connection, self.address.host, self.address.ip)
            await link.loop.connect_accepted_socket(lambda: link, connection)
            return peer
        context = self._credentials().server
        tune(connection)
        await link.loop.connect_accepted_socket(
            lambda: link, connection, ssl=context, ssl_handshake_timeout=HANDSHAKE_SECONDS
        )
        try:
            link.peer = self._certified(link.transport)
        except PoolError as error:
            link.refuse(error)
            raise
        self.remote_links.add(link)
        return link.peer

    def _credentials(self) -> Credentials:
        if not self.credentials:
            raise PoolError(
                "this pool has no keys, so it serves its own host only",
                "To span hosts, install a system pool with site.yml.",
            )
        return self.credentials

    def _certified(self, transport: asyncio.Transport) -> Peer:
        peer = certified_peer(transport.get_extra_info("peercert"), transport.get_extra_info("peername")[0])
        if peer.serial in self.revoked:
            raise PoolError(f"the certificate of {peer.host} has been revoked", "Add the host again with add-node.yml.")
        return peer


def tune(connection: socket.socket) -> None:
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)


def why(error: Exception) -> str:
    if isinstance(error, TimeoutError):
        return f"no answer in {HANDSHAKE_SECONDS} s"
    if isinstance(error, OSError) and not isinstance(error, ssl.SSLError | socket.gaierror):
        return os.strerror(error.errno or errno.ECONNRESET)
    return getattr(error, "strerror", None) or str(error)


def on_readable(
    listener: socket.socket, accepted: Callable[[socket.socket], object], log: Callable[[str], object] = lambda _: None
) -> None:
    """Pass on each connection that `listener` gets, pausing while the process is out of descriptors."""
    loop, quiet_until = asyncio.get_running_loop(), 0.0

    def listen() -> None:
        if listener.fileno() >= 0:
            loop.add_reader(listener.fileno(), accept)

    def accept() -> None:
        nonlocal quiet_until
        try:
            connection, _ = listener.accept()
        except (BlockingIOError, ConnectionAbortedError):
            return
        except OSError as error:
            if loop.time() >= quiet_until:
                quiet_until = loop.time() + 60
                log(f"ERROR: callers must wait: {error.strerror}. `ulimit -n` or LimitNOFILE raises the limit.")
            loop.remove_reader(listener.fileno())
            loop.call_later(0.1, listen)
            return
        connection.setblocking(False)
        accepted(connection)

    listener.setblocking(False)
    listen()
