"""What a proved identity may do. Its host's roles decide; ALLOW_* and DENY_* can only take away."""

import ipaddress
import os
from enum import Enum
from fnmatch import fnmatchcase

from pool_daemons.config import Config
from pool_daemons.wire.identity import LOOPBACK, Peer


class Level(Enum):
    READ = "list jobs and machines"
    WRITE = "submit or change jobs"
    ADMINISTRATOR = "administer this host"
    DAEMON = "join the pool"
    SCHEDULER = "claim slots"
    NEGOTIATOR = "act as the negotiator"


# The lists that apply to a level, in order: the first that is set is the one that counts.
LISTS = {
    Level.READ: ("READ",),
    Level.WRITE: ("WRITE",),
    Level.ADMINISTRATOR: ("ADMINISTRATOR",),
    Level.DAEMON: ("DAEMON", "WRITE"),
    Level.SCHEDULER: ("DAEMON", "WRITE"),
    Level.NEGOTIATOR: ("NEGOTIATOR",),
}
# Whoever is on one of these lists also passes the level's own.
IMPLIED_BY = {Level.READ: ("WRITE", "ADMINISTRATOR", "DAEMON", "NEGOTIATOR"), Level.WRITE: ("ADMINISTRATOR", "DAEMON")}
ADVERTISING = {"DaemonMaster": "ADVERTISE_MASTER", "Scheduler": "ADVERTISE_SCHEDD", "Machine": "ADVERTISE_STARTD"}
DAEMON_ROLES = {Level.DAEMON: None, Level.SCHEDULER: "submit", Level.NEGOTIATOR: "manager"}


class Permissions:
    def __init__(self, config: Config, personal: bool) -> None:
        self.personal = personal
        self.domain = config.text("UID_DOMAIN")
        self.most_connections = config.integer("POOL_MAX_CONNECTIONS_PER_PEER")
        names = {name for lists in LISTS.values() for name in lists} | set(ADVERTISING.values())
        self.allow = {name: config.items(f"ALLOW_{name}") for name in names}
        self.deny = {name: config.items(f"DENY_{name}") for name in names}

    def refusal(self, peer: Peer, level: Level, kind: str = "") -> str:
        """Why the peer may not, or "" if it may. `kind` is that of an ad that it brings."""
        why = _by_door(peer, level) or self._by_role(peer, level)
        if not why and not (level in DAEMON_ROLES and peer.is_local):
            lists = (ADVERTISING[kind], *LISTS[level]) if kind in ADVERTISING else LISTS[level]
            why = self._by_lists(peer, lists, IMPLIED_BY.get(level, ()))
        return f"{peer} may not {level.value}: {why}" if why else ""

    def _by_role(self, peer: Peer, level: Level) -> str:
        if level is Level.READ:
            return ""
        if self.personal:
            own = peer.is_local and peer.uid in (0, os.geteuid())
            return "" if own else "this is another user's personal pool"
        if level in DAEMON_ROLES:
            if not peer.is_daemon:
                return "only the pool's daemons do that"
            return _lacks(peer, DAEMON_ROLES[level])
        if level is Level.WRITE:
            return "" if "manager" in peer.roles and is_superuser(peer) else _lacks(peer, "submit")
        if not is_superuser(peer) and not self._named_administrator(peer):
            return "run the command as root or condor, or add the user by name to ALLOW_ADMINISTRATOR"
        return _lacks(peer, "manager")

    def _named_administrator(self, peer: Peer) -> bool:
        entries = [entry for entry in self.allow["ADMINISTRATOR"] if entry.startswith(f"{peer.user}@")]
        return self._listed(peer, entries)

    def _by_lists(self, peer: Peer, lists: tuple[str, ...], implying: tuple[str, ...]) -> str:
        guises = [peer, peer.at(peer.door.origin)] if peer.door else [peer]
        for name in lists:
            if any(self._listed(guise, self.deny[name]) for guise in guises):
                return f"DENY_{name} names it"
        name = next((name for name in lists if self.allow[name]), "")
        if name and not any(self._listed(peer, self.allow[other]) for other in (name, *implying)):
            return f"add {peer.user}@{self.domain} or {peer.host} to ALLOW_{name}"
        return ""

    def _listed(self, peer: Peer, entries: list[str]) -> bool:
        return any(matches(entry, f"{peer.user}@{self.domain}", peer) for entry in entries)


def is_superuser(peer: Peer) -> bool:
    return not peer.door and (peer.is_daemon or peer.uid == 0 or peer.user == "condor")


def _by_door(peer: Peer, level: Level) -> str:
    if not peer.door or (level.name in peer.door.levels and (peer.door.user or level is Level.READ)):
        return ""
    if level not in (Level.READ, Level.WRITE):
        return "only the pool's own commands do that, on one of its hosts"
    return f"their token lacks the scope {level.name}" if peer.door.user else "they have not proved who they are"


def _lacks(peer: Peer, role: str | None) -> str:
    return f"{peer.host} does not have the {role} role" if role and role not in peer.roles else ""


def matches(entry: str, identity: str, peer: Peer) -> bool:
    """An entry is `user@domain/host`, or either half. A host is a name or address with wildcards, or a network."""
    user, slash, host = entry.partition("/")
    if "@" not in user and not (slash and user == "*"):
        user, host = "*", entry
    if not fnmatchcase(identity.lower(), user.lower()):
        return False
    if "/" in host:
        return _in_network(host, peer.addresses)
    is_here = peer.is_local and LOOPBACK in peer.addresses
    names = [peer.host, peer.host.partition(".")[0], *peer.addresses, *(["localhost"] if is_here else [])]
    return any(fnmatchcase(name, host.lower() or "*") for name in names)


def _in_network(text: str, addresses: tuple[str, ...]) -> bool:
    try:
        network = ipaddress.ip_network(text, strict=False)
        return any(ipaddress.ip_address(address) in network for address in addresses)
    except ValueError:
        return False
