"""The options of Slurm's sbatch, and condor_qsub's own."""

from __future__ import annotations

import re
import time

from pool_daemons.batch import values
from pool_daemons.batch.options import FLAG, OPTIONAL, Option, accepted, refused, sets, switches, unhonoured
from pool_daemons.batch.request import Request, Unhonoured
from pool_daemons.errors import PoolError

WITHOUT_DAYS = {1: (60,), 2: (60, 1), 3: (3600, 60, 1)}
AFTER_DAYS = {1: (3600,), 2: (3600, 60), 3: (3600, 60, 1)}
UNITS = {"": 1, "second": 1, "minute": 60, "hour": 3600, "day": 86400, "week": 604800}
NAMED_TIMES = {"midnight": "00:00", "tomorrow": "00:00", "noon": "12:00", "fika": "15:00", "teatime": "16:00"}
MAIL_EVENTS = {"BEGIN": {"begin"}, "END": {"end"}, "FAIL": {"fail"}, "TIME_LIMIT": {"fail"}, "NONE": set[str]()}
MAIL_EVENTS["ALL"] = {"end", "fail"}


def time_limit(text: str) -> int:
    if text.upper() in ("UNLIMITED", "INFINITE", "-1"):
        return 0
    days, dash, clock = text.rpartition("-")
    seconds = values.clock_seconds(clock, AFTER_DAYS if dash else WITHOUT_DAYS, "1-12:00:00")
    return seconds + (values.count(days, 0) * 86400 if dash else 0)


def start_time(text: str) -> int:
    now, text = time.time(), NAMED_TIMES.get(text.lower(), text)
    if found := re.fullmatch(rf"now(?:\+([0-9]{{1,9}})({'|'.join(UNITS)})s?)?", text.lower()):
        return int(now) + int(found[1] or 0) * UNITS[found[2] or ""]
    is_clock = re.match(r"\d\d?:", text)
    for later in (0, 86400):
        whole = time.strftime("%Y-%m-%dT", time.localtime(now + later)) + text if is_clock else text
        form = "%Y-%m-%d" + ("", "T%H:%M", "T%H:%M:%S")[min(whole.count(":"), 2)]
        try:
            moment = time.mktime(time.strptime(whole, form))
        except ValueError:
            raise PoolError(f"{text!r} is not a time", "Write now+2hours, 16:00 or 2030-01-20T16:00.") from None
        if moment >= now:
            break
    return int(moment)


def memory(scope: str) -> Option:
    def apply(request: Request, text: str) -> None:
        request.memory = scope, values.mebibytes(text, values.MIB)
        if not request.memory[1]:
            raise Unhonoured("a job cannot have all of a machine's memory, so it gets the default. Ask for a size")

    return Option(apply)


def set_gpus(request: Request, scope: str, text: str) -> None:
    """`2`, `a100:2` or `a100`"""
    model, _, number = text.rpartition(":") if text.rpartition(":")[2].isdecimal() else (text, "", "1")
    request.gpus = scope, values.count(number, 0)
    if model:
        raise Unhonoured(f"it gets GPUs of any model, not only {model}. Add --condor 'require_gpus = ...'")


def gpus(scope: str) -> Option:
    return Option(lambda request, text: set_gpus(request, scope, text))


def set_gres(request: Request, text: str) -> None:
    entries = [entry.removeprefix("gres:").partition(":") for entry in text.split(",")]
    for name, _, amount in entries:
        if name.lower() == "gpu":
            set_gpus(request, "node", amount)
    if others := [name for name, _, _ in entries if name.lower() not in ("gpu", "none")]:
        raise Unhonoured(f"for a resource such as {others[0]}, add --condor 'request_NAME = N'")


def set_export(request: Request, text: str) -> None:
    named = values.variables(text)
    request.exports_all = any(name.upper() == "ALL" for name in named)
    request.exported = {name: value for name, value in named.items() if name.upper() not in ("ALL", "NONE", "NIL")}


def set_mail(request: Request, text: str) -> None:
    kinds = text.upper().split(",")
    request.mail_events = {event for kind in kinds for event in MAIL_EVENTS.get(kind, ())}
    if unknown := [kind for kind in kinds if kind not in MAIL_EVENTS]:
        raise Unhonoured(f"no mail is sent for {', '.join(unknown)}")


def licences(text: str) -> list[str]:
    found = [re.fullmatch(r"([A-Za-z_]\w*)(?:@[\w.-]+)?(:[0-9]+)?", entry, re.ASCII) for entry in text.split(",")]
    if not all(found):
        raise PoolError(f"{text!r} is not a list of NAME or NAME:COUNT")
    return [each[1] + (each[2] or "") for each in found if each]


def appends(text: str) -> bool:
    if text.lower() not in ("append", "truncate"):
        raise PoolError(f"{text!r} is not append or truncate")
    return text.lower() == "append"


def set_transfers(request: Request, text: str) -> None:
    request.transfers = [*(request.transfers or ()), *filter(None, text.split(","))]


def set_removal(request: Request, text: str) -> None:
    if text.lower() != "yes":
        raise Unhonoured("a job whose dependency can never be met is always removed")


