"""Procd's connections: who may speak, and what each message does."""

import os
import select
import signal
import socket
import struct
import time
from collections.abc import Callable
from functools import partial

import msgspec

from pool_daemons.procd.accounts import Accounts
from pool_daemons.procd.confinement import Confinement
from pool_daemons.procd.helpers import Helpers
from pool_daemons.procd.hierarchy import Hierarchy
from pool_daemons.procd.jobs import Jobs
from pool_daemons.procd.leftovers import kill_leftovers
from pool_daemons.procd.loop import Connection, Loop, read_nowait
from pool_daemons.procd.marks import Marks
from pool_daemons.procd.mounts import MOUNTINFO, RemoteMounts
from pool_daemons.procd.settings import Settings
from pool_daemons.procd.tree import Forest
from pool_daemons.wire.message import Failure
from pool_daemons.wire.processes import Measure, Signal, Spawn, StartHelper, Supervise, Supervising

HELPERS_OF = {"schedd": ("shadow", "gridmanager"), "startd": ("starter",)}
RECHECK_SECONDS = 0.02  # only a child's death raises SIGCHLD, not a grandchild's
EXIT_PATIENCE_SECONDS = 10
WATCH_SECONDS = 2
CREDENTIALS = struct.Struct("iII")

decode_greeting = msgspec.msgpack.Decoder(Supervise | StartHelper).decode
decode_order = msgspec.msgpack.Decoder(Spawn | Signal | Measure).decode


