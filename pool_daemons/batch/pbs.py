"""The options of qsub in TORQUE and PBS Pro."""

from __future__ import annotations

import re
import shlex
import time

from pool_daemons.batch import values
from pool_daemons.batch.options import FLAG, Option, accepted, refused, sets, switches, unhonoured
from pool_daemons.batch.request import Request, Unhonoured
from pool_daemons.errors import PoolError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

WALL_TIME = {1: (1,), 2: (60, 1), 3: (3600, 60, 1), 4: (86400, 3600, 60, 1)}
MAIL_EVENTS = {"b": "begin", "e": "end", "a": "fail"}
UNEQUAL = "Ask for nodes that are all alike, with as much as the largest needs."


def size(text: str) -> int:
    mebibytes = values.mebibytes(text, 1)
    if text.isdecimal() and 0 < int(text) < values.MIB:
        raise PoolError(f"{text} with no unit counts bytes", f"Write {text}mb or {text}gb.")
    return mebibytes


def each_setting(apply: Callable[[Request, str, str], list[str]], separator: str) -> Option:
    """For lists of NAME=VALUE. `apply` returns the parts that it cannot honour."""

    def apply_all(request: Request, text: str) -> None:
        skipped = []
        for entry in filter(None, re.split(separator, text)):
            name, _, value = entry.partition("=")
            skipped += apply(request, name.strip().lower(), value.strip())
        if skipped:
            raise Unhonoured(f"this pool has nothing like {', '.join(skipped)}; any other part holds")

    return Option(apply_all)


def set_resource(request: Request, name: str, value: str) -> list[str]:
    match name:
        case "nodes" | "select":
            return set_chunks(request, name, value)
        case "walltime":
            request.seconds = values.clock_seconds(value.partition(".")[0], WALL_TIME, "12:00:00")
        case "mem" | "pmem":
            request.memory = "job" if name == "mem" else "cpu", size(value)
        case "vmem" | "pvmem":
            request.virtual_memory = "job" if name == "vmem" else "cpu", size(value)
        case "ncpus" | "ppn":
            request.cpus_per_node = values.count(value)
        case "procs":
            request.tasks = values.count(value)
        case "gpus" | "ngpus":
            request.gpus = "node", values.count(value, 0)
        case "file":
            request.disk = size(value)
        case "wd":
            request.directory = "."
        case "host":
            request.hosts = values.host_names(value)
        case _:
            return [] if (name, value) in (("place", "free"), ("place", "shared")) else [f"{name}={value}".rstrip("=")]
    return []


def set_chunks(request: Request, name: str, value: str) -> list[str]:
    """`nodes=2:ppn=4`, `nodes=a:ppn=4+b:ppn=4` or `select=2:ncpus=4:mem=8gb`."""
    nodes, hosts, descriptions = 0, [], set()
    for chunk in value.split("+"):
        head, *rest = ["1", *chunk.split(":")] if "=" in chunk.partition(":")[0] else chunk.split(":")
        is_number = not head[:1].isalpha()
        nodes += values.count(head) if is_number else 1
        hosts += [] if is_number else values.host_names(head)
        descriptions.add(tuple(sorted(rest)))
    if len(descriptions) > 1:
        raise PoolError("its nodes differ", UNEQUAL)
    request.nodes, request.hosts, skipped = nodes, hosts, []
    request.tasks = request.cpus_per_task = request.cpus_per_node = 0
    request.tasks_per_node = int(name == "select")  # PBS Pro lists a chunk once in the node file; TORQUE each core
    for entry in descriptions.pop():
        key, _, amount = entry.partition("=")
        match key.lower():
            case "mpiprocs":
                request.tasks_per_node = values.count(amount, 0)
            case "ompthreads":
                request.cpus_per_task = values.count(amount)
            case "mem" if name == "select":
                request.memory = "node", size(amount)
            case other:
                skipped += [entry] if other in ("nodes", "select") else set_resource(request, other, amount)
    return skipped


