"""What must be let in, whichever firewall does it."""

from __future__ import annotations

from ipaddress import IPv4Address
from typing import NamedTuple

MARK = "pool-daemons"


class FirewallError(Exception):
    """A refusal whose message names the cause and the next step."""


class Opening(NamedTuple):
    source: str
    port: int


def wanted(sources: list[str], ports: list[int]) -> set[Opening]:
    for port in ports:
        if not 1 <= port <= 65535:
            raise FirewallError(f"{port} is not a TCP port. Set pool_port to a number from 1 to 65535.")
    return {Opening(_address(source), port) for source in sources for port in ports}


def _address(text: str) -> str:
    try:
        address = IPv4Address(text.strip())
    except ValueError:
        address = None
    # Some firewalls read 0.0.0.0 as "anywhere".
    if address is None or address.is_unspecified:
        raise FirewallError(f"{text!r} is not a host's IPv4 address. Correct that host's pool_address.")
    return str(address)
