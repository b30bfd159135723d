"""Which daemons run. The master's lock is never taken, even for a moment: a starting master would find it held."""

import json
import os
import re
from collections.abc import Collection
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
        daemons.query_failure = _query_failure(configuration, daemons.states.keys())
    return daemons


def _query_failure(configuration: Configuration, running: Collection[str]) -> str:
    def ask(program: str, *options: str) -> tuple[str, str]:
        answer, failure = run([os.path.join(configuration.text("BIN"), program), *options], configuration.path)
        return answer, failure and f"{program} fails: {failure}"

    own_name = json.dumps(configuration.text("FULL_HOSTNAME"))
    slots, failure = ask("condor_status", "-constraint", f"Machine == {own_name}", "-af", "Name")
    if not failure and "startd" in running and not slots.strip():
        return "condor_startd runs, but the collector lists none of its slots"
    return failure or (ask("condor_q", "-totals")[1] if "schedd" in running else "")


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
