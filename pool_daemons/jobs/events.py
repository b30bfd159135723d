"""The text of user log events, in HTCondor's format."""

import functools
import time
from collections.abc import Iterable

from pool_daemons.classad import Scope
from pool_daemons.jobs import values

MAX_NOTES = 8191  # characters of submit_event_notes, which are repeated for every job

SUBMIT, EXECUTE, EVICTED, TERMINATED, IMAGE_SIZE, ABORTED = 0, 1, 4, 5, 6, 9
CHECKPOINTED, GENERIC = 3, 8
SUSPENDED, UNSUSPENDED, HELD, RELEASED = 10, 11, 12, 13
GRID_UP, GRID_DOWN, GRID_SUBMIT = 25, 26, 27
NODE_EXECUTE, NODE_TERMINATED = 14, 15

NO_USAGE = "Usr 0 00:00:00, Sys 0 00:00:00"


@functools.lru_cache(maxsize=4)
def _stamp(second: int) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(second))


def event(code: int, cluster: int, proc: int, at: float, body: str) -> str:
    return f"{code:03d} ({cluster:03d}.{proc:03d}.000) {_stamp(int(at))} {body}...\n"


def line(text: str) -> str:
    """Users' and other hosts' text stays on its line, where it cannot pass for another event."""
    return text if text.isprintable() else " ".join("".join(c if c.isprintable() else " " for c in text).split())


def submitted(address: str, notes: str) -> str:
    return f"Job submitted from host: {address}\n" + (f"    {line(notes[:MAX_NOTES])}\n" if notes else "")


def executing(job: Scope, scratch: str) -> str:
    body = f"Job executing on host: {line(values.text(job, 'startdipaddr'))}\n"
    if not scratch:
        return body
    sizes = "".join(
        f"\t{name} = {values.integer(job, f'{name.lower()}provisioned')}\n" for name in ("Cpus", "Disk", "Memory")
    )
    path = line(scratch).replace('"', '\\"')
    return f'{body}\tSlotName: {line(values.text(job, "remotehost"))}\n\tCondorScratchDir = "{path}"\n{sizes}'


def image_size(job: Scope) -> str:
    kilobytes = values.integer(job, "residentsetsize")
    return (
        f"Image size of job updated: {kilobytes}\n"
        f"\t{values.integer(job, 'memoryusage')}  -  MemoryUsage of job (MB)\n"
        f"\t{kilobytes}  -  ResidentSetSize of job (KB)\n"
    )


def terminated(job: Scope, status: int, sent: int, received: int, at: float, left_behind: list[str]) -> str:
    how = f"signal {-status}" if status < 0 else f"exit-code {status}"
    moment = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(at))
    left = f"\tNot transferred from the scratch directory: {line(', '.join(left_behind))}\n" if left_behind else ""
    return (
        f"Job terminated.\n{_ending(status)}{_usage(job, 'remote', 'Run')}{_usage(job, 'cumulativeremote', 'Total')}"
        f"{_bytes('Run', sent, received)}"
        f"{_bytes('Total', values.integer(job, 'bytessent'), values.integer(job, 'bytesrecvd'))}"
        f"{_resources(job)}\n\tJob terminated of its own accord at {moment} with {how}.\n{left}"
    )


def node_terminated(node: Scope, number: int, status: int) -> str:
    usage = _usage(node, "remote", "Run") + _usage(node, "remote", "Total")
    return f"Node {number} terminated.\n{_ending(status)}{usage}"


def remarks(texts: Iterable[str]) -> str:
    return "".join([f"\t{line(text)}\n" for text in texts])


def checkpointed(job: Scope, size: int) -> str:
    return f"Job was checkpointed.\n{_usage(job, 'remote', 'Run')}\t{size}  -  Run Bytes Sent By Job For Checkpoint\n"


