"""Slots, their resources and their ads. A partitionable slot lends parts of itself to dynamic ones."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from pool_daemons.classad import Ad, Scope, Stored, as_number, evaluate, is_true, parse, to_stored, unparse
from pool_daemons.jobs import values
from pool_daemons.jobs.launch import ABILITIES
from pool_daemons.startd.host import SlotPlan
from pool_daemons.startd.settings import Settings

if TYPE_CHECKING:
    from pool_daemons.startd.claims import Claim

REQUIREMENTS = "START && (WithinResourceLimits)"
ALWAYS_NEEDED = ("Cpus", "Memory", "Disk")
Portion = tuple[dict[str, int], dict[str, list[str]]]  # amounts, and the ids of devices


class Slot:
    def __init__(self, name: str, ad: Ad, portion: Portion, parent: Slot | None = None) -> None:
        self.name = name
        self.ad = ad
        self.parent = parent
        self.partitionable = False
        self.amounts, self.devices = portion  # of a partitionable slot: what is left
        self.children: dict[int, Slot] = {}
        self.claim: Claim | None = None
        self.state = self.activity = ""
        self.ad_text = b""  # cached for jobs' scratch directories
        ad["Name"] = name


class Slots:
    def __init__(self, settings: Settings, now: float) -> None:
        self.facts = Ad()
        self.watched = Ad()  # the facts that change by themselves
        self.roots: dict[str, Slot] = {}
        self.changed: dict[str, Slot | None] = {}
        self.urgent = False  # a change bears on matching, and must not wait for company
        self.closed = False
        self.requirements = parse(REQUIREMENTS)
        self.settings = settings
        self.rebuild(settings, now)

    def __iter__(self) -> Iterator[Slot]:
        for root in self.roots.values():
            yield root
            yield from root.children.values()

    def rebuild(self, settings: Settings, now: float) -> None:
        """Only while nothing is claimed."""
        self.changed |= dict.fromkeys(self.roots)
        self.roots = {}
        for plan in settings.machine.slots:
            name = f"slot{plan.slot_id}@{settings.host}"
            devices = {resource: list(ids) for resource, ids in plan.devices.items()}
            slot = self.roots[name] = Slot(name, Ad(), (dict(plan.amounts), devices))
            slot.partitionable = plan.partitionable
            slot.ad["SlotType"] = "Partitionable" if plan.partitionable else "Static"
            slot.ad.update({"PartitionableSlot": True} if plan.partitionable else {})
            self.enter(slot, "Unclaimed", "Idle", now)
        self.settings = settings
        self.refresh(settings)

    def can_refresh(self, settings: Settings) -> bool:
        """Whether the new slots are the old ones, but for their policy and the size of partitionable ones."""

        def outline(plan: SlotPlan) -> object:
            sizes = None if plan.partitionable else plan.amounts | {"Disk": 0}
            return plan.slot_id, list(plan.amounts), plan.devices, sizes

        return [*map(outline, settings.machine.slots)] == [*map(outline, self.settings.machine.slots)]

    def refresh(self, settings: Settings) -> None:
        self.settings = settings
        self.facts = Ad([*ABILITIES.items(), *settings.machine.facts.items(), *self.watched.items()])
        for plan, root in zip(settings.machine.slots, self.roots.values(), strict=True):
            basis = Ad(plan.attributes, parent=self.facts)
            basis.update(SlotID=plan.slot_id, SlotTypeID=plan.type_id, TargetType="Job")
            basis["WithinResourceLimits"] = resource_limits(plan)
            for name, default in (("START", True), ("Rank", 0.0), ("SlotWeight", parse("Cpus"))):
                basis[name] = basis.get(name, default)
            root.amounts = {
                name: total - sum(child.amounts[name] for child in root.children.values())
                for name, total in plan.amounts.items()
            }
            root.ad.update({f"TotalSlot{name}": total for name, total in plan.amounts.items()})
            for slot in (root, *root.children.values()):
                slot.ad.parent = basis
                self._describe(slot)
        self.set_closed(self.closed)

    def update_facts(self, changes: Mapping[str, Stored | None]) -> None:
        for ad in (self.watched, self.facts):
            for name, value in changes.items():
                if value is None:
                    ad.pop(name)
                else:
                    ad[name] = value
        for slot in self:
            slot.ad_text = b""
            self.touch(slot)

    def set_closed(self, closed: bool) -> None:
        self.closed = closed
        for slot in self:
            slot.ad["Requirements"] = False if closed else self.requirements
            self.touch(slot, urgent=True)

    def refuse(self, owners: list[str]) -> None:
        clauses = [f"TARGET.Owner =!= {unparse(owner)}" for owner in owners]
        self.requirements = parse(" && ".join([REQUIREMENTS, *clauses]))
        self.set_closed(self.closed)

    def touch(self, slot: Slot, urgent: bool = False) -> None:
        self.changed[slot.name] = slot
        self.urgent |= urgent

    def enter(self, slot: Slot, state: str, activity: str, now: float) -> None:
        if (state, activity) == (slot.state, slot.activity):
            return
        if state != slot.state:
            slot.ad["State"], slot.ad["EnteredCurrentState"] = state, int(now)
        slot.ad["Activity"], slot.ad["EnteredCurrentActivity"] = activity, int(now)
        self.touch(slot, urgent=state != slot.state)
        slot.state, slot.activity = state, activity

    def portion_for(self, root: Slot, job: Scope, now: float) -> Portion | None:
        """What the job would get of what is left, or None if that is not enough."""
        amounts: dict[str, int] = {}
        devices: dict[str, list[str]] = {}
        for name, left in root.amounts.items():
            least = int(name in ALWAYS_NEEDED)
            wanted = max(math.ceil(values.number(job, f"request{name.lower()}", least, root.ad, now)), least)
            if wanted > max(left, 0):
                return None
            rule = self.settings.roundings.get(name)
            rounded = wanted if rule is None else as_number(evaluate(rule, job, root.ad, now), wanted)
            amounts[name] = math.ceil(max(wanted, min(left, rounded)))
            if name in root.devices:
                condition = job.lookup(f"require{name.lower()}")
                usable = [device for device in root.devices[name] if self._suits(device, condition, job)]
                if len(usable) < amounts[name]:
                    return None
                devices[name] = usable[: amounts[name]]
        return amounts, devices

    def _suits(self, device: str, condition: Stored | None, job: Scope) -> bool:
        properties = self.settings.machine.device_properties.get(device)
        return condition is None or is_true(evaluate(condition, properties, job))

    def carve(self, root: Slot, portion: Portion) -> Slot:
        number = next(number for number in itertools.count(1) if number not in root.children)
        ad = Ad(parent=root.ad.parent)
        slot = root.children[number] = Slot(root.name.replace("@", f"_{number}@", 1), ad, portion, root)
        ad.update(SlotType="Dynamic", DynamicSlot=True, DSlotId=number, Requirements=self.requirements)
        for name, amount in slot.amounts.items():
            root.amounts[name] -= amount
            ad[f"TotalSlot{name}"] = amount
        for name, devices in slot.devices.items():
            for device in devices:
                root.devices[name].remove(device)
        self._describe(slot)
        self._describe(root)
        return slot

    def dissolve(self, slot: Slot) -> None:
        root = slot.parent
        assert root
        del root.children[values.integer(slot.ad, "dslotid")]
        for name, amount in slot.amounts.items():
            root.amounts[name] += amount
        for name, devices in slot.devices.items():
            root.devices[name] += devices
        self._describe(root)
        self.changed[slot.name] = None

    def _describe(self, slot: Slot) -> None:
        slot.ad.update({name: max(amount, 0) for name, amount in slot.amounts.items()})
        for name, devices in slot.devices.items():
            properties = self.settings.machine.device_properties
            slot.ad[f"Assigned{name}"] = ",".join(devices)
            slot.ad[f"Available{name}"] = to_stored([properties.get(device, Ad()) for device in devices])
        if slot.partitionable:
            slot.ad["NumDynamicSlots"] = len(slot.children)
        slot.ad_text = b""
        self.touch(slot, urgent=True)


def resource_limits(plan: SlotPlan) -> Stored:
    clauses = []
    for name in plan.amounts:
        enough = f"TARGET.Request{name} <= MY.{name}"
        if name in plan.devices:
            suited = f"countMatches(TARGET.Require{name}, MY.Available{name}) >= TARGET.Request{name}"
            enough += f" && (TARGET.Require{name} =?= undefined || {suited})"
        clauses += [f"MY.{name} > 0"] if name in ALWAYS_NEEDED else []
        clauses.append(f"(TARGET.Request{name} =?= undefined || {enough})")
    return parse(" && ".join(clauses))
