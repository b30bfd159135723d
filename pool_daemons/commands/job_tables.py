"""The tables of jobs that condor_q and condor_history print."""

from __future__ import annotations

import time

from pool_daemons.commands import cells
from pool_daemons.commands.cells import UNDEFINED, number, text
from pool_daemons.commands.table import Column, aligned_rows
from pool_daemons.jobs import status

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from pool_daemons.classad import WireValue
    from pool_daemons.commands.cli import Arguments
    from pool_daemons.wire.client import Message

UNIVERSES = {
    status.STANDARD: "Standard",
    status.VANILLA: "Vanilla",
    status.SCHEDULER: "Scheduler",
    status.GRID: "Grid",
    status.JAVA: "Java",
    status.PARALLEL: "Parallel",
    status.LOCAL: "Local",
    status.VM: "VM",
}
ACTIVE = (status.RUNNING, status.TRANSFERRING_OUTPUT, status.SUSPENDED)
LETTERS: dict[WireValue, str] = dict(enumerate(status.STATUS_LETTERS))


def letter(job_status: WireValue) -> str:
    return LETTERS.get(job_status, "?")


def current_run(job_status: WireValue, started: WireValue) -> float:
    return time.time() - number(started) if job_status in ACTIVE and number(started) else 0


def run_time(job_status: WireValue, started: WireValue, earlier: WireValue = 0) -> str:
    return cells.duration(number(earlier) + current_run(job_status, started))


def size(memory_mb: WireValue, image_kb: WireValue) -> str:
    megabytes = number(memory_mb) or number(image_kb) / 1024
    return f"{megabytes:.1f}" if megabytes < 100 else str(int(megabytes))


def command_line(program: WireValue, old_words: WireValue, words: WireValue) -> str:
    words = old_words if words == UNDEFINED or not words else words
    if type(program) is str and type(words) is str:  # nearly always, and the cost of a long listing
        return cells.printable(f"{program} {words}" if words else program)
    return f"{text(program)} {text(words)}".rstrip()


def short_command(program: WireValue, old_words: WireValue, words: WireValue, description: WireValue) -> str:
    if description != UNDEFINED:
        return f"({text(description)})"
    name = program if type(program) is str else cells.plain(program)
    return command_line(name[name.rfind("/") + 1 :], old_words, words)


def host(slot: WireValue, slots: WireValue, universe: WireValue) -> str:
    return "localhost" if universe in (status.SCHEDULER, status.LOCAL) else text(slots) or text(slot)


def owner_or_node(owner: WireValue, node: WireValue) -> str:
    return text(owner) if node == UNDEFINED else f" |-{text(node)}"


ID = Column(" ID", -8, "ClusterId ProcId", "{:4}.{}".format)
OWNER = Column("OWNER", -14, "Owner")
SUBMITTED = Column("SUBMITTED", 11, "QDate", cells.date)
STATE = Column("ST", -2, "JobStatus", letter)
HISTORY = [
    Column(" ID", -7, "ClusterId ProcId", "{}.{}".format),
    OWNER,
    Column("SUBMITTED", -11, "QDate", cells.date),
    Column("RUN_TIME    ", 12, "RemoteWallClockTime", cells.duration),
    STATE,
    Column("COMPLETED", -11, "CompletionDate", cells.date),
    Column("CMD", -1, "Cmd Args Arguments", command_line),
]


def queue_columns(arguments: Arguments) -> list[Column]:
    owner = Column("OWNER/NODENAME", -17, "Owner DAGNodeName", owner_or_node) if "dag" in arguments else OWNER
    if "hold" in arguments:
        return [
            ID,
            owner,
            Column("HELD_SINCE", -11, "EnteredCurrentStatus", cells.date),
            Column("HOLD_REASON", -1, "HoldReason"),
        ]
    if "idle" in arguments:
        return [
            ID,
            owner,
            Column("UNIVERSE", -9, "JobUniverse", lambda universe: UNIVERSES.get(universe, "?")),
            Column("CPUS", 4, "RequestCpus"),
            Column("MEMORY", 6, "RequestMemory"),
            Column("STARTS", 6, "NumJobStarts", cells.whole),
            Column("LAST_HOST", -1, "LastRemoteHost", lambda name: text(name) or "undefined"),
        ]
    earlier_runs = "" if "currentrun" in arguments else "RemoteWallClockTime"
    elapsed = Column("RUN_TIME", 12, f"JobStatus JobCurrentStartDate {earlier_runs}", run_time)
    if "cputime" in arguments:
        elapsed = Column("CPU_TIME", 12, "RemoteUserCpu", cells.duration)
    if "run" in arguments:
        return [ID, owner, SUBMITTED, elapsed, Column("HOST(S)", -1, "RemoteHost RemoteHosts JobUniverse", host)]
    return [
        ID,
        owner,
        SUBMITTED,
        elapsed,
        STATE,
        Column("PRI", -3, "JobPrio", cells.whole),
        Column("SIZE", 4, "MemoryUsage ImageSize", size),
        Column("CMD", -1, "Cmd Args Arguments JobDescription", short_command),
    ]


def id_range(first: Sequence[int], last: Sequence[int]) -> str:
    start = f"{first[0]}.{first[1]}"
    if first[0] != last[0]:
        return f"{start} ... {last[0]}.{last[1]}"
    return start if first[1] == last[1] else f"{start}-{last[1]}"


def progress(batch: Message, filtered: bool = False) -> tuple[int, int, int, int]:
    """How many of a batch's jobs are done, running, idle and held. Jobs that a filter hid are not known to be done."""
    counts = batch["counts"]
    waiting = sum(counts[state] for state in ACTIVE), counts[status.IDLE], counts[status.HELD]
    submitted = sum(counts) if filtered else batch["total"] - batch["unsubmitted"]
    return max(submitted - sum(waiting), 0), *waiting


def batch_lines(batches: list[Message], filtered: bool) -> list[str]:
    any_held = not batches or any(batch["counts"][status.HELD] for batch in batches)
    counted = ["DONE", "RUN ", "IDLE", "HOLD"][: 3 + any_held]
    rows = [
        [
            cells.printable(batch["owner"]),
            cells.printable(batch["name"]),
            cells.date(batch["submitted"]),
            *(str(count or "_") for count in (*progress(batch, filtered)[: len(counted)], batch["total"])),
            id_range(batch["first"], batch["last"]),
        ]
        for batch in batches
    ]
    start = [("OWNER", -5), ("BATCH_NAME", -11 if batches else -13), ("SUBMITTED", 11)]
    return aligned_rows([*start, *((heading, 6) for heading in (*counted, "TOTAL")), ("JOB_IDS", -1)], rows)


def summary(counts: Sequence[int]) -> str:
    running = counts[status.RUNNING] + counts[status.TRANSFERRING_OUTPUT]
    return (
        f"{sum(counts)} jobs; {counts[status.COMPLETED]} completed, {counts[status.REMOVED]} removed, "
        f"{counts[status.IDLE]} idle, {running} running, {counts[status.HELD]} held, "
        f"{counts[status.SUSPENDED]} suspended"
    )
