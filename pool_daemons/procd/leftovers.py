"""Ending what an earlier procd of this pool left running when it was killed."""

import os
import time
from contextlib import suppress

from pool_daemons.procd import procfs
from pool_daemons.procd.hierarchy import existing_cgroups
from pool_daemons.procd.marks import Marks
from pool_daemons.procd.settings import Settings

PATIENCE_SECONDS = 5  # a process stuck in the kernel dies before it runs any more of its own code


def kill_leftovers(settings: Settings, marks: Marks) -> int:
    """Returns how many processes there were."""
    cgroups = existing_cgroups(settings.pool_id)
    killed: set[int] = set()
    deadline = time.monotonic() + PATIENCE_SECONDS
    while (found := find_leftovers(settings, marks, cgroups)) and time.monotonic() < deadline:
        procfs.send_signal(found)
        killed |= found
        time.sleep(0.01)
    for directory in cgroups:
        with suppress(OSError):
            os.rmdir(directory)
    return len(killed)


def find_leftovers(settings: Settings, marks: Marks, cgroups: list[str]) -> set[int]:
    scratch_variable = b"\0_CONDOR_SCRATCH_DIR=" + os.fsencode(os.path.join(settings.execute, ""))

    def is_ours(pid: int) -> bool:
        if marks.serial_of(pid) is not None:
            return True
        with suppress(OSError):
            names_ours = scratch_variable in b"\0" + procfs.read(f"/proc/{pid}/environ")
            return names_ours and os.path.samefile(f"/proc/{pid}/root{settings.execute}", settings.execute)
        return False

    found = {int(pid) for directory in cgroups for pid in procfs.read(f"{directory}/cgroup.procs").split()}
    found.update(pid for name in os.listdir("/proc") if name.isdigit() and is_ours(pid := int(name)))
    if is_ours(master := os.getppid()):  # a job started this master, and the daemons inherit its signs
        found.difference_update(procfs.with_descendants([master]))
    return {pid for pid in found if (stat := procfs.stat(pid)) and not stat.ended}
