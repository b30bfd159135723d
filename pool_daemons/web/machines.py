"""The collector's slots, summed up by machine and by state."""

import re
from collections import Counter
from dataclasses import dataclass, field

from pool_daemons.commands.cells import number, text
from pool_daemons.web.source import Reply, Row, Source, rows_of

STATES = ("Claimed", "Matched", "Preempting", "Owner", "Drained", "Unclaimed", "Other")
IN_USE = ("Claimed", "Matched", "Preempting")
COLUMNS = (
    *(
        "Machine",
        "Name",
        "State",
        "Activity",
        "SlotType",
        "Cpus",
        "Memory",
        "Disk",
        "GPUs",
        "TotalLoadAvg",
        "OpSysAndVer",
    ),
    *("Arch", "Draining", "RemoteUser", "JobId", "RemoteScheddName", "EnteredCurrentActivity"),
)
RESOURCES = ("Cpus", "Memory", "Disk", "GPUs")


@dataclass
class Capacity:
    """A partitionable slot's ad holds only what is left of it, so slots add up to the whole."""

    slots: Counter[str] = field(default_factory=Counter)  # by state
    cores: Counter[str] = field(default_factory=Counter)
    total: Counter[str] = field(default_factory=Counter)  # by resource
    used: Counter[str] = field(default_factory=Counter)

    def add(self, slot: Row) -> None:
        state = str(slot["State"]) if slot["State"] in STATES else "Other"
        amounts = {name: int(number(slot[name])) for name in RESOURCES}
        self.slots[state] += 1
        self.cores[state] += amounts["Cpus"]
        self.total.update(amounts)
        if state in IN_USE:
            self.used.update(amounts)


@dataclass
class Machine:
    name: str
    slots: list[Row] = field(default_factory=list)
    capacity: Capacity = field(default_factory=Capacity)


class Machines:
    def __init__(self, replies: list[Reply]) -> None:
        self.capacity = Capacity()
        self.by_name: dict[str, Machine] = {}
        for slot in rows_of(replies, COLUMNS):
            name = text(slot["Machine"])
            machine = self.by_name.get(name) or self.by_name.setdefault(name, Machine(name))
            machine.slots.append(slot)
            machine.capacity.add(slot)
            self.capacity.add(slot)
        self.all = sorted(self.by_name.values(), key=lambda machine: numbers_in_order(machine.name))

    def matching(self, name: str, state: str) -> list[Machine]:
        named = (machine for machine in self.all if name.lower() in machine.name.lower())
        return [machine for machine in named if not state or machine.capacity.slots[state]]


def numbers_in_order(name: str) -> str:
    """Sorts node2 before node10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), name)


async def read_machines(source: Source) -> Machines:
    return await source.ask("collector", {"type": "QueryAds", "kinds": ["Machine"], "columns": COLUMNS}, Machines)
