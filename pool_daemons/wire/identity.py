"""Who is at the other end of a connection, as the kernel or a certificate proves it."""

import os
import pwd
import socket
import struct
from dataclasses import dataclass, replace
from typing import Any

ROLES = frozenset({"manager", "submit", "execute", "gateway", "checkpoint"})
LOOPBACK = "127.0.0.1"


@dataclass(frozen=True, slots=True)
class Peer:
    host: str
    addresses: tuple[str, ...]
    roles: frozenset[str]  # of its host
    user: str = "condor"
    uid: int = -1
    is_daemon: bool = True
    serial: str = ""  # of its host's certificate; empty on this host

    @property
    def is_local(self) -> bool:
        return not self.serial

    def vouching_for(self, user: str, uid: int) -> "Peer":
        return replace(self, user=user, uid=uid, is_daemon=False)

    def __str__(self) -> str:
        return f"a daemon on {self.host}" if self.is_daemon and not self.is_local else f"{self.user} on {self.host}"


def user_name(uid: int) -> str:
    try:
        return pwd.getpwuid(uid).pw_name
    except KeyError:
        return f"uid{uid}"


def local_peer(connection: socket.socket, host: str, address: str) -> Peer:
    _, uid, _ = struct.unpack("iII", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
    return Peer(host, (LOOPBACK, address), ROLES, user_name(uid), uid, is_daemon=uid == os.geteuid())


def certified_peer(certificate: dict[str, Any], address: str) -> Peer:
    """From a certificate that `ssl` has verified."""
    names = [value for kind, value in certificate.get("subjectAltName", ()) if kind == "DNS"]
    subject = [field for part in certificate["subject"] for field in part]
    roles = ROLES & {value for name, value in subject if name == "organizationalUnitName"}
    host = names[0].lower() if names else address
    return Peer(host, (address.removeprefix("::ffff:"),), roles, serial=plain_serial(certificate["serialNumber"]))


def plain_serial(digits: str) -> str:
    return digits.upper().lstrip("0") or "0"
