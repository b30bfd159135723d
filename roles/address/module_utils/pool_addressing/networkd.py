"""A move for systemd-networkd.

The interface's present file may also match others, so it stays. A copy for this interface alone takes precedence.
"""

from __future__ import annotations

from .plan import Change, Move

HEADER = "# Written by the pool's installer. It takes the place of any other file that matches this interface."
DHCP_WITH_IPV6 = ("yes", "true", "on", "1", "both", "ipv6", "v6")


def reload_commands(interface: str) -> list[list[str]]:
    return [["networkctl", "reload"], ["networkctl", "reconfigure", interface]]


def change(present: str, move: Move) -> Change:
    commands = reload_commands(move.interface)
    path = f"/etc/systemd/network/00-pool-{move.interface}.network"
    return Change("systemd-networkd", {path: render(present, move)}, [], commands, commands)


def render(present: str, move: Move) -> str:
    sections = [
        (name, [(key, new) for key, value in settings if (new := _edited(name, key, value, move)) is not None])
        for name, settings in _sections(present)
        if name != "Match" and not (move.gateway and name == "Route" and _is_default_route(dict(settings)))
    ]
    added = [("DNS", server) for server in move.resolver.servers]
    added += [("Domains", domain) for domain in move.resolver.domains]
    if not any(("Address", str(move.new)) in settings for _, settings in sections):
        added.insert(0, ("Address", str(move.new)))
    sections = [("Match", [("Name", move.interface)]), *sections, ("Network", added)]
    if move.gateway:
        sections.append(("Route", [("Gateway", str(move.gateway)), ("Metric", str(move.metric or 0))]))
    blocks = [[f"[{name}]", *(f"{key}={value}" for key, value in settings)] for name, settings in sections if settings]
    return "\n\n".join([HEADER, *map("\n".join, blocks)]) + "\n"


def _sections(text: str) -> list[tuple[str, list[tuple[str, str]]]]:
    # Not configparser: sections and keys repeat, and each repetition counts.
    sections: list[tuple[str, list[tuple[str, str]]]] = []
    lines = [line for line in map(str.strip, text.splitlines()) if not line.startswith(("#", ";"))]
    for line in "\n".join(lines).replace("\\\n", " ").splitlines():
        if line.startswith("["):
            sections.append((line.strip("[]"), []))
        elif "=" in line and sections:
            key, _, value = line.partition("=")
            sections[-1][1].append((key.strip(), value.strip()))
    return sections


def _edited(section: str, key: str, value: str, move: Move) -> str | None:
    if key == "Address" and move.old and value in (str(move.old), str(move.old.ip)):
        return str(move.new)
    if (section, key) == ("Network", "DHCP"):
        return "ipv6" if value.lower() in DHCP_WITH_IPV6 else "no"
    if (section, key) == ("Network", "Gateway") and move.gateway and ":" not in value:
        return None
    return value


def _is_default_route(route: dict[str, str]) -> bool:
    by_ipv4_gateway = "." in route.get("Gateway", "") or route.get("Gateway") == "_dhcp4"
    return by_ipv4_gateway and route.get("Destination", "0.0.0.0/0") == "0.0.0.0/0" and "Table" not in route
