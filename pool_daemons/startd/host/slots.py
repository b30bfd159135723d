"""Dividing a host's resources among its slots, and the settings that differ from slot to slot."""

from dataclasses import dataclass, field
from fractions import Fraction

from pool_daemons.classad import Ad, Stored, evaluate, is_name, is_true
from pool_daemons.config import Config
from pool_daemons.errors import PoolError
from pool_daemons.startd.host.resources import STANDARD, Resources
from pool_daemons.startd.host.slot_types import SlotType, read_slot_types

UNITS = {"Cpus": "processors", "Memory": "MB of memory", "Disk": "kB of disk"}
ATTRIBUTE_LISTS = ("SYSTEM_STARTD_ATTRS", "STARTD_ATTRS", "STARTD_EXPRS")


@dataclass
class SlotPlan:
    slot_id: int
    type_id: int
    partitionable: bool
    amounts: dict[str, int] = field(default_factory=dict)
    devices: dict[str, list[str]] = field(default_factory=dict)
    attributes: Ad = field(default_factory=Ad)


def plan_slots(config: Config, resources: Resources) -> list[SlotPlan]:
    types = read_slot_types(config, list(resources.totals))
    type_of_each = [slot_type for slot_type in types for _ in range(slot_type.count)]
    plans = [SlotPlan(number, kind.id, kind.partitionable) for number, kind in enumerate(type_of_each, 1)]
    for name, total in resources.totals.items():
        for plan, amount in zip(plans, divide(config, name, total, types), strict=True):
            plan.amounts[name] = amount
    for name in resources.devices:
        assign_devices(config, resources, name, list(zip(plans, type_of_each, strict=True)))
    for plan in plans:
        plan.attributes = slot_attributes(config, plan)
    return plans


def fixed_amount(share: int | Fraction, name: str, total: int) -> int:
    if isinstance(share, int):
        return share
    return max(int(share * total), 1 if name == "Cpus" and share else 0)


def divide(config: Config, name: str, total: int, types: list[SlotType]) -> list[int]:
    """Each slot's amount of one resource. Slots with no share of their own split what the others leave."""
    unit = UNITS.get(name, name)

    def shortage(slot_type: SlotType, cause: str) -> PoolError:
        larger = {"Cpus": ", or raise NUM_CPUS", "Memory": ", or raise MEMORY"}.get(name, "")
        return config.error(
            slot_type.knob, f"{slot_type.knob} does not fit: {cause}", f"Use fewer or smaller slots{larger}."
        )

    left = total
    fixed = {}
    for slot_type in types:
        if (share := slot_type.share(name)) is not None:
            amount = fixed[slot_type.id] = fixed_amount(share, name, total)
            if amount * slot_type.count > left:
                raise shortage(
                    slot_type, f"{slot_type.count} x {amount} {unit} are wanted, and {left} of {total} are left"
                )
            left -= amount * slot_type.count
    sharing = [slot_type for slot_type in types if slot_type.id not in fixed]
    sharers = sum(slot_type.count for slot_type in sharing)
    each, odd = divmod(left, sharers or 1)
    if sharing and not each and name in ("Cpus", "Memory"):
        raise shortage(sharing[-1], f"{sharers} slot(s) must share the {left} {unit} that are left of {total}")
    equal_parts = (each + (index < odd and name not in STANDARD) for index in range(sharers))
    return [fixed[kind.id] if kind.id in fixed else next(equal_parts) for kind in types for _ in range(kind.count)]


def assign_devices(config: Config, resources: Resources, name: str, slots: list[tuple[SlotPlan, SlotType]]) -> None:
    free = list(resources.devices[name])
    for plan, slot_type in sorted(slots, key=lambda slot: name not in slot[1].constraints):  # the choosy ones first
        constraint = slot_type.constraints.get(name, True)
        fitting = [device for device in free if is_true(evaluate(constraint, resources.device_properties[device]))]
        if len(fitting) < plan.amounts[name] and isinstance(slot_type.share(name), int):
            cause = f"slot {plan.slot_id} wants {plan.amounts[name]} {name}, and {len(fitting)} meet its condition"
            raise config.error(slot_type.knob, f"{slot_type.knob} does not fit: {cause}", "Relax the condition.")
        plan.devices[name] = fitting[: plan.amounts[name]]
        plan.amounts[name] = len(plan.devices[name])
        for device in plan.devices[name]:
            free.remove(device)


def slot_forms(plan: SlotPlan, knob: str) -> tuple[str, ...]:
    return f"SLOT{plan.slot_id}_{knob}", f"SLOT_TYPE_{plan.type_id}_{knob}", knob


def slot_setting(config: Config, plan: SlotPlan, knob: str) -> Stored | None:
    """SLOT<N>_knob if it is set, else SLOT_TYPE_<N>_knob, else the knob itself."""
    for name in slot_forms(plan, knob):
        if (value := config.expression(name)) is not None:
            return value
    return None


def slot_attributes(config: Config, plan: SlotPlan) -> Ad:
    attributes = Ad()
    for listing in (form for knob in ATTRIBUTE_LISTS for form in reversed(slot_forms(plan, knob))):
        for name in config.items(listing):
            if not is_name(name := name.removeprefix("+")):
                raise config.error(
                    listing, f"{listing} lists {name!r}, which is not a name", "List names of knobs only."
                )
            if (value := slot_setting(config, plan, name)) is not None:
                attributes[name] = value
    return attributes