def evicted(job: Scope, reason: str, sent: int, received: int, status: int | None = None, saved: bool = False) -> str:
    """With a status, the program exited and the job's policy runs it again."""
    usage = _usage(job, "remote", "Run") + _bytes("Run", sent, received)
    if status is None:
        how = "(1) Job was checkpointed." if saved else "(0) CPU times"
        return f"Job was evicted.\n\t{how}\n{usage}\tReason: {line(reason)}\n{_resources(job)}"
    details = f"{usage}{_ending(status)}\t{line(reason)}\n{_resources(job)}"
    return f"Job was evicted.\n\t(0) Job terminated and was requeued\n{details}"


def aborted(reason: str) -> str:
    return f"Job was aborted.\n\t{line(reason)}\n"


def held(reason: str, code: int, subcode: int) -> str:
    return f"Job was held.\n\t{line(reason)}\n\tCode {code} Subcode {subcode}\n"


def released(reason: str) -> str:
    return f"Job was released.\n\t{line(reason)}\n"


def suspended(processes: int) -> str:
    return f"Job was suspended.\n\tNumber of processes actually suspended: {processes}\n"


def unsuspended() -> str:
    return "Job was unsuspended.\n"


def grid_submitted(resource: str, job_id: str) -> str:
    return f"Job submitted to grid resource\n    GridResource: {line(resource)}\n    GridJobId: {line(job_id)}\n"


def grid_down(resource: str, trouble: str) -> str:
    return f"Detected Down Grid Resource\n    GridResource: {line(resource)}\n    {line(trouble)}\n"


def grid_up(resource: str) -> str:
    return f"Grid Resource Back Up\n    GridResource: {line(resource)}\n"


def _ending(status: int) -> str:
    if status < 0:
        return f"\t(0) Abnormal termination (signal {-status})\n\t(0) No core file\n"
    return f"\t(1) Normal termination (return value {status})\n"


def _duration(seconds: int) -> str:
    return f"{seconds // 86400} {seconds // 3600 % 24:02d}:{seconds // 60 % 60:02d}:{seconds % 60:02d}"


def _usage(job: Scope, prefix: str, span: str) -> str:
    user, system = values.integer(job, f"{prefix}usercpu"), values.integer(job, f"{prefix}syscpu")
    remote = f"Usr {_duration(user)}, Sys {_duration(system)}" if user or system else NO_USAGE
    return f"\t\t{remote}  -  {span} Remote Usage\n\t\t{NO_USAGE}  -  {span} Local Usage\n"


def _bytes(span: str, sent: int, received: int) -> str:
    return f"\t{sent}  -  {span} Bytes Sent By Job\n\t{received}  -  {span} Bytes Received By Job\n"


def _resources(job: Scope) -> str:
    if job.lookup("cpusprovisioned") is None:
        return ""
    cpu = values.number(job, "remoteusercpu") + values.number(job, "remotesyscpu")
    load = f"{cpu / max(values.number(job, 'lastremotewallclocktime'), 1):.2f}".removesuffix(".00")
    rows = [("Cpus", "cpus", load), ("Disk (KB)", "disk", str(values.integer(job, "diskusage")))]
    rows += [("GPUs", "gpus", "")] if job.lookup("gpusprovisioned") else []
    rows += [("Memory (MB)", "memory", str(values.integer(job, "memoryusage")))]
    cells = [
        (label, used, str(values.integer(job, f"request{key}")), str(values.integer(job, f"{key}provisioned")))
        for label, key, used in rows
    ]
    # Readers find the columns by where their headings end.
    width = max(8, *(len(cell) for row in cells for cell in row[1:]))
    table = [f"\tPartitionable Resources : {'Usage':>{width}} {'Request':>{width}} {'Allocated':>{width + 1}} \n"]
    table += [
        f"\t   {label:21}: {used:>{width}} {asked:>{width}} {given:>{width + 1}} \n"
        for label, used, asked, given in cells
    ]
    return "".join(table)
