"""Who is at the other end of a connection, as the kernel or a certificate proves it."""

import os
import pwd
import socket
import struct
from dataclasses import dataclass, replace
from typing import Any

from pool_daemons.wire.message import Vouch

ROLES = frozenset({"manager", "submit", "execute", "gateway", "checkpoint"})
LOOPBACK = "127.0.0.1"
ANONYMOUS = "unauthenticated"


@dataclass(frozen=True, slots=True)
class Peer:
    host: str
    addresses: tuple[str, ...]
    roles: frozenset[str]  # of its host
    user: str = "condor"
    uid: int = -1
    is_daemon: bool = True
    serial: str = ""  # of its host's certificate; empty on this host
    door: Vouch | None = None  # what the door that they came through says of them

    @property
    def is_local(self) -> bool:
        return not self.serial

    def vouching_for(self, user: str, uid: int) -> "Peer":
        return replace(self, user=user, uid=uid, is_daemon=False)

    @property
    def guest(self) -> str:
        """Who they are, if they have no login and only borrow the account."""
        return self.door.identity if self.door else ""

    @property
    def method(self) -> str:
        return self.door.method if self.door else "FS" if self.is_local else "SSL"

    def admitting(self, vouch: Vouch) -> "Peer":
        """A guest counts as a user of the door's host, and anyone else as coming from where they are."""
        try:
            user, uid = (vouch.user, pwd.getpwnam(vouch.user).pw_uid) if vouch.user else (ANONYMOUS, -1)
        except (KeyError, ValueError):
            user, uid = vouch.user, -1  # a central manager need not have the account
        peer = replace(self.vouching_for(user, uid), door=vouch)
        if vouch.identity or not self.is_local or vouch.origin in self.addresses:
            return peer
        return peer.at(vouch.origin, vouch.host)

    def at(self, address: str, host: str = "") -> "Peer":
        return replace(self, host=host or address, addresses=(address,))

    def __str__(self) -> str:
        if self.door and self.guest:
            return f"{self.guest} (as {self.user}) from {self.door.origin}"
        return f"a daemon on {self.host}" if self.is_daemon and not self.is_local else f"{self.user} on {self.host}"


def user_name(uid: int) -> str:
    try:
        return pwd.getpwuid(uid).pw_name
    except KeyError:
        return f"uid{uid}"


def local_peer(connection: socket.socket, host: str, address: str) -> Peer:
    _, uid, _ = struct.unpack("iII", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
    return Peer(host, (LOOPBACK, address), ROLES, user_name(uid), uid, is_daemon=uid == os.geteuid())


def origin_of(connection: socket.socket) -> str:
    return str(connection.getpeername()[0]).removeprefix("::ffff:")


def certified_peer(certificate: dict[str, Any], address: str) -> Peer:
    """From a certificate that `ssl` has verified."""
    names = [value for kind, value in certificate.get("subjectAltName", ()) if kind == "DNS"]
    subject = [field for part in certificate["subject"] for field in part]
    roles = ROLES & {value for name, value in subject if name == "organizationalUnitName"}
    host = names[0].lower() if names else address
    return Peer(host, (address.removeprefix("::ffff:"),), roles, serial=plain_serial(certificate["serialNumber"]))


def plain_serial(digits: str) -> str:
    return digits.upper().lstrip("0") or "0"
