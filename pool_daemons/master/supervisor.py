"""The master at work."""

import asyncio
import contextlib
import os
import signal
import socket
from collections.abc import Callable

from pool_daemons.commands import last_good
from pool_daemons.config import Config
from pool_daemons.daemon.mail import send_mail
from pool_daemons.daemon.service import Service
from pool_daemons.errors import PoolError
from pool_daemons.master import host
from pool_daemons.master.children import FREE_RESTARTS, Child
from pool_daemons.master.processes import listen_unix
from pool_daemons.master.relay import relay
from pool_daemons.wire.address import Address, manager_address
from pool_daemons.wire.cedar.location import OPENING_BYTES
from pool_daemons.wire.daemon_list import BUILT_IN, DAEMONS, listed_daemons
from pool_daemons.wire.framing import PREAMBLE_BYTES, preamble
from pool_daemons.wire.identity import origin_of
from pool_daemons.wire.link import Link
from pool_daemons.wire.message import Done
from pool_daemons.wire.network import on_readable
from pool_daemons.wire.permissions import Level
from pool_daemons.wire.requests import Control, Relay, Relayed
from pool_daemons.wire.tls import HANDSHAKE_SECONDS, exposed_secrets

DOOR = "cedar"  # never listed: the first of HTCondor's own clients starts it
# The code may have been upgraded in place. A system pool's master has given up root, so systemd restarts that one.
START_AFRESH = -1


