"""Whether a host knows itself and the others by the right addresses and keys, and reaches them."""

from collections.abc import Collection, Iterator

from pool_daemons.doctor.facts import Facts, Names, Peer
from pool_daemons.doctor.rules import Problem, listed


def own_name(facts: Facts) -> Iterator[Problem]:
    address = facts.configuration.text("NETWORK_INTERFACE")
    if not facts.names or (address.startswith("127.") and len(facts.peers) < 2):
        return  # a pool on loopback means it so
    looped = {name: found for name, all_found in facts.names.own.items() for found in all_found if found[:4] == "127."}
    if looped:
        cause = (
            f"its own name {listed(sorted(looped))} resolves to {min(looped.values())}, which no other host can reach"
        )
        yield Problem("H06", cause, "Run site.yml, or give the name the host's pool address in /etc/hosts.")


def knows_the_others(facts: Facts, peers: list[Peer]) -> Iterator[Problem]:
    culprits: dict[str, list[str]] = {}
    for peer in peers:
        for cause, culprit in _disagreements(facts.names, peer) if facts.names else []:
            culprits.setdefault(cause, []).append(culprit)
    for cause, names in culprits.items():
        yield Problem("H07", f"{cause} {listed(names)}", "Run site.yml on all hosts.")


def _disagreements(names: Names, peer: Peer) -> Iterator[tuple[str, str]]:
    for name in peer.names:
        address = names.hosts_file.get(name)
        is_own_on_loopback = address and address.startswith("127.") and name in names.own  # which is H06
        if not address:
            yield "/etc/hosts has no entry for", name
            break
        if address != peer.address and not is_own_on_loopback:
            yield "/etc/hosts has the wrong address for", f"{name} ({address}, not {peer.address})"
            break
    known = {key for name in peer.names[:1] for key in names.known_hosts.get(name, [])}
    if peer.ssh_keys and not known.intersection(peer.ssh_keys):
        yield f"/etc/ssh/ssh_known_hosts has {'the wrong' if known else 'no'} key for", peer.name


def reaches_the_others(facts: Facts, down: Collection[str]) -> Iterator[Problem]:
    """`down` are the peers whose master is known not to run, which is a finding already."""
    closed = [name for name in facts.closed_ports if name not in down]
    if closed:
        first = facts.closed_ports[closed[0]]
        yield Problem("H09", first.cause + (f", and so with {listed(closed[1:])}" if closed[1:] else ""), first.fix)
