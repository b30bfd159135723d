"""A move in a NetworkManager profile, whichever kind of file holds it."""

from __future__ import annotations

from .plan import Change, Move

PROPERTIES = (
    "connection.interface-name",
    "ipv4.method",
    "ipv4.addresses",
    "ipv4.gateway",
    "ipv4.dns",
    "ipv4.dns-search",
)


def change(profile: str, present: dict[str, str], move: Move) -> Change:
    others = [address for address in present["ipv4.addresses"].replace(",", " ").split() if address != str(move.old)]
    wanted = {
        # A fixed address must not follow the profile to another interface.
        "connection.interface-name": move.interface,
        "ipv4.method": "manual",
        "ipv4.addresses": ",".join([str(move.new), *others]),
        "ipv4.gateway": str(move.gateway or ""),
        "ipv4.dns": ",".join(move.resolver.servers),
        "ipv4.dns-search": ",".join(move.resolver.domains),
    }

    def commands(settings: dict[str, str]) -> list[list[str]]:
        pairs = [word for name in PROPERTIES for word in (name, settings[name] or present[name])]
        return [
            ["nmcli", "connection", "modify", "uuid", profile, *pairs],
            ["nmcli", "--wait", "30", "connection", "up", "uuid", profile, "ifname", move.interface],
        ]

    return Change("NetworkManager", {}, [], commands(wanted), commands(present))
