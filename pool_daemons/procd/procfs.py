"""What /proc says about a process. One that has gone reads as empty."""

import os
import signal
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TypeVar

from msgspec import Struct

from pool_daemons.shortages import NO_DESCRIPTORS

TICKS_PER_SECOND = os.sysconf("SC_CLK_TCK")

Result = TypeVar("Result")
complain: Callable[[str], object] = print  # procd puts its log here


class Stat(Struct):
    """Times include those of the children that the process has waited for."""

    ended: bool
    session: int
    user_seconds: float
    system_seconds: float
    start_tick: int


def patiently(call: Callable[..., Result], *arguments: object) -> Result:
    """Wait out a want of descriptors: to give up would lose a job's processes. `Loop` sees that it is not ours."""
    has_complained = False
    while True:
        try:
            return call(*arguments)
        except OSError as error:
            if error.errno not in NO_DESCRIPTORS:
                raise
            if not has_complained:
                complain(f"ERROR: no job can start or end for now: {error}")
        has_complained = True
        time.sleep(0.1)


def read(path: str) -> bytes:
    """A file under /proc or /sys, at a third of the cost of open()."""
    try:
        fd = patiently(os.open, path, os.O_RDONLY)
        try:
            data = b""
            while more := os.read(fd, 16384):
                data += more
            return data
        finally:
            os.close(fd)
    except (FileNotFoundError, ProcessLookupError, PermissionError):
        return b""


def counter(text: bytes, label: bytes) -> int:
    """The number after `label` at the start of a line; 0 if there is none."""
    words = (b"\n" + text).partition(b"\n" + label)[2].split(None, 1)
    return int(words[0]) if words and words[0].isdigit() else 0


def stat(pid: int) -> Stat | None:
    fields = read(f"/proc/{pid}/stat").rpartition(b")")[2].split()
    if not fields:
        return None
    user, system, children_user, children_system = (int(field) / TICKS_PER_SECOND for field in fields[11:15])
    ended = fields[0] in b"ZX" and int(fields[17]) <= 1  # a zombie's other threads may still run
    return Stat(ended, int(fields[3]), user + children_user, system + children_system, int(fields[19]))


def children(pid: int) -> list[int]:
    try:
        threads = patiently(os.listdir, f"/proc/{pid}/task")
    except OSError:
        return []
    return [int(child) for thread in threads for child in read(f"/proc/{pid}/task/{thread}/children").split()]


def with_descendants(roots: Iterable[int]) -> list[int]:
    found = list(roots)
    for pid in found:
        found += children(pid)
    return found


def send_signal(pids: Iterable[int], number: int = signal.SIGKILL) -> None:
    for pid in pids:
        with suppress(ProcessLookupError, PermissionError):  # gone, or a setuid program in a personal pool
            os.kill(pid, number)
