"""What a host has to share out: processors, memory, disk, GPUs and whatever the administrator declares."""

import os
import re
from dataclasses import dataclass, field

from pool_daemons.classad import Ad, evaluate, is_name, parse_ads
from pool_daemons.config import Config
from pool_daemons.config.config import split_list
from pool_daemons.errors import PoolError
from pool_daemons.jobs.arguments import split_arguments
from pool_daemons.programs import output_of
from pool_daemons.startd.host.gpus import discover_gpus

STANDARD = ("Cpus", "Memory", "Disk")
GPUS = "GPUs"
DECLARATION = re.compile(r"(?:STARTD\.)?MACHINE_RESOURCE_(?!NAMES$)(?:INVENTORY_)?(.+)", re.IGNORECASE)


@dataclass
class Resources:
    totals: dict[str, int]
    devices: dict[str, list[str]] = field(default_factory=dict)
    device_properties: dict[str, Ad] = field(default_factory=dict)
    reported: Ad = field(default_factory=Ad)  # whatever else the inventory programs printed
    warnings: list[str] = field(default_factory=list)

    def add_devices(self, name: str, ids: list[str]) -> None:
        self.devices[name] = ids
        self.totals[name] = len(ids)
        for device in ids:
            self.device_properties.setdefault(device, Ad({"Id": device}))

    def facts(self) -> Ad:
        custom = [name for name in self.totals if name not in STANDARD]
        facts = self.reported.copy()
        facts.update({f"Total{name}": amount for name, amount in self.totals.items()})
        facts.update({f"Detected{name}": self.totals[name] for name in custom})
        facts["TotalCpus"] = float(self.totals["Cpus"])
        facts["MachineResources"] = " ".join([*STANDARD, "Swap", *custom])
        for name, ids in self.devices.items():
            for key, value in shared_by([self.device_properties[device] for device in ids]).items():
                facts[f"{name}_{key}"] = value
        return facts


def shared_by(devices: list[Ad]) -> Ad:
    candidates = devices[0].items() if devices else []
    return Ad(
        (key, value) for key, value in candidates if key != "Id" and all(other.get(key) == value for other in devices)
    )


def find_resources(config: Config) -> Resources:
    resources = Resources(standard_totals(config))
    for name in custom_names(config):
        if config.get(f"MACHINE_RESOURCE_{name}"):
            add_declared(config, resources, name)
        elif config.get(f"MACHINE_RESOURCE_INVENTORY_{name}"):
            add_inventory(config, resources, name)
        elif name == GPUS and (options := config.text("STARTD_DETECT_GPUS")).lower() not in ("", "false"):
            add_gpus(resources, name, options)
        if name in resources.devices and (offline := config.items(f"OFFLINE_MACHINE_RESOURCE_{name}")):
            resources.add_devices(name, [device for device in resources.devices[name] if device not in offline])
    return resources


def standard_totals(config: Config) -> dict[str, int]:
    cpus = config.integer("NUM_CPUS") or config.integer("DETECTED_CPUS_LIMIT")
    cpus = min(cpus, config.integer("MAX_NUM_CPUS", 0) or cpus)
    if cpus < 1:
        knob = "NUM_CPUS" if config.integer("NUM_CPUS") < 0 else "MAX_NUM_CPUS"
        raise config.error(knob, f"{knob} is {cpus}", "Make it at least 1.")
    memory = config.integer("MEMORY", 0) or config.integer("DETECTED_MEMORY")
    disk = config.integer("DISK", 0) or free_kilobytes(config.text("EXECUTE"))
    reserved = config.integer("RESERVED_MEMORY")
    if memory <= reserved:
        knob = "RESERVED_MEMORY" if memory > 0 else "MEMORY"
        raise config.error(knob, f"{memory} MB of memory less {reserved} MB reserved leaves none", f"Correct {knob}.")
    return {"Cpus": cpus, "Memory": memory - reserved, "Disk": max(0, disk - 1024 * config.integer("RESERVED_DISK", 0))}


def free_kilobytes(directory: str) -> int:
    directory = os.path.abspath(directory)
    while not os.path.exists(directory):  # the master makes it on its first start
        directory = os.path.dirname(directory)
    space = os.statvfs(directory)
    return space.f_bavail * space.f_frsize // 1024


def custom_names(config: Config) -> list[str]:
    names = {GPUS.lower(): GPUS}
    for knob in config.names():
        if declared := DECLARATION.fullmatch(knob):
            name = declared[1]
            if not is_name(name) or name.capitalize() in (*STANDARD, "Swap"):
                raise config.error(knob, f"{name} cannot be the name of a custom resource", "Choose another.")
            names.setdefault(name.lower(), name)
    wanted = {name.lower() for name in config.items("MACHINE_RESOURCE_NAMES")}
    return [name for key, name in names.items() if key in wanted or not wanted]


def add_declared(config: Config, resources: Resources, name: str) -> None:
    knob = f"MACHINE_RESOURCE_{name}"
    words = split_list(config.text(knob).strip('"'))
    is_list = all(re.fullmatch(r"[\w/][\w/.:@-]*", word) for word in words)
    if is_list and (len(words) > 1 or not re.fullmatch(r"[\d.]+", config.text(knob))):
        resources.add_devices(name, words)
    elif (count := config.integer(knob)) >= 0:
        resources.totals[name] = count
    else:
        raise config.error(knob, f"{knob} is {count}", "Give a count of 0 or more, or a list of identifiers.")


def add_gpus(resources: Resources, name: str, options: str) -> None:
    try:
        gpus = discover_gpus(options)
    except PoolError as error:  # a broken driver should not take the processors out of the pool too
        resources.warnings.append(f"No GPUs are offered: {error}")
        return
    if gpus:
        resources.device_properties.update({str(gpu["Id"]): gpu for gpu in gpus})
        resources.add_devices(name, [str(gpu["Id"]) for gpu in gpus])


def add_inventory(config: Config, resources: Resources, name: str) -> None:
    knob = f"MACHINE_RESOURCE_INVENTORY_{name}"
    report = Ad()
    try:
        program, *arguments = split_arguments(config.text(knob))
        if os.path.basename(program) == "condor_gpu_discovery" and not os.path.exists(program):
            add_gpus(resources, name, " ".join(arguments))
            return
        for ad in parse_ads(output_of(program, *arguments)):
            report.update(ad)
    except PoolError as error:
        raise config.error(knob, f"{knob} failed: {error.cause}", error.fix) from None
    detected = report.pop(f"Detected{name}")
    if isinstance(detected, str):
        resources.add_devices(name, split_list(detected))
        take_properties(report, [resources.device_properties[device] for device in resources.devices[name]])
    elif isinstance(detected, int | float) and detected >= 0:
        resources.totals[name] = int(detected)
    else:
        raise config.error(
            knob, f"{program} did not report Detected{name}", f'Make it print Detected{name} = 2 or "a, b".'
        )
    resources.reported.update(report)


def take_properties(report: Ad, devices: list[Ad]) -> None:
    """Moves the nested ads `Common`, and one named after each device, into the devices' properties."""
    common = evaluate(report.pop("Common"))
    for device in devices:
        own = evaluate(report.pop(re.sub(r"\W", "_", str(device["Id"]))))
        for properties in (common, own):
            if isinstance(properties, Ad):
                device.update(properties.own_items())
