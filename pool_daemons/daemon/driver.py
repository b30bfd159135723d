"""The shell round a Core: it supplies the time, and carries messages to and from procd and the helpers."""

import asyncio
import time
from collections.abc import Callable
from typing import Any

from pool_daemons.daemon.child import Daemon
from pool_daemons.daemon.core import PROCD, Core, Handlers, HangUp, Helper
from pool_daemons.daemon.lines import Line, Lines
from pool_daemons.daemon.memory import keep_buffers
from pool_daemons.errors import PoolError
from pool_daemons.wire.link import Link, decoder_for, uptime
from pool_daemons.wire.message import Failure, Message
from pool_daemons.wire.processes import StartHelper, Supervise, Supervising

HELPER_RETRY_SECONDS = 0.5
MOST_UNREAD_BYTES = 256 * 1024 * 1024  # by one helper
RELAYING_BYTES = 1 << 20  # a helper's message must still fit a link that all users share once we have added to it


class Driver(Daemon):
    core: Core

    def drive(self, core: Core, from_helper: Handlers, helper_lost: Callable[[Helper, str], object]) -> None:
        keep_buffers()
        self.core = core
        self._from_helper = from_helper
        self._decode_helper = decoder_for(Failure, *from_helper)
        self._helper_lost = helper_lost
        self._helpers: dict[Helper, Link | list[Message]] = {}  # a list while it is being connected
        self._lines = Lines(self)
        self._settling = False
        self._alarm: asyncio.TimerHandle | None = None
        self._alarm_at = 0.0
        self.touch()

    def settle(self) -> None:
        """Act on what the core has decided. Runs once after each burst of events."""
        raise NotImplementedError

    def touch(self) -> None:
        """Call before giving the core an event."""
        if not self._settling:
            self._settling = True
            self.core.now, self.core.uptime = time.time(), uptime()
            self.loop.call_soon(self._settle)

    def feed(self, handler: Callable[..., object]) -> Callable[..., Any]:
        def fed(*arguments: Any) -> None:
            self.touch()
            handler(*arguments)

        return fed

    async def supervise(self, daemon: Any, handlers: Handlers) -> Supervising:
        """Connect to procd, and wait until nothing is left of this daemon's previous jobs."""
        ready: asyncio.Future[Supervising] = self.loop.create_future()

        def receive(_: Link, message: Message) -> None:
            if isinstance(message, Supervising):
                ready.set_result(message)
            else:
                self.touch()
                handlers[type(message)](message)

        async def watch() -> None:
            await self._procd.closed
            raise PoolError("condor_procd has gone")

        self._procd = Link(decoder_for(Supervising, *handlers), receive)
        await self.network.connect(self._procd, "procd", self.address)
        self._procd.send(Supervise(daemon))
        self.spawn(watch())
        return await ready

    def deliver(self, messages: list[tuple[Any, Message]]) -> None:
        for to, message in messages:
            if to is PROCD:
                self._procd.send(message)
            elif type(to) is Line:
                self._lines.tell(to, message)
            elif type(to) is Helper:
                self._tell_helper(to, message)
            elif type(message) is HangUp:
                to.close()
            else:
                to.send(message)

    def _settle(self) -> None:
        self.settle()
        self._settling = False
        if self.core.notes:
            self.loop.call_soon(self.log.write, *self.core.notes)  # after the messages have left
            self.core.notes = []
        wake = self.core.next_wake()
        if wake is not None and (self._alarm is None or wake < self._alarm_at):
            if self._alarm:
                self._alarm.cancel()
            self._alarm, self._alarm_at = self.loop.call_later(max(0, wake - uptime()), self._ring), wake

    def _ring(self) -> None:
        self._alarm = None
        self.touch()
        self.core.wake()

    def _tell_helper(self, helper: Helper, message: Message) -> None:
        link = self._helpers.get(helper)
        if link is None and not helper.lost and type(message) is not HangUp:
            self._helpers[helper] = [message]
            self.spawn(self._run_helper(helper))
        elif isinstance(link, list):
            link.append(message)
        elif link and (type(message) is HangUp or link.transport.get_write_buffer_size() > MOST_UNREAD_BYTES):
            link.abort("")
        elif link:
            link.send(message)

    async def _run_helper(self, helper: Helper) -> None:
        def receive(link: Link, message: Message) -> None:
            if isinstance(message, Failure):
                link.abort(f"{message.cause} {message.fix}".strip())
            elif not helper.lost:
                self.touch()
                self._from_helper[type(message)](helper, message)

        link, last_complaint = Link(self._decode_helper, receive), ""
        link.most_bytes -= RELAYING_BYTES
        while not hasattr(link, "peer"):
            try:
                await self.network.connect(link, "procd", self.address)
            except PoolError as error:  # for want of descriptors; were procd gone, this daemon would be stopping
                if str(error) != last_complaint:
                    self.log.write(f"ERROR: the {helper.kind} of {helper.account} must wait: {error}")
                last_complaint = str(error)
                await asyncio.sleep(HELPER_RETRY_SECONDS)
        waiting, self._helpers[helper] = self._helpers[helper], link
        assert isinstance(waiting, list)
        link.send(StartHelper(helper.kind, helper.account))
        self.deliver([(helper, message) for message in waiting])
        reason = await link.closed
        del self._helpers[helper]
        if not helper.lost:
            helper.lost = True
            self.touch()
            self._helper_lost(helper, reason or "it ended")
