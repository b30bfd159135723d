"""The map file and the ban list: which account an outsider borrows, if any.

An identity is a token's subject, or a certificate's, which starts with a slash. Letter case does not count.
"""

import ipaddress
import os
import pwd
import re
from dataclasses import dataclass
from typing import Generic, TypeVar

from pool_daemons.config import Config
from pool_daemons.errors import PoolError, SourceError
from pool_daemons.keys.watched import Watched
from pool_daemons.wire.list_files import read_lines

FIELD = re.compile(r"""\s*(?:#.*|"([^"]+)"(?!\S)|([^\s"]+)(?!\S))""")
IDENTITY = re.compile(r"/.*[=*].*|[^\s,;=<>@]*[@*][^\s,;=<>@]*")
WORD = re.compile(r"\w[\w.@-]*")
ASK = "Ask the pool's administrator."

Value = TypeVar("Value")
Network = ipaddress.IPv4Network | ipaddress.IPv6Network


@dataclass(frozen=True)
class Mapped:
    account: str
    group: str = ""


class Patterns(Generic[Value]):
    """A line that names an identity in full comes before those with a `*`, of which the first that fits counts."""

    def __init__(self) -> None:
        self.exact: dict[str, Value] = {}
        self.wild: list[tuple[list[str], Value]] = []

    def add(self, pattern: str, value: Value) -> None:
        if "*" in pattern:
            self.wild.append((pattern.lower().split("*"), value))
        else:
            self.exact.setdefault(pattern.lower(), value)

    def find(self, identity: str) -> Value | None:
        key = identity.lower()
        return self.exact.get(key) or next((value for parts, value in self.wild if fits(parts, key)), None)


def fits(parts: list[str], identity: str) -> bool:
    """A pattern for tokens never fits a certificate, whose name someone else's authority chose."""
    first, *middle, last = parts
    if first.startswith("/") != identity.startswith("/") or not identity.startswith(first):
        return False
    at = len(first)
    for part in middle:
        if (at := identity.find(part, at)) < 0:
            return False
        at += len(part)
    return identity[at:].endswith(last)


class Mapping:
    """A change to either file counts from the next question. While one has a mistake, nobody is admitted."""

    def __init__(self, config: Config, personal: bool) -> None:
        self.personal = personal
        self.lowest_uid = max(config.integer("POOL_MIN_JOB_UID"), 1)
        self.reserved = ["condor", "nobody", *config.items("POOL_JOB_ACCOUNTS")]
        self.map = Watched(config.text("POOL_GATEWAY_MAP_FILE"), read_map)
        self.bans = Watched(config.text("POOL_GATEWAY_BAN_FILE"), read_bans)

    def admit(self, identity: str, origin: str) -> Mapped:
        """Raises PoolError with the reason for a refusal."""
        self.check_address(origin)
        return self.account_of(identity)

    def account_of(self, identity: str) -> Mapped:
        if self.bans.current()[0].find(identity):
            raise PoolError(f"{identity} is banned from this pool", ASK)
        if (mapped := self.map.current().find(identity)) is None:
            raise PoolError(f"{identity} is mapped to no account", f"Ask for a line in the gateway's {self.map.path}.")
        if objection := self._objection(mapped.account):
            raise PoolError(f"{identity} is mapped to {mapped.account}, {objection}", ASK)
        return mapped

    def check_address(self, origin: str) -> None:
        address = ipaddress.ip_address(origin)
        if any(address in network for network in self.bans.current()[1]):
            raise PoolError(f"the address {origin} is banned from this pool", ASK)

    def _objection(self, account: str) -> str:
        try:
            uid = pwd.getpwnam(account).pw_uid
        except KeyError:
            return "and this host has no such account"
        if self.personal and uid != os.geteuid():
            return "and a personal pool has only its owner's account"
        is_system = uid < self.lowest_uid or uid == os.geteuid() or account in self.reserved
        return "which is a system account" if uid == 0 or (is_system and not self.personal) else ""


def read_map(path: str) -> Patterns[Mapped]:
    patterns = Patterns[Mapped]()
    for number, line in read_lines(path):
        identity, *rest = fields(path, number, line)
        if len(rest) not in (1, 2) or not all(map(WORD.fullmatch, rest)):
            fix = "Write IDENTITY ACCOUNT [GROUP], with quotes round an identity that has spaces."
            raise SourceError(path, number, "this is not a mapping", fix)
        if patterns.exact.get(identity.lower(), mapped := Mapped(*rest)) != mapped:
            raise SourceError(path, number, "an earlier line maps this identity differently", "Keep one of them.")
        patterns.add(checked(path, number, identity), mapped)
    return patterns


def read_bans(path: str) -> tuple[Patterns[bool], list[Network]]:
    patterns, networks = Patterns[bool](), []
    for number, line in read_lines(path):
        entry, *rest = fields(path, number, line)
        if rest:
            raise SourceError(path, number, "a line holds one identity or address", "Quote one that has spaces.")
        try:
            networks.append(ipaddress.ip_network(entry, strict=False))
        except ValueError:
            if re.fullmatch(r"\d+\.[\d./*]+", entry):
                raise SourceError(path, number, "this is not an address", "Write it like 192.0.2.0/24.") from None
            patterns.add(checked(path, number, entry), True)
    return patterns, networks


def checked(path: str, number: int, identity: str) -> str:
    """A ban that could never fit anyone must not pass unnoticed."""
    if not IDENTITY.fullmatch(identity):
        raise SourceError(
            path, number, "this is not an identity", "Write NAME@DOMAIN, or a subject like /O=Site/CN=Name."
        )
    return identity


def fields(path: str, number: int, line: str) -> list[str]:
    if not line.replace("\t", " ").isprintable():
        raise SourceError(path, number, "this line is not plain UTF-8 text", "Save the file as UTF-8.")
    found, at = list[str](), 0
    while at < len(line):
        if not (field := FIELD.match(line, at)):
            raise SourceError(path, number, "a quote is out of place", "Put a pair round the whole identity.")
        found += filter(None, field.groups())
        at = field.end()
    return found
