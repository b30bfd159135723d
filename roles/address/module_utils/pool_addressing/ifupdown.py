"""A move in /etc/network/interfaces."""

from __future__ import annotations

from .plan import Change, Move

STANZA_STARTS = ("iface", "mapping", "auto", "source", "source-directory", "rename", "no-auto-down", "no-scripts")


def change(files: dict[str, str], move: Move) -> Change | None:
    for path, text in files.items():
        edited = edit(text, move)
        if edited is not None:
            start = [["ifup", "--force", move.interface]]
            return Change("ifupdown", {path: edited}, [["ifdown", "--force", move.interface]], start, start)
    return None


def edit(text: str, move: Move) -> str | None:
    """Rewrites the stanza that gives the old address, and nothing else. None if there is no such stanza."""
    stanzas: list[list[str]] = [[]]
    for line in text.splitlines():
        if _keyword(line) in STANZA_STARTS or _keyword(line).startswith("allow-"):
            stanzas.append([])
        stanzas[-1].append(line)
    for stanza in stanzas:
        if _gives_old_address(stanza, move):
            options = _options(move)
            replaced = {"netmask", "broadcast", "network", *options}
            stanza[:] = [
                " ".join(["iface", move.interface, "inet", "static", *stanza[0].split()[4:]]),
                *(f"    {name} {value}" for name, value in options.items()),
                *(line for line in stanza[1:] if _keyword(line) not in replaced),
            ]
            return "".join(f"{line}\n" for stanza in stanzas for line in stanza)
    return None


def _keyword(line: str) -> str:
    return next(iter(line.split()), "")


def _gives_old_address(stanza: list[str], move: Move) -> bool:
    lines = [line.split() for line in stanza]
    if not lines or lines[0][:3] != ["iface", move.interface, "inet"]:
        return False
    if move.old is None or lines[0][3:4] == ["dhcp"]:
        return True
    return any(words[:2] in (["address", str(move.old)], ["address", str(move.old.ip)]) for words in lines)


def _options(move: Move) -> dict[str, str]:
    options = {
        "address": move.new,
        "gateway": move.gateway,
        "metric": move.gateway and move.metric,
        "dns-nameservers": " ".join(move.resolver.servers),
        "dns-search": " ".join(move.resolver.domains),
    }
    return {name: str(value) for name, value in options.items() if value}
