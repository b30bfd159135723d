"""The host as the configuration divides it."""

from dataclasses import dataclass, field

from pool_daemons.classad import Ad
from pool_daemons.config import Config
from pool_daemons.runtimes import java
from pool_daemons.startd.host.activity import Activity, clock_attributes, load_attributes
from pool_daemons.startd.host.facts import platform_facts
from pool_daemons.startd.host.probes import read_probes
from pool_daemons.startd.host.resources import find_resources
from pool_daemons.startd.host.slots import SlotPlan, plan_slots


@dataclass
class Machine:
    facts: Ad
    slots: list[SlotPlan]
    device_properties: dict[str, Ad]
    warnings: list[str] = field(default_factory=list)  # for the startd's log


def describe_machine(config: Config) -> Machine:
    read_probes(config)  # so that a mistake in them is found with the others, before anything changes
    resources = find_resources(config)
    slots = plan_slots(config, resources)
    facts = platform_facts(config)
    facts.update(resources.facts())
    facts.update({name: value for name, value in java.installed_facts(java.read_jvm(config)).items() if value})
    facts["TotalSlots"] = len(slots)
    facts.update(load_attributes(0.0) | clock_attributes() | Activity(config).idle_attributes())
    return Machine(facts, slots, resources.device_properties, resources.warnings)
