"""A real procd, forked from a stand-in for the master, and blocking connections to it."""

import os
import pwd
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import msgspec
import pytest

from pool_daemons.procd import procfs
from pool_daemons.procd.hierarchy import parent_cgroups
from pool_daemons.wire import processes as wire
from pool_daemons.wire.framing import frame
from pool_daemons.wire.message import Failure

REPLIES = wire.Supervising | wire.Spawned | wire.SpawnFailed | wire.Exited | wire.Measured | Failure
# Hands procd what a careless parent might: ignored and blocked signals, a tight umask, an inheritable descriptor.
MASTER = """
import os, signal, sys, msgspec
from pool_daemons.procd import hierarchy, main
settings = msgspec.json.decode(sys.argv[1], type=main.Settings)
signal.signal(signal.SIGUSR1, signal.SIG_IGN)
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2, signal.SIGCHLD])
os.umask(0o077)
os.dup2(1, 40)
if sys.argv[4] == "tree":
    hierarchy.parent_cgroups = lambda: (None, {})
sys.executable = sys.argv[5]
main.serve(settings, int(sys.argv[2]), int(sys.argv[3]))
"""
# Stands in for the interpreter, and so for a shadow or starter: runs the lines that arrive on its connection.
HELPER = '#!/bin/sh\nwhile read -r line; do eval "$line"; done\n'


def until(probe):
    deadline = time.monotonic() + 20
    while not (value := probe()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.005)
    return value


class Client:
    def __init__(self, procd, uid):
        self.procd = procd
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(30)
        own_uid = os.geteuid()
        os.seteuid(uid)
        try:
            self.socket.connect(str(procd.root / "socket"))
        finally:
            os.seteuid(own_uid)
        self.reader = self.socket.makefile("rb")
        self.set_aside = []
        self.count = 0
        self.defaults = {}

    def send(self, message, extra=b""):
        self.socket.sendall(frame(msgspec.msgpack.encode(message)) + extra)

    def receive(self, kind=object, id=None):
        while True:
            for message in self.set_aside:
                if isinstance(message, kind) and (id is None or getattr(message, "id", None) == id):
                    self.set_aside.remove(message)
                    return message
            body = self.reader.read(int.from_bytes(self.reader.read(4), "big"))
            assert body, self.procd.log()
            self.set_aside.append(msgspec.msgpack.decode(body, type=REPLIES))

    def request(self, *argv, **changes):
        self.count += 1
        work = self.procd.work
        fields = {
            "id": self.count,
            "account": "nobody",
            "program": argv[0],
            "argv": [os.fsencode(word) for word in argv],
            "environment": {b"PATH": b"/usr/bin:/bin"},
            "directory": work,
            "stdin": b"/dev/null",
            "stdout": work / "out",
            "stderr": work / "out",
        }
        fields |= self.defaults | changes
        for name in ("program", "directory", "stdin", "stdout", "stderr"):
            fields[name] = os.fsencode(fields[name])
        self.send(wire.Spawn(**fields))
        return self.count

    def start(self, script, **changes):
        return self.receive(wire.Spawned, self.request("/bin/sh", "-c", script, **changes))

    def run(self, *argv, **changes):
        """The job's Exited or SpawnFailed."""
        return self.receive(wire.Exited | wire.SpawnFailed, self.request(*argv, **changes))

    def shell(self, script, **changes):
        assert self.run("/bin/sh", "-c", script, **changes).status == 0
        return (self.procd.work / "out").read_text()

    def measure(self):
        self.send(wire.Measure())
        return self.receive(wire.Measured).usage

    def close(self):
        self.reader.close()
        self.socket.close()


class Procd:
    until = staticmethod(until)

    def __init__(self, root, confinement, **changes):
        self.root, self.work, self.clients = root, root / "work", []
        self.settings = {
            "personal": True,
            "condor_uid": os.geteuid(),
            "min_job_uid": 1000,
            "spool": str(root / "spool"),
            "execute": str(root / "execute"),
            "log_file": str(root / "ProcLog"),
            "log_bytes": 1_000_000,
        } | changes
        (root / "socket").unlink(missing_ok=True)
        reader, self.lifeline = os.pipe()
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(str(root / "socket"))
            (root / "socket").chmod(0o777)
            listener.listen()
            words = [msgspec.json.encode(self.settings), listener.fileno(), reader, confinement, root / "python"]
            self.process = subprocess.Popen(
                [sys.executable, "-c", MASTER, words[0], *map(str, words[1:])],
                pass_fds=[listener.fileno(), reader],
                env=os.environ | {"SECRET": "x", "CONDOR_CONFIG": "/a/config", "https_proxy": "proxy"},
            )
        os.close(reader)

    def connect(self, uid=None):
        self.clients.append(Client(self, self.settings["condor_uid"] if uid is None else uid))
        return self.clients[-1]

    def supervise(self, daemon="startd"):
        client = self.connect()
        client.send(wire.Supervise(daemon))
        client.confinement = client.receive(wire.Supervising).confinement
        return client

    def pid_in(self, name):
        return int(until(lambda: procfs.read(str(self.work / name)).strip()))

    @staticmethod
    def alive(pid):
        return (stat := procfs.stat(pid)) is not None and not stat.ended

    def log(self):
        return (self.root / "ProcLog").read_text()

    def stop(self):
        if self.lifeline:
            os.close(self.lifeline)
            self.lifeline = None
        status = self.process.wait(30)
        for client in self.clients:
            client.close()
        return status


@pytest.fixture
def start_procd():
    root = Path(tempfile.mkdtemp())  # pytest's own directories are closed to other accounts
    root.chmod(0o755)
    for name in ("spool", "execute", "work"):
        (root / name).mkdir()
    (root / "work").chmod(0o777)
    (root / "python").write_text(HELPER)
    (root / "python").chmod(0o755)
    started = []

    def start(confinement="tree", **changes):
        parents = parent_cgroups()[1].values()
        if confinement == "cgroup" and not (parents and all(os.access(parent, os.W_OK) for parent in parents)):
            pytest.skip("needs a cgroup of its own with the memory controller")
        if changes.get("personal") is False and os.geteuid() != 0:
            pytest.skip("needs root")
        started.append(Procd(root, confinement, **changes))
        if confinement == "cgroup" and started[-1].supervise().confinement == "process tree":
            pytest.skip("this cgroup is shared with other programs")
        return started[-1]

    yield start
    statuses = [procd.stop() for procd in started]
    log = (root / "ProcLog").read_text() if started else ""
    shutil.rmtree(root)
    assert "Traceback" not in log, log
    assert statuses[-1:] in ([], [0])


@pytest.fixture(params=["tree", "cgroup"])
def procd(request, start_procd):
    """A personal pool's."""
    return start_procd(request.param)


@pytest.fixture
def startd(procd):
    return procd.supervise()


@pytest.fixture
def nobody():
    return pwd.getpwnam("nobody")
