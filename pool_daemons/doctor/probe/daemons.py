"""Which daemons run. The master's lock is never taken, even for a moment: a starting master would find it held."""

import os
import re
from contextlib import suppress

from pool_daemons.doctor.facts import Configuration, Daemons
from pool_daemons.doctor.probe.reading import run, text_of


def gather(configuration: Configuration) -> Daemons:
    os.stat("/proc/1/stat")  # raises where other users' processes are hidden
    processes = _condor_processes()
    holders = _lock_holders(os.path.join(configuration.text("LOCK"), "InstanceLock"))
    master = next((pid for pid in holders if pid in processes and processes[pid][0] == "master"), None)
    daemons = Daemons()
    if master is None:
        return daemons
    daemons.states = {name: state for pid, (name, state, parent) in processes.items() if master in (pid, parent)}
    if configuration.is_trusted and configuration.is_complete and "T" not in daemons.states.values():
        queries = [["condor_status", "-total"]] + [["condor_q", "-totals"]] * ("schedd" in daemons.states)
        for program, option in queries:
            if failure := run([os.path.join(configuration.text("BIN"), program), option], configuration.path)[1]:
                daemons.query_failure = f"{program} fails: {failure}"
                break
    return daemons


def _lock_holders(path: str) -> list[str]:
    """Our master writes its pid into the file. HTCondor's only locks it."""
    if not os.path.exists(path):
        return []
    return text_of(path).split() or re.findall(rf"(\d+) \w+:\w+:{os.stat(path).st_ino} ", text_of("/proc/locks"))


def _condor_processes() -> dict[str, tuple[str, str, str]]:
    """Each one's name, state and parent, by pid."""
    found = {}
    for pid in filter(str.isdecimal, os.listdir("/proc")):
        with suppress(OSError):  # it has ended
            if status := re.match(r"\d+ \(condor_.*\) ([^Z]) (\d+)", text_of(f"/proc/{pid}/stat")):
                program = re.split("[\0 ]", text_of(f"/proc/{pid}/cmdline"))[0]  # the name in stat is cut short
                found[pid] = os.path.basename(program).removeprefix("condor_"), status[1], status[2]
    return found
