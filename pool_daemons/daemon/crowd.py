"""Counting connections and their bytes, so that no one peer can take all of a daemon's descriptors or memory."""

import contextlib
import ipaddress
from collections.abc import AsyncIterator, Callable, Iterator, Mapping

from pool_daemons.daemon.budget import Budget, Weigh
from pool_daemons.daemon.turns import Turns
from pool_daemons.errors import PoolError
from pool_daemons.wire.identity import ANONYMOUS, Peer
from pool_daemons.wire.link import Link
from pool_daemons.wire.permissions import is_superuser

MOST_BYTES = 256 << 20
DECODED_GROWTH = 32  # at worst, from a message's bytes to Python's objects
WORKER_SHARES = 2  # what all the users of a worker get, so that one of them cannot take it all

Shares = Mapping[str, int]  # whom a connection counts for, and how many times the usual limits each has
HangUp = Callable[[], object]


def shares_of(peer: Peer) -> Shares:
    if peer.is_local and is_superuser(peer):
        return {}
    if peer.is_daemon:
        return {f"the host {peer.host}": 1}
    is_here = peer.is_local and peer.user != ANONYMOUS
    own = {peer.guest or (peer.user if is_here else f"{peer.user} on {peer.host}"): 1}
    if peer.roles.isdisjoint(("submit", "manager")):  # it could make up any number of users
        return own | {f"{peer.host} with its users": WORKER_SHARES}
    return own


def place_of(address: str) -> str:
    """One IPv6 host usually has a whole /64 to choose from."""
    return str(ipaddress.ip_network((address, 64), strict=False)) if ":" in address else address


def scaled(shares: Shares, limit: int) -> dict[str, int]:
    return {who: times * limit for who, times in shares.items()}


def too_many(who: str, limit: int) -> PoolError:
    return PoolError(f"{who} has {limit:,} connections open, which is the limit", "Wait for some to end.")


def too_much(who: str, limit: int) -> PoolError:
    return PoolError(f"the unfinished requests of {who} would take over {limit >> 20} MiB", "Send fewer at a time.")


class Crowd:
    def __init__(self) -> None:
        self.connections, self.memory = Budget(too_many), Budget(too_much)
        self.turns = Turns()

    @contextlib.contextmanager
    def seating(self, shares: Shares, limit: int) -> Iterator[Weigh]:
        """A known caller's connection. Gives what weighs the bytes that have arrived and wait."""
        with self.connections.holding(scaled(shares, limit), 1), self.memory.share(scaled(shares, MOST_BYTES)) as weigh:
            yield weigh

    @contextlib.asynccontextmanager
    async def answering(self, link: Link, is_listing: bool) -> AsyncIterator[None]:
        """The query that has just arrived, which is kept for as long as its caller takes to read the answer."""
        shares, size = shares_of(link.peer), min(link.last_bytes * DECODED_GROWTH, MOST_BYTES // 2)
        async with contextlib.AsyncExitStack() as held:
            held.enter_context(self.memory.holding(scaled(shares, MOST_BYTES), size))
            for who, times in shares.items() if is_listing else ():
                await held.enter_async_context(self.turns.turn(link, who, times))
            yield

    def stranger(self, address: str, limit: int) -> contextlib.AbstractContextManager[None]:
        """A connection that has yet to prove who made it."""
        return self.connections.holding({place_of(address): limit}, 1)


class Strangers:
    """A door's connections that have proved nothing. There is room for only so many, and nobody can take it all."""

    def __init__(self, most_from_one_address: int, most: int) -> None:
        self.most_from_one_address, self.most = most_from_one_address, most
        self.by_address: dict[str, dict[HangUp, None]] = {}

    def add(self, address: str, hang_up: HangUp) -> None:
        """When there is no room, the oldest connection of the address that has the most makes way."""
        self.by_address.setdefault(place_of(address), {})[hang_up] = None
        place, busiest = max(self.by_address.items(), key=lambda entry: len(entry[1]))
        if len(busiest) > self.most_from_one_address or sum(map(len, self.by_address.values())) > self.most:
            oldest = next(iter(busiest))
            self._leave(place, oldest)
            oldest()

    def remove(self, address: str, hang_up: HangUp) -> None:
        self._leave(place_of(address), hang_up)

    def _leave(self, place: str, hang_up: HangUp) -> None:
        connections = self.by_address.get(place, {})
        connections.pop(hang_up, None)
        if not connections:
            self.by_address.pop(place, None)
