"""Deciding whether an address must change, and to what."""

from __future__ import annotations

from ipaddress import IPv4Address, IPv4Interface
from typing import Any, NamedTuple


class AddressError(Exception):
    """A refusal whose message names the cause and the next step."""


class Wanted(NamedTuple):
    address: IPv4Address
    interface: str = ""
    prefix: int = 0
    gateway: IPv4Address | None = None


class Held(NamedTuple):
    """An address that the host has now."""

    interface: str
    address: IPv4Interface
    leased: bool


class Resolver(NamedTuple):
    servers: tuple[str, ...] = ()
    domains: tuple[str, ...] = ()


class Move(NamedTuple):
    """What to write for one interface. With no gateway or resolver, its settings for those stay as they are."""

    interface: str
    old: IPv4Interface | None
    new: IPv4Interface
    gateway: IPv4Address | None = None
    metric: int | None = None
    resolver: Resolver = Resolver()


class Change(NamedTuple):
    """A move in one manager's terms. Making it: stop, write the files, start. Undoing it: stop, restore, revert."""

    manager: str
    files: dict[str, str]
    stop: list[list[str]]
    start: list[list[str]]
    revert: list[list[str]]
    new_file_mode: int = 0o644


def parse_address(variable: str, text: str) -> IPv4Address:
    try:
        address = IPv4Address(text.strip())
    except ValueError:
        raise AddressError(f"{variable} is {text!r}. Give one IPv4 address, with no name or /prefix.") from None
    if address.is_unspecified or address.is_multicast or address.is_reserved:
        raise AddressError(f"{variable} is {address}, which no host can have. Correct it.")
    return address


def held_addresses(links: list[dict[str, Any]]) -> list[Held]:
    """From `ip -json -4 address`."""
    return [
        Held(link["ifname"], IPv4Interface((entry["local"], entry["prefixlen"])), entry.get("dynamic", False))
        for link in links
        for entry in link.get("addr_info", [])
    ]


def parse_resolver(resolv_conf: str) -> Resolver:
    lines = [words for words in map(str.split, resolv_conf.splitlines()) if len(words) > 1]
    servers = [words[1] for words in lines if words[0] == "nameserver"]
    domains = [domain for words in lines if words[0] in ("search", "domain") for domain in words[1:] if domain != "."]
    # A local stub is no server to hand on, and IPv6 servers do not come with an IPv4 lease.
    upstream = tuple(server for server in servers if ":" not in server and not server.startswith("127."))
    return Resolver(upstream, tuple(dict.fromkeys(domains)))


def is_fixed(wanted: Wanted, held: list[Held]) -> bool:
    return any(
        own.address.ip == wanted.address and not own.leased and wanted.prefix in (0, own.address.network.prefixlen)
        for own in held
    )


def plan_move(wanted: Wanted, held: list[Held], default_routes: list[dict[str, Any]], resolver: Resolver) -> Move:
    """`default_routes` is from `ip -json -4 route show default`."""
    interface = wanted.interface or _interface_on_network(wanted.address, held)
    on_interface = [own for own in held if own.interface == interface]
    old = min(
        on_interface,
        key=lambda own: (own.address.ip != wanted.address, wanted.address not in own.address.network),
        default=None,
    )
    new = _with_prefix(wanted, old)
    route = next((route for route in default_routes if route.get("dev") == interface and "gateway" in route), {})
    gateway = wanted.gateway or (IPv4Address(route["gateway"]) if route else None)
    # A gateway outside the old network was reached some other way, which still holds.
    was_on_link = old is not None and gateway is not None and gateway in old.address.network
    if gateway and gateway not in new.network and (wanted.gateway or was_on_link or (old and old.leased)):
        raise AddressError(f"The gateway {gateway} is outside {new.network}. Set pool_address_gateway to one inside.")
    if gateway == new.ip:
        raise AddressError(f"pool_address {new.ip} is the gateway's address. Choose a free one.")
    if old and old.leased:
        # What the lease gave must now be written down.
        return Move(interface, old.address, new, gateway, route.get("metric"), resolver)
    return Move(interface, old.address if old else None, new, wanted.gateway, route.get("metric"))


def _interface_on_network(address: IPv4Address, held: list[Held]) -> str:
    interfaces = {own.interface for own in held if own.address.ip == address} or {
        own.interface for own in held if address in own.address.network
    }
    if len(interfaces) == 1:
        return interfaces.pop()
    present = ", ".join(f"{own.interface} has {own.address}" for own in held if not own.address.is_loopback)
    raise AddressError(
        f"pool_address {address} is on the network of {'several interfaces' if interfaces else 'no interface'} "
        f"({present}). Correct it, or set pool_address_interface and pool_address_prefix."
    )


def _with_prefix(wanted: Wanted, old: Held | None) -> IPv4Interface:
    if not 0 <= wanted.prefix <= 32:
        raise AddressError(f"pool_address_prefix is {wanted.prefix}. Give a length from 1 to 32, such as 24.")
    if wanted.prefix:
        new = IPv4Interface((wanted.address, wanted.prefix))
    elif old and wanted.address in old.address.network:
        new = IPv4Interface((wanted.address, old.address.network.prefixlen))
    else:
        raise AddressError(f"pool_address {wanted.address} is on a new network. Set pool_address_prefix, such as 24.")
    if new.network.prefixlen < 31 and new.ip in (new.network.network_address, new.network.broadcast_address):
        raise AddressError(f"pool_address {new.ip} is the first or last address of {new.network}. Choose another.")
    return new
