"""Confinement without cgroups. Procd is a subreaper, so every process of a job stays among its descendants."""

import os
import time
from contextlib import AbstractContextManager, nullcontext
from typing import Literal

from pool_daemons.procd import procfs
from pool_daemons.procd.confinement import Memory
from pool_daemons.procd.marks import Marks


class Tree:
    def __init__(self, forest: "Forest", memory_bytes: int) -> None:
        self.forest = forest
        self.memory_bytes = memory_bytes
        self.doors: list[str] = []
        self.serial = forest.marks.new_serial()
        self.start_tick = int(time.clock_gettime(time.CLOCK_BOOTTIME) * procfs.TICKS_PER_SECOND)
        self.session = 0
        self.roots: set[int] = set()  # procd's children that belong to this job
        self.ending = False
        self.reaped_user = self.reaped_system = 0.0

    def visit(self) -> AbstractContextManager[None]:
        return nullcontext()

    def admit(self, first_pid: int) -> None:
        self.session = first_pid
        self.forest.assign(first_pid, self)

    def members(self) -> list[int]:
        return procfs.with_descendants(self.roots)

    def kill(self) -> bool:
        members = self.members()
        procfs.send_signal(members)
        return bool(members)

    def cpu_seconds(self) -> tuple[float, float]:
        stats = [stat for pid in self.members() if (stat := procfs.stat(pid))]
        return (
            self.reaped_user + sum(stat.user_seconds for stat in stats),
            self.reaped_system + sum(stat.system_seconds for stat in stats),
        )

    def memory(self, members: list[int]) -> Memory:
        statuses = {pid: procfs.read(f"/proc/{pid}/status") for pid in members}
        used = {pid: sum_bytes(status, b"RssAnon:", b"RssShmem:") for pid, status in statuses.items()}
        # Forked processes share pages. Counting them once is slow, so it is done when the job looks too large.
        if len(members) > 1 and sum(used.values()) > self.memory_bytes:
            for pid in members:
                used[pid] = (
                    sum_bytes(procfs.read(f"/proc/{pid}/smaps_rollup"), b"Pss_Anon:", b"Pss_Shmem:") or used[pid]
                )
        return Memory(sum(used.values()), sum(sum_bytes(status, b"RssFile:") for status in statuses.values()))

    def ran_out_of_memory(self) -> bool:
        return False

    def release(self) -> None:
        del self.forest.trees[self.serial]


def sum_bytes(text: bytes, *labels: bytes) -> int:
    return 1024 * sum(procfs.counter(text, label) for label in labels)


class Forest:
    name: Literal["cgroup v2", "cgroup v1", "process tree"] = "process tree"

    def __init__(self, marks: Marks, helper_pids: set[int]) -> None:
        self.marks = marks
        self.helper_pids = helper_pids
        self.trees: dict[int, Tree] = {}
        self.owners: dict[int, Tree] = {}
        self.children_file = f"/proc/self/task/{os.getpid()}/children"

    def enclose(self, memory_bytes: int, cpus: float) -> Tree:
        tree = Tree(self, memory_bytes)
        self.trees[tree.serial] = tree
        self.marks.mark_next_child(tree.serial)
        return tree

    def assign(self, pid: int, tree: Tree) -> None:
        self.owners[pid] = tree
        tree.roots.add(pid)

    def adopt_orphans(self) -> None:
        for pid in set(map(int, procfs.read(self.children_file).split())).difference(self.owners, self.helper_pids):
            suspects = self.suspects(pid)
            if len(suspects) == 1 or (suspects and all(tree.ending for tree in suspects)):
                self.assign(pid, suspects[0])
            elif not suspects:
                procfs.send_signal(procfs.with_descendants([pid]))

    def suspects(self, pid: int) -> list[Tree]:
        """The jobs that may have left this orphan. One that shed its mark and session outlives all but the last."""
        serial = self.marks.serial_of(pid)
        if serial is not None:
            return [self.trees[serial]] if serial in self.trees else []
        stat = procfs.stat(pid)
        if stat is None:
            return []
        older = [tree for tree in self.trees.values() if tree.start_tick <= stat.start_tick]
        return [tree for tree in older if tree.session == stat.session] or older

    def reap(self, pid: int) -> tuple[int, int]:
        tree = self.owners.pop(pid, None)
        if tree is None and pid not in self.helper_pids and len(suspects := self.suspects(pid)) == 1:
            tree = suspects[0]
        _, status, usage = os.wait4(pid, 0)
        if tree:
            tree.roots.discard(pid)
            tree.ending |= pid == tree.session
            tree.reaped_user += usage.ru_utime
            tree.reaped_system += usage.ru_stime
        return status, usage.ru_maxrss * 1024

    def close(self) -> None:
        pass
