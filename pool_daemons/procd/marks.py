"""A number that every process of a job inherits, even through setsid, a double fork and a cleared environment.

It is kept as the soft limit on file locks, which Linux has passed to children but not enforced since 2.4.25.
"""

import resource

from pool_daemons.procd import procfs

RLIMIT_LOCKS = 10  # the resource module does not name it
SERIAL_BITS = 30
NO_JOB = 0


class Marks:
    def __init__(self, pool_id: int) -> None:
        self.prefix = 1 << 32 | pool_id
        self.usable = resource.getrlimit(RLIMIT_LOCKS)[1] == resource.RLIM_INFINITY
        self.last_serial = NO_JOB

    def new_serial(self) -> int:
        self.last_serial = self.last_serial % ((1 << SERIAL_BITS) - 1) + 1
        return self.last_serial

    def mark_next_child(self, serial: int) -> None:
        if self.usable:
            resource.setrlimit(RLIMIT_LOCKS, (self.prefix << SERIAL_BITS | serial, resource.RLIM_INFINITY))

    def serial_of(self, pid: int) -> int | None:
        """None if the process bears no mark of this pool."""
        prefix, serial = divmod(procfs.counter(procfs.read(f"/proc/{pid}/limits"), b"Max file locks"), 1 << SERIAL_BITS)
        return serial if prefix == self.prefix else None
