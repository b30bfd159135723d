"""Rules in ufw, which saves each as it applies it."""

from __future__ import annotations

import re

from .openings import MARK, Opening

RULE = r"^ufw (\w+) from (\S+) to any port (\d+)(?::(\d+))? proto tcp(?: comment '(.*)')?$"


def commands(openings: set[Opening], added: str) -> list[list[str]]:
    """`added` is from `ufw show added`."""
    rules = re.findall(RULE, added, re.MULTILINE)
    ours = {Opening(source, int(port), int(last or 0)) for _, source, port, last, comment in rules if comment == MARK}
    # ufw would replace the administrator's rule for the same traffic with ours, even one that denies it.
    covered = {Opening(source, int(port), int(last or 0)) for _, source, port, last, _ in rules}
    return [
        *(["ufw", *_rule(opening), "comment", MARK] for opening in sorted(openings - covered)),
        *(["ufw", "delete", *_rule(opening)] for opening in sorted(ours - openings)),
    ]


def _rule(opening: Opening) -> list[str]:
    return ["allow", "from", opening.source, "to", "any", "port", opening.ports(":"), "proto", "tcp"]
