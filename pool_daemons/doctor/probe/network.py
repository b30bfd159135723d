"""What this host calls itself and the others, and whether it reaches their port."""

import json
import os
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from pool_daemons.doctor.facts import Configuration, Names, Peer, Trouble
from pool_daemons.doctor.probe.reading import lines_of, text_of
from pool_daemons.wire.address import DEFAULT_PORT, Address
from pool_daemons.wire.knock import knock

# The roles whose hosts a host of each role calls.
CALLED = {"manager": ["submit", "execute"], "submit": ["execute"], "execute": ["submit", "checkpoint"]}


def recorded_peers(configuration: Configuration) -> list[Peer]:
    """The installer keeps its record beside its configuration file."""
    places = [os.path.join(os.path.dirname(os.path.realpath(path)), "members.json") for path in configuration.files]
    members = json.loads(next(filter(None, map(text_of, places)), "[]"))
    return [Peer(*(member[key] for key in ("name", "address", "roles", "names", "ssh_keys"))) for member in members]


def names(configuration: Configuration) -> Names:
    found = Names()
    for name in {socket.gethostname(), configuration.text("FULL_HOSTNAME")} - {""}:
        with suppress(OSError, UnicodeError):
            found.own[name] = socket.gethostbyname_ex(name)[2]
    for line in lines_of("/etc/hosts"):
        address, *aliases = line.partition("#")[0].lower().split()
        for name in aliases if ":" not in address else []:
            found.hosts_file.setdefault(name, address)
    for line in lines_of("/etc/ssh/ssh_known_hosts"):
        patterns, *key = line.split()[:3]
        for name in patterns.lower().split(","):
            found.known_hosts.setdefault(name, []).append(" ".join(key))
    return found


def closed_ports(configuration: Configuration, roles: list[str], peers: list[Peer]) -> dict[str, Trouble]:
    """Peers are tried by address, so that a wrong name is one finding and not two."""
    collectors = configuration.text("COLLECTOR_HOST").replace(",", " ").split()
    if not collectors:
        return {}
    manager = Address.parse(collectors[0], int(configuration.text("COLLECTOR_PORT") or DEFAULT_PORT))
    called = {"manager", *(other for role in roles for other in CALLED.get(role, []))}
    own_name = configuration.text("FULL_HOSTNAME").lower()
    others = [peer for peer in peers if own_name not in peer.names]
    targets = {peer.name: peer.address for peer in others if called.intersection(peer.roles)}
    if not peers and "manager" not in roles:
        targets[manager.ip] = manager.ip
    with ThreadPoolExecutor(max_workers=256) as threads:
        errors = threads.map(lambda name: knock(name, manager.port, targets[name]), targets)
    return {name: Trouble(error.cause, error.fix) for name, error in zip(targets, errors, strict=True) if error}
