"""Connections from a core to checkpoint servers."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pool_daemons.config import Config
from pool_daemons.daemon.core import Handlers, HangUp
from pool_daemons.errors import PoolError
from pool_daemons.wire.address import Address
from pool_daemons.wire.link import Link, decoder_for
from pool_daemons.wire.message import Failure, Message

if TYPE_CHECKING:
    from pool_daemons.daemon.driver import Driver


@dataclass(eq=False, slots=True)
class Line:
    """An addressee. The shell connects for its first message, and calls `on_lost` unless the core hung up."""

    server: str
    handlers: Handlers
    on_lost: Callable[[Line, str], object]
    lost: bool = False


def checkpoint_server(config: Config) -> str:
    return config.text("CKPT_SERVER_HOST").lower() if config.boolean("USE_CKPT_SERVER") else ""


class Lines:
    def __init__(self, driver: Driver) -> None:
        self.driver = driver
        self.links: dict[Line, Link | list[Message]] = {}  # a list while it is being connected

    def tell(self, line: Line, message: Message) -> None:
        link = self.links.get(line)
        if type(message) is HangUp:
            line.lost = True
            if isinstance(link, Link):
                link.abort("")
        elif isinstance(link, Link):
            link.send(message)
        elif link is not None:
            link.append(message)
        elif not line.lost:
            self.links[line] = [message]
            self.driver.spawn(self._keep(line))

    async def _keep(self, line: Line) -> None:
        try:
            reason = await self._converse(line)
        except PoolError as error:
            reason = str(error)
        del self.links[line]
        if not line.lost:
            line.lost = True
            self.driver.feed(line.on_lost)(line, reason or "it closed the connection")

    async def _converse(self, line: Line) -> str:
        def receive(link: Link, message: Message) -> None:
            if isinstance(message, Failure):
                link.abort(f"{message.cause} {message.fix}".strip())
            elif not line.lost:
                self.driver.feed(line.handlers[type(message)])(line, message)

        own = self.driver.address
        address = Address.parse(line.server, own.port)
        is_here = address.port == own.port and address.ip in (own.host, own.host.partition(".")[0], own.ip)
        link = Link(decoder_for(Failure, *line.handlers), receive)
        await self.driver.network.connect(link, "ckpt_server", own if is_here else address)
        waiting, self.links[line] = self.links[line], link
        assert isinstance(waiting, list)
        for message in [HangUp()] if line.lost else waiting:
            self.tell(line, message)
        return await link.closed
