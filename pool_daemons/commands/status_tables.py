"""The tables that condor_status prints, and the totals under them."""

from __future__ import annotations

from pool_daemons.commands import cells
from pool_daemons.commands.cells import number, text
from pool_daemons.commands.table import Column, aligned_rows

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from pool_daemons.classad import WireValue

    Values = dict[str, list[Any]]

STATE_HEADINGS = {
    "Owner": "Owner",
    "Claimed": "Claimed",
    "Unclaimed": "Unclaimed",
    "Matched": "Matched",
    "Preempting": "Preempting",
    "Drained": " Drain",
    "Backfill": "Backfill",
    "BkIdle": "BkIdle",
}
JOB_COUNTS = ("RunningJobs", "IdleJobs", "HeldJobs")


class View:
    """`totals` makes the closing lines from the attributes that `summed` names."""

    def __init__(
        self,
        kind: str,
        summary: str,
        columns: list[Column],
        constraint: str = "",
        summed: str = "",
        totals: Callable[[Values], list[str]] | None = None,
    ) -> None:
        self.kind = kind
        self.summary = summary
        self.columns = columns
        self.constraint = constraint
        self.summed = summed
        self.totals = totals


def total_lines(headings: list[str], keys: list[str], counts: list[list[int]]) -> list[str]:
    """A line for each distinct key other than "", and one for everything."""
    groups: dict[str, list[list[int]]] = {}
    for key, row in zip(keys, counts, strict=True):
        groups.setdefault(key, []).append(row)
    parts = [*sorted(item for item in groups.items() if item[0]), ("Total", counts)]
    rows = [[key, *(str(sum(column)) for column in zip(*members, strict=True))] for key, members in parts]
    heading, *lines, total = aligned_rows([("", 14), *((name, 1) for name in headings)], rows)
    return [heading, "", *lines, "", total] if lines else [heading, "", total]


def state_totals(values: Values) -> list[str]:
    platforms = [f"{text(arch)}/{text(system)}" for arch, system in zip(values["Arch"], values["OpSys"], strict=True)]
    counts = [[1, *(int(state == name) for name in STATE_HEADINGS)] for state in values["State"]]
    return total_lines(["Total", *STATE_HEADINGS.values()], platforms, counts)


def job_totals(values: Values) -> list[str]:
    headings = [name for name in values if name != "Name"]
    counts = [[int(number(count)) for count in row] for row in zip(*(values[name] for name in headings), strict=True)]
    return total_lines(headings, list(map(text, values.get("Name") or [""] * len(counts))), counts)


def slots(summary: str, constraint: str, *columns: Column) -> View:
    return View("Machine", summary, [NAME, *columns], constraint, "Arch OpSys State", state_totals)


def queues(kind: str, summary: str, prefix: str, key: str) -> View:
    counts = [Column(name, 10, prefix + name, cells.whole) for name in JOB_COUNTS]
    summed = " ".join([key, *(prefix + name for name in JOB_COUNTS)])
    return View(kind, summary, [NAME, MACHINE, *counts], "", summed, job_totals)


def gigabytes(megabytes: WireValue) -> str:
    return f"{number(megabytes) / 1024:.2f}"


def version(banner: WireValue) -> str:
    return "".join(text(banner).split()[1:2])


def state_letters(state: WireValue, activity: WireValue, children: WireValue) -> str:
    return "**" if number(children) else text(state)[:1] + text(activity)[:1].lower()


NAME = Column("Name", -18, "Name")
MACHINE = Column("Machine", -12, "Machine")
PLATFORM = [Column("OpSys", -10, "OpSys"), Column("Arch", -6, "Arch")]
STATE = Column("State", -9, "State")
ACTIVITY = Column("Activity", -8, "Activity")
LOAD = Column("LoadAv", 6, "LoadAvg", lambda load: f"{number(load):.3f}")
MEMORY = Column("Mem ", 4, "Memory", cells.whole)
ACTIVITY_TIME = Column("ActvtyTime", 11, "EnteredCurrentActivity MyCurrentTime", cells.since)
USUAL = [*PLATFORM, STATE, ACTIVITY, LOAD, MEMORY, ACTIVITY_TIME]
UPTIME = Column("Uptime", 12, "DaemonStartTime MyCurrentTime", cells.since)
VERSION = Column("Version", -10, "CondorVersion", version)

