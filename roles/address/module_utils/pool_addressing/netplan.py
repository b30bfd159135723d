"""A move for netplan over systemd-networkd.

New settings go in a file that sorts last, which cloud-init will not overwrite. Netplan joins lists across files, so
the old address and gateway must also be taken out where they stand.
"""

from __future__ import annotations

import copy
from typing import Any

from .networkd import reload_commands
from .plan import AddressError, Change, Move

HEADER = "# Written by the pool's installer.\n"


def change(files: dict[str, str], device: str, move: Move) -> Change:
    import yaml  # Present wherever netplan is, but not on every host.

    # BaseLoader keeps text as text; other loaders read an unquoted MAC address as a number in base 60.
    documents = {path: yaml.load(text, Loader=yaml.BaseLoader) or {} for path, text in files.items()}
    own_path = f"/etc/netplan/zz-pool-{device}.yaml"
    written = {
        path: (HEADER if path == own_path else "") + yaml.safe_dump(document, sort_keys=False)
        for path, document in edit(documents, own_path, device, move).items()
    }
    # Unlike `netplan apply`, this restarts no service.
    commands = [["netplan", "generate"], *reload_commands(move.interface)]
    return Change("netplan", written, [], commands, commands, new_file_mode=0o600)


def edit(documents: dict[str, Any], own_path: str, device: str, move: Move) -> dict[str, Any]:
    """The documents that change."""
    edited = copy.deepcopy(documents)
    definitions = [
        (kind, devices[device])
        for document in edited.values()
        for kind, devices in (document.get("network") or {}).items()
        if isinstance(devices, dict) and device in devices
    ]
    if not definitions:
        raise AddressError(f"netplan's {device} is not defined under /etc/netplan. Set the address where it is.")
    for _, settings in definitions:
        if any(wildcard in settings.get("match", {}).get("name", "") for wildcard in "*?["):
            raise AddressError(f"netplan's {device} may match several interfaces. Give {move.interface} its own entry.")
        _forget_old(settings, move)
    network = edited.setdefault(own_path, {"network": {"version": 2}})["network"]
    _add_new(network.setdefault(definitions[0][0], {}).setdefault(device, {}), move)
    return {path: document for path, document in edited.items() if document != documents.get(path)}


def _forget_old(settings: dict[str, Any], move: Move) -> None:
    if "addresses" in settings:
        # An entry is an address, or a mapping from one to its options.
        settings["addresses"] = [
            entry
            for entry in settings["addresses"]
            if str(move.old) not in (entry if isinstance(entry, dict) else [entry])
        ]
    if move.gateway:
        settings.pop("gateway4", None)
        if "routes" in settings:
            settings["routes"] = [route for route in settings["routes"] if not _is_default_route(route)]


def _is_default_route(route: dict[str, str]) -> bool:
    return route.get("to") in ("default", "0.0.0.0/0") and "." in route.get("via", "") and "table" not in route


def _add_new(settings: dict[str, Any], move: Move) -> None:
    settings["dhcp4"] = False
    settings.setdefault("addresses", []).append(str(move.new))
    if move.gateway:
        metric = {"metric": move.metric} if move.metric else {}
        settings.setdefault("routes", []).append({"to": "0.0.0.0/0", "via": str(move.gateway), **metric})
    if move.resolver.servers:
        settings["nameservers"] = {"addresses": list(move.resolver.servers), "search": list(move.resolver.domains)}
