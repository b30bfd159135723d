"""What must be let in, whichever firewall does it."""

from __future__ import annotations

from ipaddress import IPv4Address, IPv4Network
from typing import NamedTuple

MARK = "pool-daemons"


class FirewallError(Exception):
    """A refusal whose message names the cause and the next step."""


class Opening(NamedTuple):
    source: str  # an address, or a network with its prefix length
    port: int
    last: int = 0  # the end of a range of ports

    def ports(self, dash: str = "-") -> str:
        return f"{self.port}{dash}{self.last}" if self.last else str(self.port)


def wanted(sources: list[str], ports: list[int]) -> set[Opening]:
    for port in ports:
        if not 1 <= port <= 65535:
            raise FirewallError(f"{port} is not a TCP port. Set pool_port to a number from 1 to 65535.")
    return {Opening(_address(source), port) for source in sources for port in ports}


def to_networks(networks: list[str], port: int, last: int = 0) -> set[Opening]:
    # Each firewall lists "anywhere" in its own way, but all list its two halves as they were given.
    parsed = [IPv4Network(text.strip()) for text in networks]
    parts = [part for network in parsed for part in network.subnets(0 if network.prefixlen else 1)]
    return {Opening(str(part.network_address if part.prefixlen == 32 else part), port, last) for part in parts}


def _address(text: str) -> str:
    try:
        address = IPv4Address(text.strip())
    except ValueError:
        address = None
    # Some firewalls read 0.0.0.0 as "anywhere".
    if address is None or address.is_unspecified:
        raise FirewallError(f"{text!r} is not a host's IPv4 address. Correct that host's pool_address.")
    return str(address)
