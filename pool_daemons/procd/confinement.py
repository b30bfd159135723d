"""What procd needs from a way of holding a job's processes together."""

from contextlib import AbstractContextManager
from typing import Literal, Protocol

from msgspec import Struct


class Memory(Struct):
    used_bytes: int
    mapped_file_bytes: int  # resident, but the kernel can reclaim it


class Enclosure(Protocol):
    """The processes of one job."""

    doors: list[str]  # files to which the first process writes 0 to get in

    def visit(self) -> AbstractContextManager[None]:
        """Puts procd itself inside for a moment, so that a child is born there."""

    def admit(self, first_pid: int) -> None: ...

    def members(self) -> list[int]: ...

    def kill(self) -> bool:
        """Sends SIGKILL to every member; false if none is left."""

    def cpu_seconds(self) -> tuple[float, float]:
        """User and system time, of members past and present."""

    def memory(self, members: list[int]) -> Memory: ...

    def ran_out_of_memory(self) -> bool: ...

    def release(self) -> None: ...


class Confinement(Protocol):
    name: Literal["cgroup v2", "cgroup v1", "process tree"]

    def enclose(self, memory_bytes: int, cpus: float) -> Enclosure:
        """For the next child that procd starts."""

    def adopt_orphans(self) -> None:
        """Brings every enclosure's members up to date."""

    def reap(self, pid: int) -> tuple[int, int]:
        """Waits for a child that has ended. Gives its wait status and its peak resident bytes."""

    def close(self) -> None: ...
