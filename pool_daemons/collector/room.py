"""Limits on what one host keeps in the collector, and so in the negotiator.

Changes only ever add to a running figure. What is really held is measured once that figure has passed a limit.
"""

from collections import Counter

from msgspec.msgpack import encode

from pool_daemons.classad import Ad, Expr, Stored, from_wire
from pool_daemons.errors import PoolError
from pool_daemons.wire.framing import MAX_FRAME_BYTES
from pool_daemons.wire.matching import AdChange

MAX_ADS, MAX_HOST_BYTES = 20_000, 512 << 20
MAX_AD_BYTES = MAX_FRAME_BYTES // 2  # a negotiator that starts is sent each slot whole
SLACK = 1.125  # so that a host at its limit is not measured at every change
ATTRIBUTE_BYTES, PARSED_GROWTH = 150, 64
FIX = "Look for large values in its STARTD_ATTRS and in what its probes print."

Key = tuple[str, str, str]  # kind, name, host: two schedds may each have a submitter of one name


class Scale:
    """Estimates the memory that attributes take, and raises as soon as it is too much."""

    def __init__(self, host: str) -> None:
        self.host = host
        self.bytes = 0
        self._expressions: set[int] = set()  # slots share them

    def weigh(self, name: str, stored: Stored) -> Stored:
        self.bytes += ATTRIBUTE_BYTES + len(name)
        if type(stored) is str:
            self.bytes += len(stored)
        elif type(stored) is Expr and id(stored) not in self._expressions:
            self._expressions.add(id(stored))
            self.bytes += PARSED_GROWTH * len(stored.text)
        if self.bytes > MAX_HOST_BYTES:
            raise PoolError(f"the ads of {self.host} would take over {MAX_HOST_BYTES >> 20} MiB", FIX)
        return stored


class Room:
    """One host's, over all its connections."""

    def __init__(self, host: str) -> None:
        self.host = host
        self.ads: dict[Key, Ad] = {}
        self._bytes = 0
        self._bytes_of = Counter[Key]()

    def keep(self, key: Key, ad: Ad, change: AdChange) -> None:
        self.ads[key] = ad
        self._bytes_of[key] += len(encode(change))

    def remove(self, key: Key) -> None:
        del self.ads[key], self._bytes_of[key]

    def admit(self, changes: list[AdChange]) -> list[dict[str, Stored]]:
        """Returns the attributes of each, parsed. Raises if they do not fit."""
        self._check_ads(changes)
        scale = Scale(self.host)
        parsed = [
            {name: scale.weigh(name, from_wire(value)) for name, value in change.attributes.items()}
            for change in changes
        ]
        self._bytes += scale.bytes
        if self._bytes > MAX_HOST_BYTES * SLACK:
            for ad in self.ads.values():
                for name, stored in ad.items():
                    scale.weigh(name, stored)
            self._bytes = scale.bytes
        return parsed

    def _check_ads(self, changes: list[AdChange]) -> None:
        growth: dict[Key, int] = {}
        for change in changes:
            if not change.gone:
                key = change.kind, change.name, self.host
                growth[key] = growth.get(key, 0) + len(encode(change))
        if len(self.ads) + sum(key not in self.ads for key in growth) > MAX_ADS:
            raise PoolError(f"{self.host} would have more than {MAX_ADS:,} ads", "Give it fewer slots.")
        for key, size in growth.items():
            if self._bytes_of[key] + size > MAX_AD_BYTES and key in self.ads:
                self._bytes_of[key] = len(encode(self.ads[key].to_wire()))
            if self._bytes_of[key] + size > MAX_AD_BYTES:
                raise PoolError(f"the ad of {key[1][:200]} would be over {MAX_AD_BYTES >> 20} MiB", FIX)
