"""Find the settings that change nothing, so that daemons can say so."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING

from pool_daemons.config import knobs
from pool_daemons.config.macros import template
from pool_daemons.errors import PoolError, did_you_mean

if TYPE_CHECKING:
    from pool_daemons.config.config import Config
    from pool_daemons.config.settings import Setting

MAX_SUGGESTIONS = 50  # each one searches the whole table
UNKNOWN = "no daemon or command reads it, and no other value refers to it."


def without_effect(config: Config) -> list[str]:
    used = referenced(config)
    sentences: list[str] = []
    for key, setting in config.assigned.items():
        if setting.line and (reason := why_idle(setting, key in used or key.partition(".")[2] in used)):
            if reason == UNKNOWN and len(sentences) < MAX_SUGGESTIONS:
                reason += f" {suggestion(setting.name)}"
            sentences.append(f"{setting.source}: {setting.name} has no effect: {reason}".strip())
    return sentences


def why_idle(setting: Setting, used: bool) -> str:
    key = setting.name.lower()
    knob = knobs.matching(key) or knobs.matching(key.partition(".")[2])
    if key in knobs.ALWAYS_DETECTED:
        return "it is always detected. NETWORK_HOSTNAME, NETWORK_INTERFACE and NUM_CPUS are the knobs to set."
    if used:
        return ""
    if knob is None:
        return UNKNOWN
    return knob.summary[0].lower() + knob.summary[1:] if knob.kind == "ignored" and not setting.via else ""


def suggestion(name: str) -> str:
    """Always a current name, even for a misspelt old one."""
    known = [knob.name for knob in knobs.every() if "<" not in knob.name]
    close = did_you_mean(name, known)
    return close.replace("HOSTALLOW_", "ALLOW_").replace("HOSTDENY_", "DENY_")


def referenced(config: Config) -> set[str]:
    """Keys that another value or a condition reads, or that a list such as STARTD_ATTRS names."""
    used = set(config.consulted)
    for key, setting in config.assigned.items():
        with suppress(PoolError):  # a broken value is reported by whoever reads it
            used |= template(setting.text).names - {key}
            if key.endswith(("_attrs", "_exprs")):
                used |= {name.lower().removeprefix("+") for name in config.items(key)}
    slot_forms = {key for key in config.assigned if key.startswith("slot") and without_slot(key) in used}
    return used | slot_forms


def without_slot(key: str) -> str:
    """`room` from `slot2_room` or `slot_type_1_room`."""
    return key.removeprefix("slot").removeprefix("_type_").lstrip("0123456789").removeprefix("_")
