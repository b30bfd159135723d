"""One client's connection, from when it has been admitted."""

from __future__ import annotations

from asyncio import TimerHandle
from contextlib import ExitStack
from typing import TYPE_CHECKING

from pool_daemons.cedar.channel import Channel
from pool_daemons.cedar.upstream import Upstream
from pool_daemons.daemon.budget import Weigh
from pool_daemons.errors import PoolError
from pool_daemons.jobs.limits import MAX_SUBMISSION_CHARACTERS
from pool_daemons.wire.address import Address, runs_here
from pool_daemons.wire.identity import LOOPBACK, ROLES, Peer
from pool_daemons.wire.message import Caller, Vouch

if TYPE_CHECKING:
    from pool_daemons.cedar.main import Door

REVIEW_SECONDS = 1


class Visit:
    def __init__(self, door: Door, channel: Channel) -> None:
        self.door = door
        self.channel = channel
        self.addressee = "collector"  # unless the client names another daemon
        self.caller = Vouch("", channel.origin, "", ("READ",))
        self.token = ""  # its header and payload, if the caller came with one
        self.held = ExitStack()  # its shares of the door's budgets
        self._connections: dict[str, Upstream] = {}
        self._review: TimerHandle | None = None

    @property
    def peer(self) -> Peer:
        """The caller as the daemons will see them."""
        here = self.door.address
        return Peer(here.host, (LOOPBACK, here.ip), ROLES).admitting(self.caller)

    @property
    def name(self) -> str:
        """Empty if the caller has proved nothing."""
        return self.caller.identity or self.caller.user

    def weigher(self) -> Weigh:
        """For what a queue call leaves behind for later ones."""
        return self.held.enter_context(self.door.transactions.share({self.name: MAX_SUBMISSION_CHARACTERS}))

    def note(self, news: str) -> None:
        self.door.log.write(f"{self.peer}: {news}")

    def check_token(self) -> None:
        """A ban or a revocation also stops a caller who was admitted before it."""
        if self.token:
            mapped = self.door.mapping.admit(self.door.issuer.check(self.token).identity, self.channel.origin)
            if (mapped.account, mapped.group) != (self.caller.user, self.caller.group):
                raise PoolError(f"the mapping of {self.caller.identity} has changed", "Run the command again.")

    def watch_token(self) -> None:
        """A listing or a transfer may go on for as long as its caller likes."""
        try:
            self.check_token()
        except PoolError as error:
            self.note(f"cut off: {error.cause}")
            self.channel.hang_up()
        else:
            self._review = self.door.loop.call_later(REVIEW_SECONDS, self.watch_token)

    async def schedd(self) -> Upstream:
        self.check_token()
        return await self._connect("schedd", self.door.address, self.caller)

    async def central(self, daemon: str) -> Upstream:
        """To another host the caller is one of this host's users, and takes nothing of its daemons' share."""
        caller = self.caller if runs_here(self.door.config, daemon) else Caller(self.peer.user)
        return await self._connect(daemon, self.door.network.central(daemon), caller)

    async def _connect(self, daemon: str, address: Address, caller: Vouch | Caller) -> Upstream:
        if daemon not in self._connections:
            connection = Upstream(daemon)
            await self.door.network.connect(connection.link, daemon, address, caller)
            self._connections[daemon] = connection
        return self._connections[daemon]

    def close(self) -> None:
        self.held.close()
        self.channel.packets.drop_waiting()
        if self._review:
            self._review.cancel()
        for connection in self._connections.values():
            connection.link.close()
