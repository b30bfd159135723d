"""One job, from its first process's start until nothing of it is left."""

import os
import signal

from pool_daemons.procd import procfs
from pool_daemons.procd.confinement import Confinement
from pool_daemons.procd.launch import ForkedLaunch
from pool_daemons.procd.loop import Connection
from pool_daemons.wire.processes import Exited, Spawn, Spawned, SpawnFailed, Usage

MAX_STOP_ROUNDS = 10
FORK_GROWTH_BYTES = 2 * 1024 * 1024


class Job:
    def __init__(self, request: Spawn, connection: Connection, confinement: Confinement) -> None:
        self.id = request.id
        self.memory_limit = request.memory_bytes
        self.patience_seconds = request.patience_seconds
        self.abandoned = False
        self.connection = connection
        self.confinement = confinement
        self.enclosure = confinement.enclose(request.memory_bytes, request.cpus)
        self.pid = 0
        self.launch: ForkedLaunch | None = None
        self.early_signals: list[int] = []
        self.failure: SpawnFailed | None = None
        self.status: int | None = None
        self.peak_bytes = 0
        self.peak_mapped_file_bytes = 0

    def launched(self, failure: SpawnFailed | None) -> None:
        self.launch = None
        self.failure = failure
        if failure is None:
            self.connection.send(Spawned(self.id, self.pid))
            for number in self.early_signals:
                self.signal(number)

    def signal(self, number: int) -> None:
        if self.status is not None:
            return
        if number == signal.SIGKILL:
            procfs.send_signal([self.pid])  # it may not have entered its cgroup yet
            self.enclosure.kill()
        elif self.launch:  # procd's own handlers would swallow it
            self.early_signals.append(number)
        elif number in (signal.SIGSTOP, signal.SIGCONT):
            self.signal_all(number)
        else:
            procfs.send_signal([self.pid], number)

    def signal_all(self, number: int) -> None:
        reached: set[int] = set()
        for _ in range(MAX_STOP_ROUNDS):  # members may fork while the list is being read
            self.confinement.adopt_orphans()
            missed = [pid for pid in self.enclosure.members() if pid not in reached]
            if not missed:
                return
            procfs.send_signal(missed, number)
            reached.update(missed)

    def measure(self) -> Usage:
        members = self.enclosure.members()
        memory = self.enclosure.memory(members)
        self.peak_bytes = max(self.peak_bytes, memory.used_bytes)
        self.peak_mapped_file_bytes = max(self.peak_mapped_file_bytes, memory.mapped_file_bytes)
        if self.enclosure.ran_out_of_memory():  # cgroup v1 kills one process, which may leave the others waiting
            self.signal(signal.SIGKILL)
        return Usage(*self.enclosure.cpu_seconds(), memory.used_bytes, self.peak_bytes, len(members))

    def first_process_ended(self, wait_status: int, peak_resident_bytes: int) -> None:
        self.status = os.waitstatus_to_exitcode(wait_status)
        if self.launch:
            self.launch.poll()
        # The kernel's figure covers the time before exec, when the process was as large as procd.
        # Not getrusage(), which for the same reason may give the size of whatever started procd.
        own_peak_bytes = 1024 * procfs.counter(procfs.read("/proc/self/status"), b"VmHWM:")
        if peak_resident_bytes > own_peak_bytes + FORK_GROWTH_BYTES:
            self.peak_bytes = max(self.peak_bytes, peak_resident_bytes - self.peak_mapped_file_bytes)

    def finish(self) -> None:
        assert self.status is not None
        out_of_memory = self.enclosure.ran_out_of_memory()
        peak_bytes = max(self.peak_bytes, self.memory_limit if out_of_memory else 0)
        usage = Usage(*self.enclosure.cpu_seconds(), peak_memory_bytes=peak_bytes)
        self.enclosure.release()
        self.connection.send(self.failure or Exited(self.id, self.status, usage, out_of_memory, self.abandoned))