VIEWS = {
    "startd": slots("slots (the default)", "", *USUAL),
    "avail": slots("slots that are free", 'State == "Unclaimed" && Cpus > 0 && Memory > 0', *USUAL),
    "claimed": slots(
        "slots that are in use, and by whom",
        'State == "Claimed"',
        *PLATFORM,
        LOAD,
        Column("RemoteUser", -20, "RemoteUser"),
        Column("ClientMachine", -1, "ClientMachine"),
    ),
    "state": slots(
        "how long each slot has been in its state",
        "",
        Column("Cpu", 3, "Cpus"),
        MEMORY,
        LOAD,
        Column("KbdIdle", 11, "KeyboardIdle", cells.duration),
        STATE,
        Column("StateTime", 11, "EnteredCurrentState MyCurrentTime", cells.since),
        Column("Activ", -5, "Activity"),
        ACTIVITY_TIME,
    ),
    "server": slots(
        "each slot's resources",
        "",
        *PLATFORM,
        LOAD,
        *(Column(name, 8, name) for name in ("Memory", "Disk", "Mips", "KFlops")),
    ),
    "java": slots(
        "slots that can run Java",
        "HasJava",
        Column("JavaVendor", -10, "JavaVendor"),
        Column("Ver", -6, "JavaVersion"),
        *USUAL[2:],
    ),
    "gpus": slots(
        "slots that have GPUs",
        "TotalSlotGPUs > 0 || GPUs > 0",
        Column("ST", -2, "State Activity NumDynamicSlots", state_letters),
        Column("User", -16, "RemoteUser", lambda user: text(user) or "_"),
        Column("GPUs", 4, "GPUs", cells.whole),
        Column("GPU-Memory", 10, "GPUs_GlobalMemoryMb", lambda size: f"{number(size) / 1024:.1f} GB"),
        Column("GPU-Name", -1, "GPUs_DeviceName"),
    ),
    "compact": View(
        "Machine",
        "a line for each partitionable or static slot, with what is free",
        [
            MACHINE,
            Column(
                "Platform",
                -12,
                "Arch OpSysAndVer",
                lambda arch, system: f"{text(arch).replace('X86_64', 'x64')}/{text(system)}",
            ),
            Column("Slots", 5, "NumDynamicSlots", lambda count: text(count) or "_"),
            Column("Cpus", 4, "TotalSlotCpus", cells.whole),
            Column("Gpus", 4, "TotalSlotGPUs", cells.whole),
            Column("TotalGb", 8, "TotalSlotMemory", gigabytes),
            Column("FreCpu", 6, "Cpus State", lambda cpus, state: cells.whole(cpus if state != "Claimed" else 0)),
            Column("FreeGb", 8, "Memory State", lambda size, state: gigabytes(size if state != "Claimed" else 0)),
            Column(
                "CpuLoad", 8, "TotalLoadAvg TotalCpus", lambda load, cpus: f"{number(load) / (number(cpus) or 1):.2f}"
            ),
            Column("ST", -2, "State Activity NumDynamicSlots", state_letters),
        ],
        "DynamicSlot =!= true",
        "Arch OpSys State",
        state_totals,
    ),
    "submitters": queues("Submitter", "each user's job counts", "", "Name"),
    "schedd": queues("Scheduler", "each queue's job counts", "Total", ""),
    "master": View("DaemonMaster", "the hosts", [NAME, VERSION, UPTIME]),
    "negotiator": View("Negotiator", "the negotiator", [NAME, MACHINE, VERSION, UPTIME]),
    "collector": View("Collector", "the collector", [NAME, MACHINE, VERSION, UPTIME]),
    "storage": View(
        "Storage",
        "the checkpoint servers",
        [
            NAME,
            Column("AvailDisk", 12, "Disk"),
            Column("Checkpoints", 11, "NumCheckpoints"),
            Column("UsedDisk", 12, "CheckpointsSize"),
        ],
    ),
    "any": View(
        "",
        "ads of every kind",
        [
            Column("MyType", -18, "MyType"),
            Column("TargetType", -18, "TargetType", lambda kind: text(kind) or "None"),
            NAME,
        ],
    ),
}
