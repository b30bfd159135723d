"""The pool's branch of the cgroup tree, under procd's own cgroup, and the idle job cgroups kept in it."""

import errno
import itertools
import os
from contextlib import suppress
from typing import Literal

from pool_daemons.procd import procfs
from pool_daemons.procd.cgroups import Cgroup, CgroupV1, CgroupV2, write
from pool_daemons.procd.marks import NO_JOB, Marks
from pool_daemons.procd.mounts import read_mounts

V1_CONTROLLERS = ("memory", "cpu", "cpuacct")
UNIFIED = ""
DAEMONS_LEAF = "pool-daemons"
MAX_IDLE_CGROUPS = 64


def own_cgroups() -> dict[str, str]:
    """The directory of this process's cgroup for each v1 controller, and for the unified tree."""
    mounts = read_mounts()
    found = {}
    for line in os.fsdecode(procfs.read("/proc/self/cgroup")).splitlines():
        _, controllers, path = line.split(":", 2)
        for controller, mount in itertools.product(controllers.split(","), mounts):
            serves = mount.kind == "cgroup" and controller in mount.options if controller else mount.kind == "cgroup2"
            inside = os.path.relpath(path, mount.root)
            if serves and not inside.startswith(".."):
                found[controller] = os.path.normpath(os.path.join(mount.point, inside))
    return found


def parent_cgroups() -> tuple[type[Cgroup], dict[str, str]]:
    """Where the branch goes, by controller; nowhere if the host has no memory controller."""
    own = own_cgroups()
    if all(controller in own for controller in V1_CONTROLLERS):
        return CgroupV1, {controller: own[controller] for controller in V1_CONTROLLERS}
    if UNIFIED in own:
        parent = own[UNIFIED].removesuffix(f"/{DAEMONS_LEAF}")
        if b"memory" in procfs.read(f"{parent}/cgroup.controllers").split():
            return CgroupV2, {"memory": parent}
    return CgroupV2, {}


def branch_prefix(pool_id: int) -> str:
    return f"pool-jobs-{pool_id:08x}-"


def existing_cgroups(pool_id: int) -> list[str]:
    """Every directory of this pool's branches, innermost first."""
    found = []
    for parent in set(parent_cgroups()[1].values()):
        with suppress(OSError):
            for name in os.listdir(parent):
                if name.startswith(branch_prefix(pool_id)):
                    found += [directory for directory, _, _ in os.walk(f"{parent}/{name}", topdown=False)]
    return found


def pass_controllers_down(directory: str) -> None:
    offered = procfs.read(f"{directory}/cgroup.controllers").decode().split()
    write(f"{directory}/cgroup.subtree_control", " ".join(f"+{name}" for name in ("memory", "cpu") if name in offered))


def vacate(directory: str) -> None:
    """In v2 a cgroup with processes cannot pass controllers down, so the pool's daemons move to a leaf."""
    if not os.path.exists(f"{directory}/cgroup.type"):  # the root cgroup is exempt
        return
    while residents := set(map(int, procfs.read(f"{directory}/cgroup.procs").split())):
        strangers = residents.difference(procfs.with_descendants([os.getppid()]))
        if any(pid == 0 or procfs.stat(pid) for pid in strangers):
            raise OSError(errno.EBUSY, "other programs share this cgroup", directory)
        os.makedirs(f"{directory}/{DAEMONS_LEAF}", exist_ok=True)
        for pid in residents:
            with suppress(ProcessLookupError):
                write(f"{directory}/{DAEMONS_LEAF}/cgroup.procs", pid)


class Hierarchy:
    def __init__(self, pool_id: int, marks: Marks) -> None:
        """Raises OSError if this process may not make cgroups with memory limits."""
        self.kind, parents = parent_cgroups()
        if not parents:
            raise OSError(errno.ENOENT, "no cgroup memory controller is available")
        self.name: Literal["cgroup v2", "cgroup v1", "process tree"]
        self.name = "cgroup v1" if self.kind is CgroupV1 else "cgroup v2"
        self.branches = {key: f"{parent}/{branch_prefix(pool_id)}{os.getpid()}" for key, parent in parents.items()}
        self.numbers = itertools.count(1)
        self.idle: list[Cgroup] = []
        marks.mark_next_child(NO_JOB)
        try:
            for branch in self.branches.values():
                os.makedirs(branch, exist_ok=True)
            if self.kind is CgroupV2:
                vacate(parents["memory"])
                pass_controllers_down(parents["memory"])
                pass_controllers_down(self.branches["memory"])
            own = own_cgroups()
            self.homes = {own[UNIFIED if self.kind is CgroupV2 else controller] for controller in parents}
            self.enclose(2**30, 1.0).remove()
        except OSError:
            self.close()
            raise

    def enclose(self, memory_bytes: int, cpus: float) -> Cgroup:
        for index, cgroup in enumerate(self.idle):
            if cgroup.limits == (memory_bytes, cpus):
                return self.idle.pop(index)
        name = f"job{next(self.numbers)}"
        cgroup = self.kind(
            {key: f"{branch}/{name}" for key, branch in self.branches.items()}, self.homes, self.take_back
        )
        try:
            cgroup.create(memory_bytes, cpus)
        except OSError:
            cgroup.remove()
            raise
        return cgroup

    def take_back(self, cgroup: Cgroup) -> None:
        if not cgroup.is_clean():
            cgroup.remove()
            return
        self.idle.append(cgroup)
        if len(self.idle) > MAX_IDLE_CGROUPS:
            self.idle.pop(0).remove()

    def adopt_orphans(self) -> None:
        """They never leave their cgroup."""

    def reap(self, pid: int) -> tuple[int, int]:
        _, status, usage = os.wait4(pid, 0)
        return status, usage.ru_maxrss * 1024

    def close(self) -> None:
        for cgroup in self.idle:
            cgroup.remove()
        for branch in set(self.branches.values()):
            with suppress(OSError):
                os.rmdir(branch)
