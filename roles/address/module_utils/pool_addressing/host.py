"""Reading the host: its addresses, and which network manager owns an interface."""

from __future__ import annotations

import glob
import json
import os
import re
import shutil
import socket
import subprocess
import time
from pathlib import Path
from typing import Any

from . import ifcfg, ifupdown, netplan, network_manager, networkd
from .plan import AddressError, Change, Held, Move, Resolver, held_addresses, parse_resolver

RESOLV_CONF = Path("/etc/resolv.conf")
DISCARD_PORT = 9


def run(*command: str) -> str:
    done = subprocess.run(command, capture_output=True, text=True, env={**os.environ, "LC_ALL": "C"})
    if done.returncode != 0:
        raise AddressError(f"`{' '.join(command)}` failed: {done.stderr.strip()}")
    return done.stdout


def text_of(path: str) -> str:
    return Path(path).read_text(encoding="utf-8") if os.path.exists(path) else ""


def addresses() -> list[Held]:
    return held_addresses(_ip("address"))


def default_routes() -> list[dict[str, Any]]:
    return _ip("route", "show", "default")


def resolver() -> Resolver:
    # Under systemd-resolved, /etc/resolv.conf names only its stub.
    files = _read(["/run/systemd/resolve/resolv.conf"]) or _read([str(RESOLV_CONF)])
    return parse_resolver("".join(files.values()))


def refuse_if_taken(move: Move) -> None:
    """Has the kernel ask the link who owns the new address, which works even if that host drops pings."""
    if not move.old or move.new.ip == move.old.ip or move.new.ip not in move.old.network:
        return
    address = str(move.new.ip)
    run("ip", "neighbour", "flush", "to", address, "dev", move.interface)
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        probe.sendto(b"", (address, DISCARD_PORT))
    time.sleep(1.5)
    for neighbour in _ip("neighbour", "show", "to", address, "dev", move.interface, "nud", "reachable"):
        raise AddressError(f"pool_address {address} is in use by {neighbour['lladdr']}. Choose a free address.")


def change_for(move: Move) -> Change:
    if not Path("/sys/class/net", move.interface).exists():
        raise AddressError(f"This host has no interface {move.interface!r}. Correct pool_address_interface.")
    change = _by_network_manager(move) or _by_networkd(move) or _by_ifupdown(move) or _by_ifcfg(move)
    if change is None:
        raise AddressError(
            f"None of NetworkManager, systemd-networkd, netplan, ifupdown and ifcfg files configures {move.interface}. "
            f"Give it {move.new} yourself, or set pool_address_fixed: false."
        )
    return change


def _by_network_manager(move: Move) -> Change | None:
    if not _is_active("NetworkManager"):
        return None
    state = run("nmcli", "--get-values", "GENERAL.STATE", "device", "show", move.interface)
    active = run("nmcli", "--get-values", "DEVICE,UUID", "connection", "show", "--active")
    profile = re.search(rf"^{re.escape(move.interface)}:(\S+)$", active, re.MULTILINE)
    if not profile or "externally" in state:
        return None
    fields = ",".join(network_manager.PROPERTIES)
    shown = run("nmcli", "--terse", "--escape", "no", "--fields", fields, "connection", "show", "uuid", profile[1])
    return network_manager.change(profile[1], dict(line.split(":", 1) for line in shown.splitlines()), move)


def _by_networkd(move: Move) -> Change | None:
    if not _is_active("systemd-networkd"):
        return None
    status = run("networkctl", "status", "--full", "--lines=0", move.interface)
    found = re.search(r"Network File: (/\S+)", status)
    if not found:
        return None
    generated = re.fullmatch(r"/run/systemd/network/10-netplan-(.+)\.network", found[1])
    if generated:
        return netplan.change(_read(["/etc/netplan/*.yaml"]), generated[1], move)
    # Among drop-ins of one name, /etc wins over /run and /usr/lib.
    patterns = [f"{top}/systemd/network/{Path(found[1]).name}.d/*.conf" for top in ("/usr/lib", "/run", "/etc")]
    drop_ins = {Path(path).name: text for path, text in _read(patterns).items()}
    texts = [text_of(found[1]), *(drop_ins[name] for name in sorted(drop_ins))]
    return networkd.change("\n".join(texts), move)


def _by_ifupdown(move: Move) -> Change | None:
    change = ifupdown.change(_interfaces_files("/etc/network/interfaces"), move) if shutil.which("ifup") else None
    if change and move.resolver.servers and not RESOLV_CONF.is_symlink():
        # Without resolvconf nothing reads dns-nameservers, and dhcpcd empties this file when it gives up its lease.
        change.files.update(_read([str(RESOLV_CONF)]))
    return change


def _interfaces_files(pattern: str) -> dict[str, str]:
    files = _read([pattern])
    for path, text in list(files.items()):
        for directory, target in re.findall(r"^\s*source(-directory)?\s+(\S+)", text, re.MULTILINE):
            files.update(_interfaces_files(str(Path(path).parent / target / ("*" if directory else ""))))
    return files


def _by_ifcfg(move: Move) -> Change | None:
    files = _read(["/etc/sysconfig/network-scripts/ifcfg-*"]) if shutil.which("ifup") else {}
    leftovers = ("~", ".bak", ".old", ".orig", ".rpmnew", ".rpmorig", ".rpmsave")
    return ifcfg.change({path: text for path, text in files.items() if not path.endswith(leftovers)}, move)


def _ip(*arguments: str) -> list[dict[str, Any]]:
    return list(json.loads(run("ip", "-json", "-4", *arguments) or "[]"))


def _is_active(unit: str) -> bool:
    return subprocess.run(["systemctl", "is-active", "--quiet", unit]).returncode == 0


def _read(patterns: list[str]) -> dict[str, str]:
    paths = [path for pattern in patterns for path in sorted(glob.glob(pattern)) if os.path.isfile(path)]
    return {path: text_of(path) for path in paths}
