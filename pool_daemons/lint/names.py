"""Which knobs a target knows, and which of them an unknown name was meant to be."""

import re
from functools import cache

from pool_daemons.config import knobs
from pool_daemons.lint import upstream
from pool_daemons.lint.spelling import meant

HOLES = {
    "<n>": r"\d+",
    "<name>": r"[\w.]+",
    "<subsys>": f"(?:{'|'.join(upstream.SUBSYSTEMS.split())}|{knobs.PLACEHOLDERS['<subsys>']})",
    "<level>": f"(?:{'|'.join(upstream.LEVELS.split())})",
}
HOLE = re.compile("<.*?>")
# Upstream reads any of a startd's knobs under such a prefix.
FOR_SOME_SLOTS = re.compile(r"^slot(_type_)?\d+_(\d+_)?")


class NameSet:
    """Names, some with holes such as <N>."""

    def __init__(self, names: list[str]) -> None:
        self.plain = {name.lower(): name for name in names if "<" not in name}
        self.shapes = [name for name in names if "<" in name]
        patterns = (HOLE.sub(lambda hole: HOLES[hole[0]], shape.lower()) for shape in self.shapes)
        self.pattern = re.compile("|".join(patterns))

    def __contains__(self, key: str) -> bool:
        return key in self.plain or bool(self.pattern.fullmatch(key))

    def candidates(self, name: str) -> list[str]:
        """The plain names, and each shape filled in with what `name` has in its parts."""
        parts = name.upper().split("_")[:8]
        fillings = {
            "<N>": re.findall(r"\d+", name)[:1],
            "<NAME>": parts,
            "<SUBSYS>": [word.upper() for word in upstream.SUBSYSTEMS.split()],
            "<LEVEL>": [word.upper() for word in upstream.LEVELS.split()],
        }
        filled = [
            shape.replace(holes[0], filling)
            for shape in self.shapes
            if len(holes := HOLE.findall(shape)) == 1 and not shape.startswith("<NAME>")  # too like any name
            for filling in fillings[holes[0]]
        ]
        return [*self.plain.values(), *filled]


@cache
def upstream_knobs() -> NameSet:
    return NameSet(upstream.knob_names())


@cache
def our_knobs() -> NameSet:
    """Those with an effect. The shapes of ignored ones are so wide that they would hide misspellings."""
    return NameSet([knob.name for knob in knobs.every() if knob.kind != "ignored"])


def bare(key: str) -> str:
    """A key without the SUBSYSTEM. or LOCALNAME. before it."""
    return key.partition(".")[2] if "." in key and not key.startswith(("group_", "concurrency_")) else key


def is_upstream(key: str) -> bool:
    names, knob = upstream_knobs(), knobs.named(key)
    if key in names or bare(key) in names or FOR_SOME_SLOTS.sub("", key) in names.plain:
        return True
    return knob is not None and knob.kind == "detected"


def is_ours(key: str) -> bool:
    return key in our_knobs() or bare(key) in our_knobs()


@cache
def intended_knob(name: str) -> str:
    """Always a current name, even for a misspelt old one."""
    prefix, name = name[: len(name) - len(bare(name.lower()))], name[len(name) - len(bare(name.lower())) :]
    found = meant(name, our_knobs().candidates(name) + upstream_knobs().candidates(name))
    return prefix + re.sub("^HOST(?=ALLOW_|DENY_)", "", found) if found else ""
