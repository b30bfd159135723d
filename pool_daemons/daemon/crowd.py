"""Counting connections, so that no one peer can take all of a daemon's descriptors."""

import contextlib
import ipaddress
from collections import Counter
from collections.abc import Iterator

from pool_daemons.errors import PoolError


class Crowd:
    def __init__(self) -> None:
        self.counts = Counter[str]()

    @contextlib.contextmanager
    def holding(self, who: str, limit: int) -> Iterator[None]:
        if self.counts[who] >= limit:
            raise PoolError(f"{who} has {limit:,} connections open, which is the limit", "Wait for some to end.")
        self.counts[who] += 1
        try:
            yield
        finally:
            self.counts[who] -= 1
            if not self.counts[who]:
                del self.counts[who]

    def stranger(self, address: str, limit: int) -> contextlib.AbstractContextManager[None]:
        """A connection that has yet to prove who made it. One IPv6 host usually has a whole /64 to choose from."""
        place = str(ipaddress.ip_network((address, 64), strict=False)) if ":" in address else address
        return self.holding(place, limit)
