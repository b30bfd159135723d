"""Rules in plain nftables.

A packet must pass every input chain, so a table of our own could not open anything. A rule goes at the top of each
chain that can refuse it. A drop-in for nftables.service puts them back, and the administrator's files are not touched:
an `include` there that no longer fitted would stop the whole firewall from loading.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from .openings import MARK, FirewallError, Opening

DROP_IN = f"/etc/systemd/system/nftables.service.d/{MARK}.conf"


class Chain(NamedTuple):
    family: str
    table: str
    name: str


class Ruleset:
    """From `nft --json list ruleset`."""

    def __init__(self, listing: dict[str, Any]) -> None:
        self.chains: dict[Chain, dict[str, Any]] = {}
        self.rules: dict[Chain, list[dict[str, Any]]] = {}
        for entry in listing["nftables"]:
            if chain := entry.get("chain"):
                self.chains[Chain(chain["family"], chain["table"], chain["name"])] = chain
            elif rule := entry.get("rule"):
                self.rules.setdefault(Chain(rule["family"], rule["table"], rule["chain"]), []).append(rule)

    def guards(self, ufw_running: bool) -> list[Chain]:
        """The input chains that can refuse an IPv4 packet, less those that another firewall manages."""
        return [
            chain
            for chain, details in self.chains.items()
            if details.get("hook") == "input"
            and chain.family in ("ip", "inet")
            and chain.table != "firewalld"
            and not (ufw_running and chain == ("ip", "filter", "INPUT"))
            and (details.get("policy") == "drop" or self._refuses(chain))
        ]

    def ours(self, chain: Chain) -> list[dict[str, Any]]:
        return [rule for rule in self.rules.get(chain, []) if rule.get("comment") == MARK]

    def _refuses(self, chain: Chain) -> bool:
        # The kernel allows no loop of jumps, so this ends.
        return any(
            key in ("drop", "reject")
            or (key in ("jump", "goto") and self._refuses(chain._replace(name=value["target"])))
            for key, value in _members([rule["expr"] for rule in self.rules.get(chain, [])])
        )


def live_script(openings: set[Opening], ruleset: Ruleset, guards: list[Chain]) -> str:
    """One transaction, so that the port is never closed in between."""
    lines = []
    for chain in ruleset.chains:
        present = ruleset.ours(chain)
        wanted = _by_rule(openings) if chain in guards else []
        if sorted(sorted(_opened_by(rule)) for rule in present) != wanted:
            lines += [f"delete rule {_named(chain)} handle {rule['handle']}" for rule in present]
            lines += [_insert(chain, alike) for alike in wanted]
    return "; ".join(lines)


def drop_in(openings: set[Opening], guards: list[Chain], nft: str) -> str:
    """Empty if none is needed."""
    if not openings or not guards:
        return ""
    # With "-", a chain that has gone does not fail the service.
    steps = [
        f"{step}=-{nft} '{_insert(chain, alike)}'"
        for step in ("ExecStartPost", "ExecReload")
        for chain in guards
        for alike in _by_rule(openings)
    ]
    return "\n".join(["# Written by the pool's installer.", "[Service]", *steps, ""])


def _by_rule(openings: set[Opening]) -> list[list[Opening]]:
    """Hosts share a rule for each port. A network has its own, since nft would merge it with whatever it overlaps."""
    rules: dict[tuple[str, str], list[Opening]] = {}
    for opening in sorted(openings):
        rules.setdefault((opening.ports(), opening.source if "/" in opening.source else ""), []).append(opening)
    return sorted(rules.values())


def _insert(chain: Chain, alike: list[Opening]) -> str:
    sources, ports = ", ".join(opening.source for opening in alike), alike[0].ports()
    return f'insert rule {_named(chain)} ip saddr {{ {sources} }} tcp dport {{ {ports} }} accept comment "{MARK}"'


def _named(chain: Chain) -> str:
    if not all(re.fullmatch(r"[A-Za-z_.][\w./-]*", word) for word in chain):
        raise FirewallError(f"nft's syntax cannot name {chain}. Open the port yourself and set pool_firewall: false.")
    return " ".join(chain)


def _opened_by(rule: dict[str, Any]) -> set[Opening]:
    operands = [step["match"]["right"] for step in rule["expr"] if "match" in step]
    if len(operands) != 2:
        return set()
    # nft lists a set of one as its element.
    sources, ports = (operand.get("set", [operand]) if isinstance(operand, dict) else [operand] for operand in operands)
    return {Opening(_source(source), *_ports(port)) for source in sources for port in ports}


def _source(element: Any) -> str:
    prefix = element.get("prefix") if isinstance(element, dict) else None
    return f"{prefix['addr']}/{prefix['len']}" if prefix else str(element)


def _ports(element: Any) -> list[int]:
    return list(element.get("range", [0])) if isinstance(element, dict) else [element]


def _members(tree: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(tree, dict):
        yield from tree.items()
        tree = list(tree.values())
    if isinstance(tree, list):
        for branch in tree:
            yield from _members(branch)
