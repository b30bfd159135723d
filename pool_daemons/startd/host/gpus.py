"""NVIDIA GPUs, as nvidia-smi reports them, with the names and options of condor_gpu_discovery."""

import csv
import functools
import os
import re

from pool_daemons.classad import Ad
from pool_daemons.errors import PoolError
from pool_daemons.programs import output_of

DRIVER_SIGNS = ("/proc/driver/nvidia/version", "/dev/nvidiactl")
FIELDS = "uuid,name,pci.bus_id,memory.total,compute_cap,ecc.mode.current,driver_version"
SHORT_ID_LENGTH = len("GPU-12345678")


def discover_gpus(options: str) -> list[Ad]:
    """The properties of each GPU, with its `Id`. One that is to be shared appears several times."""
    if not any(map(os.path.exists, DRIVER_SIGNS)):
        return []
    gpus = [gpu.copy() for gpu in installed_gpus()]
    sharing = re.findall(r"-(repeat|divide)\b\s*(\d*)", options)
    manner, count = sharing[-1] if sharing else ("repeat", "1")
    copies = min(max(int(count or 2), 1), 1000)
    for gpu in gpus:
        if "-uuid" not in options.split() and str(gpu["Id"]).startswith("GPU-"):
            gpu["Id"] = str(gpu["Id"])[:SHORT_ID_LENGTH]
        if manner == "divide" and isinstance(memory := gpu.get("GlobalMemoryMb"), int):
            gpu["GlobalMemoryMb"] = memory // copies
    return [gpu for gpu in gpus for _ in range(copies)] if "-packed" in options.split() else gpus * copies


@functools.cache  # nvidia-smi can take seconds, which a reconfiguration should not
def installed_gpus() -> list[Ad]:
    table = output_of("nvidia-smi", f"--query-gpu={FIELDS}", "--format=csv,noheader,nounits")
    versions = cuda_versions(output_of("nvidia-smi", "-q", "-d", "COMPUTE"))
    instances = mig_instances(output_of("nvidia-smi", "-L"))
    gpus = []
    for row in filter(None, csv.reader(table.splitlines(), skipinitialspace=True)):
        card = card_properties(row)
        card.update(versions)
        for part in instances.get(str(card["Id"])) or [Ad()]:
            gpus.append(card.copy())
            gpus[-1].update(part)
    return gpus


def card_properties(row: list[str]) -> Ad:
    if len(row) != len(FIELDS.split(",")) or not row[0].startswith("GPU-"):
        raise PoolError(f"nvidia-smi printed {', '.join(row)!r} instead of a GPU's {FIELDS}")
    uuid, name, bus, memory, capability, ecc, driver = row
    card = Ad({"Id": uuid, "DeviceUuid": uuid.removeprefix("GPU-"), "DeviceName": name, "NvidiaDriver": driver})
    card["DevicePciBusId"] = bus[-len("0000:00:00.0") :]
    card["ECCEnabled"] = ecc == "Enabled"
    if memory.isdecimal():  # what a card cannot tell reads "[N/A]"
        card["GlobalMemoryMb"] = int(memory)
    if re.fullmatch(r"\d+\.\d+", capability):
        card["Capability"] = float(capability)
    return card


def cuda_versions(report: str) -> Ad:
    found = re.search(r"CUDA (?:UMD )?Version\s*:\s*((\d+)\.(\d+))", report)
    if found is None:
        return Ad()
    return Ad({"DriverVersion": float(found[1]), "MaxSupportedVersion": int(found[2]) * 1000 + int(found[3]) * 10})


def mig_instances(listing: str) -> dict[str, list[Ad]]:
    """By card. A card that has been split is offered as its parts only."""
    instances: dict[str, list[Ad]] = {}
    current: list[Ad] = []
    for line in listing.splitlines():
        if card := re.match(r"GPU \d+: .*\(UUID: (\S+)\)", line):
            current = instances[card[1]] = []
        elif part := re.match(r"\s+MIG \S*?(\d+)gb.*\(UUID: (\S+)\)", line):
            current.append(Ad({"Id": part[2], "DeviceUuid": part[2], "GlobalMemoryMb": int(part[1]) * 10**9 >> 20}))
    return instances