class Master(Service):
    name = "master"

    def __init__(self, config: Config, personal: bool, lock: int, procd: int) -> None:
        super().__init__(config, personal)
        self.procd = procd
        self.children = {name: Child(name, self, lock) for name in (*DAEMONS, DOOR)}
        self.listed: list[str] = []
        self.leaving = False
        self.complaint = ""  # about the configuration, on behalf of the commands
        self.finished: asyncio.Future[int] = self.loop.create_future()
        self.serve(Level.READ, {Relay: self.relay})
        self.serve(Level.ADMINISTRATOR, {Control: self.control})

    async def run(self, port: socket.socket, announce: Callable[[], None]) -> int:
        kind = "personal" if self.personal else "system"
        self.log.write(f"condor_master starting a {kind} pool as pid {os.getpid()} on {self.address}")
        manager_address(self.config)
        self.loop.add_signal_handler(signal.SIGCHLD, self.reap)
        self.loop.add_signal_handler(signal.SIGHUP, self.reload)
        self.loop.add_signal_handler(signal.SIGTERM, self.leave, "graceful")
        for number in (signal.SIGQUIT, signal.SIGINT):
            self.loop.add_signal_handler(number, self.leave, "fast")
        self.configure(self.config)
        listener = listen_unix(self.network.sockets, self.name)
        on_readable(listener, self.accept, self.log.write)
        on_readable(port, lambda connection: self.spawn(self.route(connection)), self.log.write)
        self.join_pool()
        self.reap()
        announce()
        return await self.finished

    def configure(self, config: Config) -> None:
        listed, patience = [name for name in listed_daemons(config) if name != DOOR], stop_patience(config)
        self.serves_cedar, self.patience = config.boolean("POOL_CEDAR"), patience
        unknown = [name.upper() for name in listed if name not in DAEMONS + BUILT_IN]
        self.log.write(*config.unsupported(), *(f"DAEMON_LIST names {name}, which is not provided" for name in unknown))
        self.log.write(*exposed_secrets(config))
        self.keep_for_commands(is_starting=config is self.config)
        for name, child in self.children.items():
            if name in listed and name not in self.listed and not self.leaving:
                child.switch_on()
            elif (name in self.listed and name not in listed) or (name == DOOR and not self.serves_cedar):
                child.switch_off("graceful", patience)
            else:
                child.reconfigure()
        self.listed = listed
        self.log.write(*host.publish_schedd_address(config, self.serves_cedar and "schedd" in listed))
        self.advertiser.publish("DaemonMaster", {self.address.host: {"PID": os.getpid()}})

    def keep_for_commands(self, is_starting: bool) -> None:
        self.complaint = ""
        try:
            last_good.keep(whatever_its_values=is_starting)
        except PoolError as error:
            self.complaint = f"commands keep the previous configuration: {error}"
            self.log.write(f"ERROR: {self.complaint}")
        except OSError as error:
            self.log.write(f"WARNING: cannot save the configuration for commands to use after a bad edit: {error}")

    async def route(self, connection: socket.socket) -> None:
        """Pass a TCP connection on, untouched. If that fails the peer sees it close, and tries again."""
        with (
            contextlib.suppress(OSError, PoolError),
            connection,
            self.crowd.stranger(origin_of(connection), self.permissions.most_connections),
        ):
            async with asyncio.timeout(HANDSHAKE_SECONDS):
                name = await self.addressee(connection)
                if name == self.name:
                    self.accept(connection.dup())
                elif name:
                    await self.children[name].hand_over(connection)

    async def addressee(self, connection: socket.socket) -> str:
        if await first_byte(connection) in OPENING_BYTES:
            if self.serves_cedar and not self.children[DOOR].wanted:
                self.switch_on([self.children[DOOR]])
            await asyncio.sleep(0)  # it is forked between tasks
            return DOOR
        opening = b""
        while len(opening) < PREAMBLE_BYTES:
            if not (more := await self.loop.sock_recv(connection, PREAMBLE_BYTES - len(opening))):
                break
            opening += more
        return next((name for name in (self.name, *DAEMONS) if opening == preamble(name)), "")

    async def relay(self, link: Link, request: Relay) -> Relayed | None:
        address = Address.parse(request.address)
        if request.daemon not in (self.name, *DAEMONS):
            raise PoolError(f"there is no daemon called {request.daemon}")
        if self.network.is_here(address):
            return Relayed(local=True)
        if not link.peer.is_local:
            raise PoolError("a master vouches only for its own host's users")
        await relay(self.network, link, request.daemon, address)
        return None

    async def control(self, link: Link, request: Control) -> Done:
        names = [name.lower() for name in request.daemons]
        for name in names:
            if name != self.name and (name not in self.children or name not in self.listed):
                raise PoolError(f"{name.upper()} is not in DAEMON_LIST on {self.address.host}")
        self.log.write(f"{link.peer.user} on {link.peer.host} asked for: {request.action} {' '.join(names)}")
        everything = not names or self.name in names
        children = [child for name, child in self.children.items() if name in (self.listed if everything else names)]
        if request.action == "reconfig" and everything:
            self.reload_or_refuse()
        elif request.action == "reconfig":
            for child in children:
                child.reconfigure()
        elif request.action == "on":
            self.switch_on(children)
        elif request.action == "off" and self.name in names:
            self.leave(request.manner)
        elif request.action == "restart" and everything and self.personal:
            self.reload_or_refuse()  # a new master would have no earlier configuration to fall back on
            await check_verdicts(children, self.complaint)
            self.leave(request.manner, START_AFRESH)
        else:
            self.spawn(self.stop(children, request.manner, again=request.action == "restart"))
        if request.action == "reconfig":
            await check_verdicts(children, self.complaint if everything else "")
        return Done()

    def reload_or_refuse(self) -> None:
        try:
            self.reload(strict=True)
        except PoolError as error:
            raise PoolError(f"condor_master keeps its previous configuration: {error}") from None

    def switch_on(self, children: list[Child]) -> None:
        for child in children:
            if not self.leaving:
                child.switch_on()

    async def stop(self, children: list[Child], manner: str, again: bool = False) -> None:
        """The startd goes first, so that this host's schedd hears what became of its jobs."""
        for stage in (("gateway", DOOR, "startd"), ("schedd",), ("ckpt_server", "negotiator", "collector")):
            stopping = [child for child in children if child.name in stage]
            for child in stopping:
                child.switch_off(manner, self.patience)
            await asyncio.gather(*(child.gone.wait() for child in stopping))
        if again:
            self.switch_on(children)

    def leave(self, manner: str, status: int = 0) -> None:
        async def stop_all() -> None:
            await self.stop(list(self.children.values()), manner)
            self.log.write("condor_master has stopped")
            if not self.finished.done():
                self.finished.set_result(status)

        self.leaving = True
        self.spawn(stop_all())

    def reap(self) -> None:
        with contextlib.suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                pid, status = ended[0], os.waitstatus_to_exitcode(ended[1])
                if pid == self.procd:
                    self.log.write(f"ERROR: condor_procd ended with status {status}; stopping, to be started afresh")
                    self.leave("fast", status=1)
                for child in self.children.values():
                    if pid == child.pid and (death := child.exited(status)) and child.failures <= FREE_RESTARTS:
                        self.tell_administrator(child.name, death)

    def tell_administrator(self, daemon: str, death: str) -> None:
        if self.config.boolean("PUBLISH_OBITUARIES") and (recipient := self.config.text("CONDOR_ADMIN")):
            subject = f"condor_{daemon} died on {self.address.host}"
            body = f"{death} and is being restarted.\nSee {self.config.text(f'{daemon.upper()}_LOG')}.\n"
            try:
                send_mail(self.config.text("MAIL"), recipient, subject, body)
            except PoolError as error:
                self.log.write(f"No mail went to CONDOR_ADMIN: {error}")


async def check_verdicts(children: list[Child], own_complaint: str) -> None:
    for child, complaint in zip(children, await asyncio.gather(*map(Child.verdict, children)), strict=True):
        if complaint:
            raise PoolError(f"condor_{child.name} keeps its previous configuration: {complaint}")
    if own_complaint:
        raise PoolError(own_complaint)


async def first_byte(connection: socket.socket) -> bytes:
    """It stays there to be read again."""
    loop, readable = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(connection.fileno(), readable.set)
    try:
        await readable.wait()
    finally:
        loop.remove_reader(connection.fileno())
    return connection.recv(1, socket.MSG_PEEK)


def stop_patience(config: Config) -> tuple[float, float]:
    return config.number("SHUTDOWN_GRACEFUL_TIMEOUT", 1800), config.number("SHUTDOWN_FAST_TIMEOUT", 300)


def supervise(
    config: Config, personal: bool, port: socket.socket, lock: int, procd: int, announce: Callable[[], None]
) -> int:
    async def run() -> int:
        return await Master(config, personal, lock, procd).run(port, announce)

    # The standard loop, because libuv's state does not survive the forks that start the daemons.
    return asyncio.run(run())
