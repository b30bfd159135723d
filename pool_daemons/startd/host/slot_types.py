"""The language of SLOT_TYPE_<N>: a share of everything, shares of named resources, or both."""

import re
from dataclasses import dataclass, field
from fractions import Fraction

from pool_daemons.classad import Stored, parse
from pool_daemons.config import Config
from pool_daemons.errors import PoolError, did_you_mean

MAX_SLOTS = 10_000
NUMBER = r"(?:\d{1,18}(?:\.\d{0,18})?|\.\d{1,18})"
ITEM = re.compile(
    rf"""[\s,]* (?:(?P<name>[a-z_]\w*) \s*=\s*)?
    (?: auto | (?P<number>{NUMBER})
        (?: [ \t]*(?P<percent>%) | \s*/\s*(?P<divisor>{NUMBER}) | [ \t]*(?P<unit>[kmgt])(?:i?b)? )? )
    (?: [ \t]*:(?P<constraint>.+) | (?=[\s,]|$) ) [\s,]*""",
    re.IGNORECASE | re.VERBOSE,
)
SPELLINGS = {"cpus": "Cpus", "cores": "Cpus", "memory": "Memory", "ram": "Memory", "disk": "Disk"}
SPELLINGS |= {"swap": "Swap", "virtualmemory": "Swap", "virtual_memory": "Swap", "gpus": "GPUs"}
KILOBYTES_IN = {"Memory": 1024, "Disk": 1, "Swap": 1}

Share = int | Fraction | None  # an amount, a part of the host's total, or an equal part of what is left


@dataclass
class SlotType:
    id: int
    count: int
    partitionable: bool
    knob: str  # the one to blame if the slots do not fit
    default: Share = None
    shares: dict[str, Share] = field(default_factory=dict)
    constraints: dict[str, Stored] = field(default_factory=dict)  # on the properties of devices

    def share(self, resource: str) -> Share:
        return self.shares.get(resource, self.default)


def read_slot_types(config: Config, resources: list[str]) -> list[SlotType]:
    counters = (re.fullmatch(r"(?:STARTD\.)?NUM_SLOTS_TYPE_([1-9]\d{0,8})", name.upper()) for name in config.names())
    types: list[SlotType] = []
    for number in sorted({int(found[1]) for found in counters if found}):
        counter, knob = f"NUM_SLOTS_TYPE_{number}", f"SLOT_TYPE_{number}"
        if count := slot_count(config, counter, sum(earlier.count for earlier in types)):
            partitionable = config.boolean(f"{knob}_PARTITIONABLE", False)
            types.append(SlotType(number, count, partitionable, knob if config.get(knob) else counter))
            text = config.text(knob)
            try:
                read_shares(types[-1], text, resources)
            except PoolError as error:
                raise config.error(knob, f"{knob}: {error.cause}", error.fix) from None
    if types:
        return types
    partitionable = config.boolean("SLOT_TYPE_0_PARTITIONABLE", True)
    return [SlotType(0, slot_count(config, "NUM_SLOTS", 0) or 1, partitionable, "NUM_SLOTS")]


def slot_count(config: Config, knob: str, earlier: int) -> int:
    count = config.integer(knob, 0)
    if not 0 <= count <= MAX_SLOTS - earlier:
        raise config.error(knob, f"{knob} is {count}", f"A host can have from 1 to {MAX_SLOTS} slots in all.")
    return count


def read_shares(slot_type: SlotType, text: str, resources: list[str]) -> None:
    position = 0
    while position < len(text):
        item = ITEM.match(text, position)
        if item is None:
            raise PoolError(f"cannot read {text[position:][:40]!r}", "Write shares such as: cpus=2, memory=25%, 1/4")
        position = item.end()
        if item["name"] is None:
            slot_type.default = share_in(item, "")
            continue
        resource = resource_named(item["name"], resources)
        share = slot_type.shares[resource] = share_in(item, resource)
        if resource == "GPUs" and resource not in resources and isinstance(share, int) and share:
            raise PoolError(f"it asks for {share} GPUs, and none were found", "Check that nvidia-smi lists them.")
        if item["constraint"]:
            slot_type.constraints[resource] = parse(item["constraint"], old=True)


def resource_named(word: str, resources: list[str]) -> str:
    for name in resources:
        if name.lower() == word.lower():
            return name
    for spelling, name in SPELLINGS.items():
        if spelling.startswith(word.lower()):
            return name
    fix = did_you_mean(word, resources) or f"Declare it with MACHINE_RESOURCE_{word}."
    raise PoolError(f"this host has no resource named {word}", fix)


def share_in(item: re.Match[str], resource: str) -> Share:
    if item["number"] is None:
        return None
    written = item[0].strip(" ,\t\n")
    number = Fraction(item["number"])
    if item["percent"] or item["divisor"]:
        divisor = Fraction(item["divisor"] or 100)
        if not divisor or number > divisor:
            raise PoolError(f"{written} is more than the whole", "Use at most 100%.")
        return number / divisor
    if item["unit"]:
        if resource not in KILOBYTES_IN:
            raise PoolError(f"{written} has a unit", "Only memory and disk take one.")
        return int(number * 1024 ** "kmgt".index(item["unit"].lower()) / KILOBYTES_IN[resource])
    if not resource:
        raise PoolError(f"{written} does not say of what", "Write a fraction or a percentage, or name the resource.")
    if number.denominator != 1:
        raise PoolError(f"{written} is not a whole number", "Write a part of the host as 1/2 or 50%.")
    return int(number)