PLACEMENT = (
    "distribution sockets-per-node cores-per-socket threads-per-core extra-node-info ntasks-per-core ntasks-per-socket "
    "hint mem-bind gpu-bind gres-flags core-spec thread-spec switches network cpu-freq gpu-freq gpus-per-socket"
)
ADMINISTRATION = (
    "qos reservation clusters cluster-constraint wckey mcs-label profile acctg-freq power delay-boot bb bbf deadline"
)
NOT_PLACED = "this pool does not place tasks on particular cores, sockets or switches"
LONG_OPTIONS = {
    "job-name": sets("name"),
    "nodes": sets("nodes", lambda text: values.count(text.partition("-")[0])),
    "ntasks": sets("tasks", values.count),
    "ntasks-per-node": sets("tasks_per_node", values.count),
    "tasks-per-node": sets("tasks_per_node", values.count),
    "cpus-per-task": sets("cpus_per_task", values.count),
    "cpus-per-gpu": sets("cpus_per_gpu", values.count),
    "mincpus": sets("cpus_per_node", values.count),
    "mem": memory("node"),
    "mem-per-cpu": memory("cpu"),
    "mem-per-gpu": memory("gpu"),
    "tmp": sets("disk", lambda text: values.mebibytes(text, values.MIB)),
    "gres": Option(set_gres),
    "gpus": gpus("job"),
    "gpus-per-node": gpus("node"),
    "gpus-per-task": gpus("task"),
    "time": sets("seconds", time_limit),
    "nodelist": sets("hosts", values.host_names),
    "exclude": sets("avoided_hosts", values.host_names),
    "licenses": sets("licences", licences),
    "array": Option(values.set_array),
    "dependency": Option(values.set_dependencies),
    "kill-on-invalid-dep": Option(set_removal),
    "begin": sets("start_time", start_time),
    "hold": switches("is_held"),
    "requeue": switches("may_rerun"),
    "no-requeue": switches("may_rerun", False),
    "nice": Option(
        lambda request, text: setattr(request, "priority", -values.count(text or "100", -(2**31))), OPTIONAL
    ),
    "input": sets("input"),
    "output": sets("output"),
    "error": sets("error"),
    "open-mode": sets("appends", appends),
    "chdir": sets("directory"),
    "workdir": sets("directory"),
    "export": Option(set_export),
    "mail-type": Option(set_mail),
    "mail-user": sets("mail_to"),
    "partition": Option(values.set_queue),
    "account": Option(values.set_account),
    "wrap": accepted(),  # it stands in for the script
    "quiet": switches("is_quiet"),
    "test-only": switches("is_dry_run"),
    **dict.fromkeys(("parsable", "verbose", "ignore-pbs", "oversubscribe", "use-min-nodes"), accepted(FLAG)),
    **dict.fromkeys(("comment", "time-min", "wait-all-nodes"), accepted()),
    **dict.fromkeys(PLACEMENT.split(), unhonoured(NOT_PLACED)),
    **dict.fromkeys(("contiguous", "spread-job", "overcommit"), unhonoured(NOT_PLACED, FLAG)),
    **dict.fromkeys(ADMINISTRATION.split(), unhonoured("this pool has nothing like it")),
    **dict.fromkeys(("reboot", "no-kill", "propagate"), unhonoured("this pool has nothing like it", OPTIONAL)),
    **dict.fromkeys(("constraint", "prefer"), unhonoured("to choose machines, add --condor 'requirements = ...'")),
    "exclusive": unhonoured("a job has its cores to itself, but not its machine", OPTIONAL),
    "signal": unhonoured("a job gets SIGTERM at its time limit, and nothing before"),
    "priority": unhonoured("use --nice to order your own jobs"),
    "get-user-env": unhonoured("start the script with #!/bin/bash -l to read your profile", OPTIONAL),
    "wait": refused("Add --condor 'log = FILE', and run condor_wait FILE.", FLAG),
    "container": refused("Add --condor 'container_image = IMAGE'."),
    "nodefile": refused("Use --nodelist."),
    "ntasks-per-gpu": refused("Use --ntasks."),
    "export-file": refused("Use --export."),
    **dict.fromkeys(("uid", "gid"), refused("A job runs as whoever submits it.")),
    # condor_qsub's own
    "condor": Option(lambda request, text: request.submit_lines.append(text)),
    "transfer": Option(set_transfers, OPTIONAL),
    "dry-run": switches("is_dry_run"),
}
SHORT_NAMES = (
    "J:job-name N:nodes n:ntasks c:cpus-per-task G:gpus t:time w:nodelist x:exclude L:licenses a:array d:dependency "
    "b:begin H:hold i:input o:output e:error D:chdir p:partition A:account Q:quiet v:verbose s:oversubscribe q:qos "
    "m:distribution B:extra-node-info S:core-spec M:clusters O:overcommit k:no-kill C:constraint F:nodefile"
)
OPTIONS = {f"--{name}": option for name, option in LONG_OPTIONS.items()}
OPTIONS |= {f"-{pair[0]}": LONG_OPTIONS[pair[2:]] for pair in SHORT_NAMES.split()}
