"""All running jobs: starting them, and seeing each one's processes out."""

import errno
import signal

from pool_daemons.errors import PoolError
from pool_daemons.procd.accounts import Account, Accounts
from pool_daemons.procd.confinement import Confinement
from pool_daemons.procd.job import Job
from pool_daemons.procd.launch import ForkedLaunch, LaunchError, may_block, spawn_directly
from pool_daemons.procd.loop import Connection, Loop
from pool_daemons.procd.mounts import RemoteMounts
from pool_daemons.wire.processes import Measured, Spawn

# A child that is OOM-killed between vfork and exec still shares procd's memory, and takes procd with it.
MIN_DIRECT_MEMORY_BYTES = 16 * 1024 * 1024


class Jobs:
    def __init__(self, loop: Loop, accounts: Accounts, confinement: Confinement, remote: RemoteMounts) -> None:
        self.loop = loop
        self.accounts = accounts
        self.confinement = confinement
        self.remote = remote
        self.by_connection: dict[Connection, dict[int, Job]] = {}
        self.by_pid: dict[int, Job] = {}
        self.ending: list[Job] = []  # the first process has gone; others may remain

    def of(self, connection: Connection) -> dict[int, Job]:
        return self.by_connection.get(connection, {})

    def spawn(self, connection: Connection, request: Spawn) -> None:
        try:
            job = self.start(connection, request)
        except LaunchError as error:
            connection.send(error.report(request))
        else:
            self.by_connection.setdefault(connection, {})[job.id] = self.by_pid[job.pid] = job

    def start(self, connection: Connection, request: Spawn) -> Job:
        if request.id in self.of(connection):
            raise LaunchError("fork", errno.EEXIST, f"a job numbered {request.id} is already running")
        try:
            self.loop.check_room()
            account = self.accounts.find(request.account)
            job = Job(request, connection, self.confinement)
            try:
                self.launch(job, request, account)
            except BaseException:
                job.enclosure.release()
                raise
        except PoolError as error:
            raise LaunchError("account", errno.EPERM, str(error)) from None
        except OSError as error:
            raise LaunchError.during("fork", error) from None
        job.enclosure.admit(job.pid)
        return job

    def launch(self, job: Job, request: Spawn, account: Account | None) -> None:
        cramped = 0 < request.memory_bytes < MIN_DIRECT_MEMORY_BYTES
        if account or cramped or request.nice > 0 or may_block(request, self.remote):
            job.launch = ForkedLaunch(self.loop, request, account, job.launched, job.enclosure.doors)
            job.pid = job.launch.pid
        else:
            with job.enclosure.visit():
                job.pid = spawn_directly(request)
            job.launched(None)

    def measure(self, connection: Connection) -> Measured:
        self.confinement.adopt_orphans()
        return Measured({job.id: job.measure() for job in self.of(connection).values()})

    def kill_all_of(self, connection: Connection) -> None:
        for job in self.of(connection).values():
            job.signal(signal.SIGKILL)

    def kill_abandoned(self, connection: Connection, silent_seconds: float) -> None:
        """A startd that hangs cannot end its jobs' leases, and their schedds will soon run them elsewhere."""
        for job in self.of(connection).values():
            if 0 < job.patience_seconds < silent_seconds and job.status is None:
                job.abandoned = True
                job.signal(signal.SIGKILL)

    def child_ended(self, pid: int, wait_status: int, peak_resident_bytes: int) -> None:
        if job := self.by_pid.pop(pid, None):
            job.first_process_ended(wait_status, peak_resident_bytes)
            self.ending.append(job)

    def settle(self) -> None:
        """Reports the jobs of which nothing is left, and kills what remains of the other ending ones."""
        self.confinement.adopt_orphans()
        ending, self.ending = self.ending, []
        for job in ending:
            if job.enclosure.kill():
                self.ending.append(job)
                continue
            job.finish()
            siblings = self.by_connection[job.connection]
            del siblings[job.id]
            if not siblings:
                del self.by_connection[job.connection]
