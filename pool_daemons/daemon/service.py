"""What the master and its daemons all do: keep a log, answer requests with permission, and keep links up."""

import asyncio
import contextlib
import os
import socket
import time
import traceback
from collections.abc import Callable, Coroutine, Mapping
from functools import partial
from typing import Any

from pool_daemons import config as configuration
from pool_daemons.classad.wire import WireAd
from pool_daemons.config import Config
from pool_daemons.daemon.advertiser import Advertiser
from pool_daemons.daemon.crowd import Crowd, shares_of
from pool_daemons.daemon.expiry import CHECK_SECONDS, expiry_attributes
from pool_daemons.daemon.logs import Log, open_log
from pool_daemons.errors import PoolError
from pool_daemons.shortages import NO_DESCRIPTORS
from pool_daemons.wire.address import Address, manager_address
from pool_daemons.wire.identity import Peer, origin_of
from pool_daemons.wire.link import Link, decoder_for, failure
from pool_daemons.wire.matching import Revoked
from pool_daemons.wire.message import Caller, Failure, Message, Vouch
from pool_daemons.wire.network import Network, why
from pool_daemons.wire.permissions import Level, Permissions
from pool_daemons.wire.requests import AskKnob, KnobValue, Ping, Pong, Query, QueryBatches

# A handler returns its reply, None, or a coroutine that gives one of those. The link waits for a coroutine.
Handler = Callable[[Link, Any], Message | Coroutine[Any, Any, Message | None] | None]

FIRST_RETRY_SECONDS = 0.02
LAST_RETRY_SECONDS = 2.0
RETRY_GROWTH = 1.2  # so a daemon's return is noticed within a fifth of the time that it was away
CRASHED = 4  # exit status
BEHIND_DOORS = ("schedd", "collector", "negotiator")


