"""One job's control group, in either version of the kernel's interface."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from pool_daemons.procd import procfs
from pool_daemons.procd.confinement import Memory

MAX_INHERITED_BYTES = 8 * 1024 * 1024


def write(path: str, value: object) -> None:
    fd = procfs.patiently(os.open, path, os.O_WRONLY)
    try:
        os.write(fd, str(value).encode())
    finally:
        os.close(fd)


class Cgroup(ABC):
    """Its limits never change, and it serves one job after another, so counters are read against a baseline."""

    door: str
    charge_file: str
    limit_file: str
    no_limit: str
    events_file: str

    def __init__(
        self, directories: dict[str, str], procd_homes: set[str], on_release: Callable[["Cgroup"], None]
    ) -> None:
        self.directories = directories  # by controller
        self.on_release = on_release
        self.doors = sorted({f"{directory}/{self.door}" for directory in directories.values()})
        self.exits = [f"{directory}/{self.door}" for directory in procd_homes]
        self.limits = (0, 0.0)
        self.overran = False
        self.earlier_cpu = self.latest_cpu = (0.0, 0.0)

    def create(self, memory_bytes: int, cpus: float) -> None:
        self.limits = (memory_bytes, cpus)
        for directory in set(self.directories.values()):
            os.mkdir(directory)
        if memory_bytes > 0:
            write(self.path(self.limit_file), memory_bytes)
            self.harden_limit()
        if cpus > 0:
            self.weigh(cpus)

    def remove(self) -> None:
        for directory in set(self.directories.values()):
            with suppress(OSError):
                os.rmdir(directory)

    def path(self, name: str) -> str:
        return f"{self.directories.get(name.partition('.')[0], self.directories['memory'])}/{name}"

    def read(self, name: str) -> bytes:
        return procfs.read(self.path(name))

    @contextmanager
    def visit(self) -> Iterator[None]:
        """The memory limit is lifted meanwhile, or the job could bring the OOM killer down on procd."""
        write(self.path(self.limit_file), self.no_limit)
        try:
            for door in self.doors:
                write(door, 0)
            yield
        finally:
            for door in self.exits:
                write(door, 0)
            try:
                write(self.path(self.limit_file), self.limits[0] if self.limits[0] > 0 else self.no_limit)
            except OSError:  # v1 refuses a limit that has been passed already
                self.overran = True
                self.kill()

    def ran_out_of_memory(self) -> bool:
        return self.overran or procfs.counter(self.read(self.events_file), b"oom_kill ") > 0

    def admit(self, first_pid: int) -> None:
        self.earlier_cpu = self.latest_cpu

    def members(self) -> list[int]:
        return [pid for pid in map(int, self.read("cgroup.procs").split()) if pid]  # 0 is outside our pid namespace

    def kill(self) -> bool:
        members = self.members()
        procfs.send_signal(members)
        return bool(members)

    def cpu_seconds(self) -> tuple[float, float]:
        user, system = self.latest_cpu = self.total_cpu_seconds()
        return max(0.0, user - self.earlier_cpu[0]), max(0.0, system - self.earlier_cpu[1])

    def is_clean(self) -> bool:
        """Files that a job left in tmpfs stay charged here, and must not count against the next one."""
        allowed = min(MAX_INHERITED_BYTES, self.limits[0] // 16 or MAX_INHERITED_BYTES)
        return 0 <= int(self.read(self.charge_file) or -1) <= allowed and not self.ran_out_of_memory()

    def release(self) -> None:
        self.on_release(self)

    @abstractmethod
    def harden_limit(self) -> None: ...

    @abstractmethod
    def weigh(self, cpus: float) -> None: ...

    @abstractmethod
    def total_cpu_seconds(self) -> tuple[float, float]: ...

    @abstractmethod
    def memory(self, members: list[int]) -> Memory: ...


class CgroupV1(Cgroup):
    door = "tasks"  # a thread that moves itself skips a host-wide lock
    charge_file = "memory.usage_in_bytes"
    limit_file = "memory.limit_in_bytes"
    no_limit = "-1"
    events_file = "memory.oom_control"

    def harden_limit(self) -> None:
        write(self.path("memory.swappiness"), 0)

    def weigh(self, cpus: float) -> None:
        write(self.path("cpu.shares"), round(min(max(1024 * cpus, 2), 262144)))

    def total_cpu_seconds(self) -> tuple[float, float]:
        ticks = self.read("cpuacct.stat")
        user, system = (procfs.counter(ticks, label) / procfs.TICKS_PER_SECOND for label in (b"user ", b"system "))
        return user, system

    def memory(self, members: list[int]) -> Memory:
        return memory_from(self.read("memory.stat"), b"total_rss ", b"total_shmem ", b"total_mapped_file ")


class CgroupV2(Cgroup):
    door = "cgroup.procs"
    charge_file = "memory.current"
    limit_file = "memory.max"
    no_limit = "max"
    events_file = "memory.events"

    def harden_limit(self) -> None:
        write(self.path("memory.oom.group"), 1)
        with suppress(FileNotFoundError):  # a kernel that does not account for swap
            write(self.path("memory.swap.max"), 0)

    def weigh(self, cpus: float) -> None:
        with suppress(FileNotFoundError):  # systemd does not always delegate this controller to users
            write(self.path("cpu.weight"), round(min(max(100 * cpus, 1), 10000)))

    def kill(self) -> bool:
        populated = super().kill()
        if populated:
            with suppress(FileNotFoundError):  # before Linux 5.14
                write(self.path("cgroup.kill"), 1)
        return populated

    def total_cpu_seconds(self) -> tuple[float, float]:
        times = self.read("cpu.stat")
        return procfs.counter(times, b"user_usec ") / 1e6, procfs.counter(times, b"system_usec ") / 1e6

    def memory(self, members: list[int]) -> Memory:
        return memory_from(self.read("memory.stat"), b"anon ", b"shmem ", b"file_mapped ")


def memory_from(stat: bytes, anonymous: bytes, shared: bytes, mapped: bytes) -> Memory:
    return Memory(procfs.counter(stat, anonymous) + procfs.counter(stat, shared), procfs.counter(stat, mapped))