class Server:
    def __init__(self, settings: Settings, log: Callable[[str], None]) -> None:
        self.settings = settings
        self.log = log
        self.loop = Loop()
        self.master_alive = True
        self.supervisors: dict[str, Connection] = {}
        self.heard_at: dict[Connection, float] = {}
        self.unanswered: set[str] = set()
        self.predecessors: dict[str, list[Connection]] = {daemon: [] for daemon in HELPERS_OF}

        marks = Marks(settings.pool_id)
        if count := kill_leftovers(settings, marks):
            log(f"killed {count} processes that an earlier procd left running")
        accounts, remote = Accounts(settings), RemoteMounts()
        self.helpers = Helpers(settings, self.loop, accounts, marks, log)
        self.confinement = self.choose_confinement(marks)
        self.jobs = Jobs(self.loop, accounts, self.confinement, remote)
        self.loop.watch(os.open(MOUNTINFO, os.O_RDONLY), remote.refresh, select.EPOLLPRI)

    def choose_confinement(self, marks: Marks) -> Confinement:
        try:
            hierarchy = Hierarchy(self.settings.pool_id, marks)
        except OSError as error:
            self.log(f"following jobs by process tree, because cgroups cannot be used: {error}")
            return Forest(marks, self.helpers.pids)
        self.log(f"confining jobs with {hierarchy.name} under {hierarchy.branches['memory']}")
        return hierarchy

    def run(self, listener: socket.socket, master_fd: int, signal_fd: int) -> None:
        self.loop.watch(listener.fileno(), partial(self.accept, listener))
        self.loop.watch(master_fd, partial(self.watch_master, master_fd))
        self.loop.watch(signal_fd, partial(self.reap, signal_fd))
        try:
            while self.master_alive:
                self.turn(RECHECK_SECONDS if self.jobs.ending else WATCH_SECONDS if self.jobs.by_pid else None)
        finally:
            self.loop.forget(listener.fileno())
            self.shut_down()

    def turn(self, timeout: float | None) -> None:
        self.loop.turn(timeout)
        if self.jobs.ending:
            self.jobs.settle()
        if self.unanswered:
            self.answer_supervisors()
        for connection in list(self.supervisors.values()):
            connection.flush()
            if (silence := time.monotonic() - self.heard_at.get(connection, 0)) > WATCH_SECONDS:
                self.jobs.kill_abandoned(connection, silence)

    def shut_down(self) -> None:
        self.master_alive = False
        for connection in list(self.supervisors.values()):
            connection.close()
        for kinds in HELPERS_OF.values():
            self.helpers.kill_all(kinds)
        deadline = time.monotonic() + EXIT_PATIENCE_SECONDS
        while (self.jobs.by_connection or self.helpers.pids) and time.monotonic() < deadline:
            self.turn(RECHECK_SECONDS)
        self.confinement.close()

    def watch_master(self, master_fd: int) -> None:
        if read_nowait(master_fd) == b"":
            self.loop.close(master_fd)
            self.master_alive = False

    def reap(self, signal_fd: int) -> None:
        read_nowait(signal_fd, 4096)
        while pid := next_ended_child():
            status, peak_resident_bytes = self.confinement.reap(pid)
            if pid in self.helpers.pids:
                self.helpers.child_ended(pid, status)
            else:
                self.jobs.child_ended(pid, status, peak_resident_bytes)

    def accept(self, listener: socket.socket) -> None:
        try:
            peer, _ = listener.accept()
        except (BlockingIOError, ConnectionError):
            return
        except OSError as error:
            self.log(f"cannot accept a connection: {error}")
            time.sleep(0.1)  # out of descriptors or memory; the listener stays ready meanwhile
            return
        with peer:
            pid, uid, _ = CREDENTIALS.unpack(peer.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, CREDENTIALS.size))
            if uid == self.settings.condor_uid:
                Connection(self.loop, peer.detach(), self.greet, self.closed)
            else:
                self.log(f"refused process {pid} of uid {uid}: only uid {self.settings.condor_uid} may use procd")

    def greet(self, connection: Connection, body: bytes) -> None:
        greeting = self.decode(decode_greeting, connection, body)
        if not self.master_alive:
            connection.close()
        elif isinstance(greeting, StartHelper):
            self.helpers.start(greeting, connection.detach())
        elif isinstance(greeting, Supervise):
            if earlier := self.supervisors.get(greeting.daemon):
                earlier.close()
            self.supervisors[greeting.daemon] = connection
            self.unanswered.add(greeting.daemon)
            connection.on_frame, connection.read_ahead = self.obey, True

    def answer_supervisors(self) -> None:
        for daemon in list(self.unanswered):
            self.predecessors[daemon] = [old for old in self.predecessors[daemon] if self.jobs.of(old)]
            if not self.predecessors[daemon]:
                self.unanswered.remove(daemon)
                self.supervisors[daemon].send(Supervising(self.confinement.name))

    def obey(self, connection: Connection, body: bytes) -> None:
        self.heard_at[connection] = time.monotonic()
        order = self.decode(decode_order, connection, body)
        if isinstance(order, Spawn):
            self.jobs.spawn(connection, order)
        elif isinstance(order, Measure):
            connection.send(self.jobs.measure(connection))
        elif isinstance(order, Signal) and (job := self.jobs.of(connection).get(order.id)):
            if 0 < order.number < signal.NSIG:
                job.signal(order.number)
            else:
                self.log(f"process {job.pid} was not signalled: there is no signal {order.number}")

    def decode(self, decoder: Callable[[bytes], object], connection: Connection, body: bytes) -> object:
        try:
            return decoder(body)
        except (ValueError, RecursionError, msgspec.DecodeError) as error:
            connection.send(Failure(f"procd cannot understand this message: {error}"))
            connection.flush()
            connection.close(f"it sent a bad message: {error}")
            return None

    def closed(self, connection: Connection, complaint: str) -> None:
        if complaint:
            self.log(f"closed a connection because {complaint}")
        daemon = next((name for name, known in self.supervisors.items() if known is connection), None)
        if daemon is None:
            return
        del self.supervisors[daemon]
        self.heard_at.pop(connection, None)
        self.unanswered.discard(daemon)
        if jobs := self.jobs.of(connection):
            self.log(f"the {daemon} has gone; killing its {len(jobs)} job(s)")
            self.predecessors[daemon].append(connection)
            self.jobs.kill_all_of(connection)
        self.helpers.kill_all(HELPERS_OF[daemon])


def next_ended_child() -> int:
    """Leaves it a zombie, so that /proc can still say whose it was."""
    try:
        ended = os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return 0
    return ended.si_pid if ended else 0