class Service:
    name: str  # such as "schedd"

    def __init__(self, config: Config, personal: bool) -> None:
        self.config = config
        self.personal = personal
        self.loop = asyncio.get_running_loop()
        self.log = daemon_log(config, self.name)
        self.loop.set_exception_handler(self._crash)
        self.permissions = Permissions(config, personal)
        self.network = Network(config, personal)
        self.address = self.network.address
        self.advertiser = Advertiser(self.address)
        self.links: dict[Link, contextlib.ExitStack] = {}  # each with its place in the crowd
        self.crowd = Crowd()
        self._tasks: set[asyncio.Task[Any]] = set()
        self._routes: dict[type[Message], tuple[Level | None, Handler]] = {}
        self.serve(None, {Ping: self._ping, Vouch: self._vouch})
        self.serve(Level.READ, {AskKnob: self._ask_knob})
        self._expiry: WireAd = {}
        self._watch_expiry()

    # For subclasses

    def serve(self, level: Level | None, handlers: dict[type[Message], Handler]) -> None:
        for kind, handler in handlers.items():
            self._routes[kind] = level, partial(self._read_only, handler) if level is Level.READ else handler
        self._decode = decoder_for(*self._routes)

    def disconnected(self, link: Link) -> None:
        """An incoming connection has ended."""

    def configure(self, config: Config) -> None:
        """Take up new settings, or raise PoolError before changing anything."""

    def collector_connected(self, link: Link) -> None:
        """The link to the collector is up, and our ads are on their way."""

    def crashing(self, error: BaseException) -> None:
        """This is about to end the daemon."""

    def spawn(self, work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        """Run a task whose failure ends the daemon."""
        task = self.loop.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._task_done)
        return task

    async def keep_linked(
        self,
        daemon: str,
        address: Callable[[], Address],
        handlers: Mapping[type[Message], Callable[[Link, Any], object]],
        opened: Callable[[Link], object],
        lost: Callable[[Link | None], object],
    ) -> None:
        """Hold a connection to another daemon open until cancelled. `lost` gets None if an attempt fails."""
        decode = decoder_for(Failure, *handlers)
        pause, last_complaint = FIRST_RETRY_SECONDS, ""

        def receive(link: Link, message: Message) -> None:
            if isinstance(message, Failure):
                link.abort(f"{message.cause} {message.fix}".strip())
            else:
                handlers[type(message)](link, message)

        while True:
            link, began = Link(decode, receive), self.loop.time()
            try:
                await self.network.connect(link, daemon, address())
            except PoolError as error:
                complaint = str(error)
                lost(None)
            else:
                try:
                    opened(link)
                    reason = await asyncio.shield(link.closed)
                finally:
                    link.close()
                complaint = f"lost condor_{daemon} on {link.peer.host}: {reason or 'it closed the connection'}"
                lost(link)
            if self.loop.time() - began > LAST_RETRY_SECONDS and link.closed.done():
                pause, last_complaint = FIRST_RETRY_SECONDS, ""
            if complaint != last_complaint:
                self.log.write(last_complaint := complaint)
            await asyncio.sleep(pause)
            pause = min(pause * RETRY_GROWTH, LAST_RETRY_SECONDS)

    def join_pool(
        self,
        handlers: dict[type[Message], Callable[[Link, Any], object]] | None = None,
        lost: Callable[[], object] = lambda: None,
    ) -> None:
        """Keep the collector told of `self.advertiser`'s ads."""

        def opened(link: Link) -> None:
            self.advertiser.attach(link)
            self.collector_connected(link)

        def closed(link: Link | None) -> None:
            self.advertiser.attach(None)
            if link:
                lost()

        handlers = {Revoked: lambda _, message: self.network.revoke(set(message.serials)), **(handlers or {})}
        self.spawn(self.keep_linked("collector", lambda: self.network.central("collector"), handlers, opened, closed))

    # For whoever runs the service

    def reload(self, strict: bool = False) -> None:
        """A bad configuration leaves the old one in force; `strict` raises its error as well."""
        try:
            config = configuration.load(self.name.upper())
            permissions = Permissions(config, self.personal)
            manager_address(config)
            self.configure(config)
        except (PoolError, OSError) as error:
            self.log.write(f"ERROR: keeping the previous configuration: {error}")
            if strict:
                raise error if isinstance(error, PoolError) else PoolError(str(error)) from None
            return
        self.config, self.permissions = config, permissions
        self.network.reconfigure(config, self.log.write)
        self._check_expiry()
        for link in self.links:
            link.granted.clear()
        self.log.write("Reloaded the configuration")

    def accept(self, connection: socket.socket) -> None:
        self.spawn(self._converse(connection))

    def _watch_expiry(self) -> None:
        self._check_expiry()
        self.loop.call_later(CHECK_SECONDS, self._watch_expiry)

    def _check_expiry(self) -> None:
        if self.network.credentials:
            earlier, self._expiry = self._expiry, expiry_attributes(self.network.credentials, time.time())
            self.advertiser.share(self._expiry, earlier)
            if warning := self._expiry.get("CertificateWarning"):
                self.log.write(f"WARNING: {warning}")

    # Incoming connections

    async def _converse(self, connection: socket.socket) -> None:
        link = Link(self._decode, self._dispatch)
        origin = "this host"
        try:
            if connection.family == socket.AF_UNIX:
                peer = await self.network.accept(link, connection)
            else:
                link.decode, link.receive = decoder_for(Caller), self._introduce
                with self.crowd.stranger(origin := origin_of(connection), self.permissions.most_connections):
                    peer = await self.network.accept(link, connection)
        except (OSError, PoolError) as error:
            self.log.write(f"Refused a connection from {origin}: {why(error)}")
            if isinstance(error, PoolError) and link.is_open:
                link.refuse(error)
            elif not hasattr(link, "transport"):
                with contextlib.suppress(OSError):
                    connection.close()
            return
        await self._listen(link, peer)

    async def _listen(self, link: Link, peer: Peer) -> None:
        with contextlib.ExitStack() as self.links[link]:
            self._seat(link, peer)
            link.start(peer)
            reason = await link.closed
        del self.links[link]
        if link.reason:
            self.log.write(f"Dropped {link.peer}: {reason}")
        self.disconnected(link)

    def _seat(self, link: Link, peer: Peer) -> None:
        """From now on the connection is this peer's, and counts against its limits."""
        link.peer = peer
        self.links[link].close()
        try:
            if shares := shares_of(peer):
                seat = self.crowd.seating(shares, self.permissions.most_connections)
                link.weigh = self.links[link].enter_context(seat)
        except PoolError as error:
            link.refuse(error)

    def _introduce(self, link: Link, caller: Caller) -> None:
        if caller.user:
            self._seat(link, link.peer.vouching_for(caller.user, caller.uid))
        link.decode, link.receive = self._decode, self._dispatch

    def _vouch(self, link: Link, vouch: Vouch) -> None:
        if self.name in BEHIND_DOORS and link.peer.is_daemon and "submit" in link.peer.roles and not link.granted:
            self._seat(link, link.peer.admitting(vouch))
        else:
            link.refuse(PoolError(f"condor_{self.name} does not let {link.peer} speak for anyone else"))

    def _dispatch(self, link: Link, message: Message) -> None:
        level, handler = self._routes[type(message)]
        if level and level not in link.granted:
            if refusal := self.permissions.refusal(link.peer, level):
                link.refuse(PoolError(refusal))
                return
            link.granted.add(level)
        try:
            reply = handler(link, message)
        except PoolError as error:
            reply = failure(error)
        if reply is None:
            return
        if isinstance(reply, Message):
            link.send(reply)
            if not link.is_behind:
                return
            reply = link.drain()  # a peer that asks without reading must not fill our memory
        link.pause()
        self.spawn(self._reply_later(link, reply))

    async def _reply_later(self, link: Link, work: Coroutine[Any, Any, Message | None]) -> None:
        try:
            if reply := await work:
                link.send(reply)
        except PoolError as error:
            link.send(failure(error))
        except ConnectionError:
            return
        link.resume()

    async def _read_only(self, handler: Handler, link: Link, request: Message) -> Message | None:
        """Anyone may ask, and nothing is changed, so a bug here must not stop the daemon."""
        try:
            async with self.crowd.answering(link, is_listing=isinstance(request, Query | QueryBatches)):
                reply = handler(link, request)
                return await reply if isinstance(reply, Coroutine) else reply
        except (PoolError, ConnectionError):
            raise
        except Exception:
            self.log.write(f"ERROR: a query from {link.peer} met a bug:", *traceback.format_exc().splitlines())
            raise PoolError(f"condor_{self.name} met a bug in answering", f"{self.log.path} has the details.") from None

    def _ping(self, link: Link, _: Ping) -> Pong:
        peer: Peer = link.peer
        refusals = {level.name: self.permissions.refusal(peer, level) for level in Level}
        return Pong(f"{peer.user}@{self.permissions.domain}", peer.method, refusals)

    def _ask_knob(self, _: Link, request: AskKnob) -> KnobValue:
        value = self.config.get(request.name)
        if value is None:
            return KnobValue(None, "")
        return KnobValue(value.encode(errors="replace").decode(), self.config.source(request.name))

    # A daemon that meets a bug stops at once, and starts again from what is on disk.

    def _task_done(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            self._crash(self.loop, {"message": "a task failed", "exception": error})

    def _crash(self, _: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
        error = context.get("exception")
        if error is None or (isinstance(error, OSError) and "transport" in context):
            self.log.write(f"{context['message']}: {error}")  # one connection's trouble
            return
        if isinstance(error, PoolError):
            self.log.write(f"ERROR: {error}")
        elif isinstance(error, OSError) and error.errno in NO_DESCRIPTORS:
            self.log.write(f"ERROR: stopping, to start again with none open: {error}")
        else:
            self.log.write("ERROR: stopping on a bug:", *"".join(traceback.format_exception(error)).splitlines())
        try:
            self.crashing(error)
        finally:
            os._exit(CRASHED)


def daemon_log(config: Config, name: str) -> Log:
    knob = f"{name.upper()}_LOG"
    path = config.text(knob)
    try:
        return open_log(path, config.size(f"MAX_{knob}"), config.integer(f"MAX_NUM_{knob}", 1))
    except OSError as error:
        raise PoolError(
            f"cannot write {path}: {error.strerror}", f"Run `chown -R {os.geteuid()} {os.path.dirname(path)}`."
        ) from None
