"""A move in the Red Hat family's network-scripts, on hosts where NetworkManager does not read them."""

from __future__ import annotations

import re
import shlex

from .plan import Change, Move


def change(files: dict[str, str], move: Move) -> Change | None:
    for path, text in files.items():
        if _variables(text).get("DEVICE", path.rpartition("ifcfg-")[2]) == move.interface:
            start = [["ifup", move.interface]]
            return Change("ifcfg", {path: edit(text, move)}, [["ifdown", move.interface]], start, start)
    return None


def edit(text: str, move: Move) -> str:
    old = str(move.old.ip) if move.old else None
    # Addresses may be numbered, as IPADDR0, IPADDR1 and so on.
    number = next((name[6:] for name, value in _variables(text).items() if name[:6] == "IPADDR" and value == old), "")
    settings = {
        "BOOTPROTO": "none",
        "ONBOOT": "yes",
        f"IPADDR{number}": move.new.ip,
        f"PREFIX{number}": move.new.network.prefixlen,
        "GATEWAY": move.gateway,
        "METRIC": move.gateway and move.metric,
        "DOMAIN": " ".join(move.resolver.domains),
        **{f"DNS{position}": server for position, server in enumerate(move.resolver.servers, 1)},
    }
    written = {name: str(value) for name, value in settings.items() if value}
    replaced = {*written, *(name + number for name in ("NETMASK", "BROADCAST", "NETWORK"))}
    kept = [line for line in text.splitlines() if line.partition("=")[0].strip() not in replaced]
    return "\n".join([*kept, *(f"{name}={shlex.quote(value)}" for name, value in written.items()), ""])


def _variables(text: str) -> dict[str, str]:
    return dict(re.findall(r"""^\s*(\w+)=["']?([^"'\s]*)""", text, re.MULTILINE))
