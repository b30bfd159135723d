"""The pool's ads. Each belongs to the connection that sent it, and leaves when that closes."""

import re
from collections.abc import Hashable, Iterator

from pool_daemons.classad import Ad
from pool_daemons.collector.room import Key, Room
from pool_daemons.errors import PoolError
from pool_daemons.wire.address import Address
from pool_daemons.wire.identity import Peer
from pool_daemons.wire.matching import AdChange

SLOT = "Machine"
ROLE_TO_ADVERTISE = {
    SLOT: "execute",
    "Scheduler": "submit",
    "Submitter": "submit",
    "Collector": "manager",
    "Negotiator": "manager",
    "Storage": "checkpoint",
    "DaemonMaster": "",
}
NOT_IN_NAMES = re.compile(r"[\s='\0]")


class Directory:
    def __init__(self) -> None:
        self.ads: dict[Key, Ad] = {}
        self.senders: dict[Key, Hashable] = {}
        self.sent_by: dict[Hashable, set[Key]] = {}
        self.rooms: dict[str, Room] = {}

    def apply(self, sender: Hashable, peer: Peer, changes: list[AdChange], now: float) -> list[AdChange]:
        """Returns the changes to slots. Raises, with nothing changed, if the peer oversteps."""
        for change in changes:
            check(change, peer)
        room = self.rooms.get(peer.host) or self.rooms.setdefault(peer.host, Room(peer.host))
        parsed = room.admit(changes)
        own = self.sent_by.setdefault(sender, set())
        slot_changes = []
        for change, attributes in zip(changes, parsed, strict=True):
            key = (change.kind, change.name, peer.host)
            if key not in own and "MyAddress" not in change.attributes:
                continue  # a late word from a connection that a newer one has replaced
            if key in self.ads and (change.gone or key not in own):
                slot_changes += self._remove(key)
            if change.gone:
                continue
            if key not in own:
                self.ads[key], self.senders[key] = Ad(), sender
                own.add(key)
            ad = self.ads[key]
            for name in change.dropped:
                ad.pop(name, None)
            ad.update(attributes)
            ad["LastHeardFrom"] = int(now)
            room.keep(key, ad, change)
            if change.kind == SLOT:
                slot_changes.append(change)
        return slot_changes

    def forget(self, sender: Hashable) -> list[AdChange]:
        changes = [change for key in sorted(self.sent_by.get(sender, ())) for change in self._remove(key)]
        self.sent_by.pop(sender, None)
        return changes

    def slots(self) -> Iterator[Ad]:
        return (ad for key, ad in self.ads.items() if key[0] == SLOT)

    def snapshot(self) -> list[AdChange]:
        return [AdChange(kind, name, ad.to_wire()) for (kind, name, _), ad in self.ads.items() if kind == SLOT]

    def find(self, kinds: list[str], names: list[str]) -> list[Ad]:
        wanted_kinds, wanted_names = ({word.lower() for word in words} for words in (kinds, names))
        keys = [key for key in self.ads if not kinds or key[0].lower() in wanted_kinds]
        if names:
            keys = [key for key in keys if not wanted_names.isdisjoint(aliases(key))]
        return [self.ads[key] for key in sorted(keys, key=lambda key: (key[2], key[0], len(key[1]), key[1]))]

    def _remove(self, key: Key) -> list[AdChange]:
        del self.ads[key]
        self.rooms[key[2]].remove(key)
        self.sent_by[self.senders.pop(key)].discard(key)
        return [AdChange(SLOT, key[1], gone=True)] if key[0] == SLOT else []


def aliases(key: Key) -> list[str]:
    _, name, host = key
    user, at, domain = name.lower().rpartition("@")
    return [name.lower(), user + at + domain.partition(".")[0], host, host.partition(".")[0]]


def check(change: AdChange, peer: Peer) -> None:
    role = ROLE_TO_ADVERTISE.get(change.kind)
    if role is None or (role and role not in peer.roles):
        raise PoolError(
            f"{peer.host} has no role that advertises a {change.kind}", "Check its groups in the inventory."
        )
    stated = {name.lower(): value for name, value in change.attributes.items()}
    if len(stated) < len(change.attributes):
        raise PoolError(f"{peer.host} advertised an attribute of {change.name} twice")
    if NOT_IN_NAMES.search("".join(stated)):  # as text, which HTCondor's clients get, it could pass for another
        raise PoolError(f"{peer.host} advertised an attribute of {change.name} whose name is not a name")
    fixed = {"machine": peer.host, "name": change.name, "mytype": change.kind}
    address = stated.get("myaddress")
    honest = (
        all(stated.get(name, value if address is None else None) == value for name, value in fixed.items())
        and {*fixed, "myaddress"}.isdisjoint(name.lower() for name in change.dropped)
        and (address is None or (isinstance(address, str) and Address.parse(address).host == peer.host))
        and (change.kind == "Submitter" or change.name.rpartition("@")[2].lower() == peer.host)
    )
    if not honest:
        raise PoolError(
            f"the host certified as {peer.host} advertised {change.name} on {stated.get('machine', 'another host')}",
            "Its FULL_HOSTNAME must be the name in its certificate: run site.yml.",
        )