def set_attribute(request: Request, name: str, value: str) -> list[str]:
    if name == "depend":
        values.set_dependencies(request, value)
    elif name == "max_run_subjobs":
        request.throttle = values.count(value)
    elif name in ("stagein", "stageout"):
        raise PoolError(f"{name} is not implemented", "Copy the files in the script, or use --transfer.")
    elif name == "block" and value.lower() != "false":
        raise PoolError("block is not implemented", "Add --condor 'log = FILE', and run condor_wait FILE.")
    elif name != "block":
        return [f"{name}={value}"]
    return []


def set_array(separator: str) -> Option:
    def apply(request: Request, text: str) -> None:
        values.set_array(request, text)
        request.array_separator = separator

    return Option(apply)


def joined_stream(text: str) -> str:
    if (stream := {"oe": "output", "eo": "error", "n": ""}.get(text.lower())) is None:
        raise PoolError(f"{text!r} is not oe, eo or n")
    return stream


def yes_or_no(text: str) -> bool:
    if text.lower() not in ("y", "n", "yes", "no"):
        raise PoolError(f"{text!r} is not y or n")
    return text[0] in "yY"


def mail_events(text: str) -> set[str]:
    if not re.fullmatch("[abefjnp,]+", text):
        raise PoolError(f"{text!r} is not n, or some of a, b and e")
    return {MAIL_EVENTS[letter] for letter in text.replace("f", "a") if letter in MAIL_EVENTS}


def start_time(text: str) -> int:
    """[[[[CC]YY]MM]DD]hhmm[.SS]. A time that has passed means the next day, month or year."""
    found = re.fullmatch(r"((?:[0-9]{2}){2,6})(?:\.([0-9]{2}))?", text)
    digits = found[1] if found else ""
    now = time.time()
    for days in range(367 if found else 0):
        whole = time.strftime("%Y%m%d%H%M", time.localtime(now + days * 86400))[: 12 - len(digits)] + digits
        try:
            moment = time.mktime(time.strptime(whole + (text[-2:] if "." in text else "00"), "%Y%m%d%H%M%S"))
        except ValueError:
            continue
        if moment >= now - 60 or len(digits) > 8:
            return int(moment)
    raise PoolError(f"{text!r} is not a time", "Write [[[[CC]YY]MM]DD]hhmm[.SS].")


def without_host(text: str) -> str:
    return re.sub(r"^[\w.-]+:(?=[/$~])", "", text)


def words(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError:
        raise PoolError("a quote is never closed") from None


OPTIONS = {
    "-N": sets("name"),
    "-l": each_setting(set_resource, ","),
    "-W": each_setting(set_attribute, r",(?=\w+=)"),
    "-t": set_array("-"),
    "-J": set_array("."),
    "-o": sets("output", without_host),
    "-e": sets("error", without_host),
    "-j": sets("joined", joined_stream),
    "-d": sets("directory"),
    "-w": sets("directory"),
    "-S": sets("interpreter", lambda text: text.partition(",")[0].partition("@")[0]),
    "-F": sets("arguments", words),
    "-V": switches("exports_all"),
    "-v": Option(lambda request, text: request.exported.update(values.variables(text))),
    "-m": sets("mail_events", mail_events),
    "-M": sets("mail_to"),
    "-a": sets("start_time", start_time),
    "-h": switches("is_held"),
    "-p": sets("priority", lambda text: values.count(text, -1024)),
    "-r": sets("may_rerun", yes_or_no),
    "-z": switches("is_quiet"),
    "-q": Option(values.set_queue),
    "-A": Option(values.set_account),
    "-P": Option(values.set_account),
    "-f": accepted(FLAG),
    "-k": unhonoured("output always goes straight to its file"),
    "-R": unhonoured("output files are never removed"),
    "-c": unhonoured("see checkpoint_exit_code, which --condor can set"),
    "-n": unhonoured("a job has its cores to itself, but not its machine", FLAG),
    "-u": refused("A job runs as whoever submits it."),
    "-I": refused("Submit a script, or use condor_run.", FLAG),
    "-X": refused("Submit a script, or use condor_run.", FLAG),
    "-C": refused("Start the directives with #PBS."),
    "-D": refused("Run the script in a container: add --condor 'container_image = IMAGE'."),
    "-L": refused("Ask with -l nodes=N:ppn=N."),
}
