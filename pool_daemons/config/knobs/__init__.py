"""The table of knobs: one module for each area, each with a list KNOBS.

Defaults, the reference page and the report of settings without effect all read it.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from re import Pattern

AREAS = (
    "general",
    "security",
    "submit",
    "schedd",
    "startd",
    "policy",
    "negotiator",
    "master",
    "dagman",
    "universes",
    "checkpoint",
    "grid",
    "gateway",
    "cedar",
)
# "macro" is for use in other values only; "detected" comes from config/detected.py; "ignored" has no effect.
KINDS = ("text", "path", "list", "integer", "number", "size", "boolean", "expression", "macro", "detected", "ignored")
PLACEHOLDERS = {
    "<n>": r"\d+",
    "<name>": r"[\w.]+",
    "<subsys>": "(master|procd|collector|negotiator|schedd|shadow|startd|starter|dagman|tool|submit"
    "|gateway|cedar|ckpt_server|gridmanager)",
}
ALWAYS_DETECTED = frozenset(
    (
        "full_hostname",
        "hostname",
        "ip_address",
        "ipv4_address",
        "ipv6_address",
        "detected_cpus",
        "subsystem",
        "username",
    )
)


class Knob:
    """`name` may hold <N>, <NAME> or <SUBSYS>; such a pattern has no default. An empty default means unset."""

    __slots__ = ("default", "kind", "name", "summary")

    def __init__(self, name: str, default: str, kind: str, summary: str) -> None:
        self.name = name
        self.default = default
        self.kind = kind
        self.summary = summary


def ignored(reason: str, names: str = "", **defaults: str) -> list[Knob]:
    """Knobs that are accepted but change nothing here. They keep their defaults, as other values may refer to them."""
    return [
        Knob(name, default, "ignored", reason)
        for name, default in (dict.fromkeys(names.split(), "") | defaults).items()
    ]


def area(name: str) -> list[Knob]:
    found: list[Knob] = __import__(f"{__name__}.{name}", fromlist=["KNOBS"]).KNOBS
    return found


def every() -> Iterator[Knob]:
    for name in AREAS:
        yield from area(name)


_indexes: dict[str, dict[str, Knob]] = {}


def named(key: str) -> Knob | None:
    """The knob with exactly this lower-case name. Areas are imported only as far as the search goes."""
    for name in AREAS:
        if name not in _indexes:
            _indexes[name] = {knob.name.lower(): knob for knob in area(name)}
        if key in _indexes[name]:
            return _indexes[name][key]
    return None


_patterns: list[tuple[Pattern[str], Knob]] = []


def matching(key: str) -> Knob | None:
    """The knob with this lower-case name, or else the longest pattern that fits it."""
    import re

    if knob := named(key):
        return knob
    if not _patterns:
        for knob in sorted((knob for knob in every() if "<" in knob.name), key=lambda knob: -len(knob.name)):
            _patterns.append((re.compile(re.sub("<.*?>", lambda hole: PLACEHOLDERS[hole[0]], knob.name.lower())), knob))
    return next((knob for pattern, knob in _patterns if pattern.fullmatch(key)), None)
