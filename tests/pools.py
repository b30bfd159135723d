"""A personal pool of real daemons in a temporary directory, driven through its commands."""

import contextlib
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import psutil
import pytest

BIN = Path(sys.executable).parent
EXAMPLES = Path(__file__).parents[1] / "examples"
SUBMITTED, EXECUTING, EVICTED, TERMINATED, ABORTED, SUSPENDED, RESUMED, HELD, RELEASED = 0, 1, 4, 5, 9, 10, 11, 12, 13
IMAGE_SIZE = 6

CONFIG = """\
LOCAL_DIR = {root}
PERSONAL_POOL = true
DAEMON_LIST = MASTER, COLLECTOR, NEGOTIATOR, SCHEDD, STARTD
CONDOR_HOST = 127.0.0.1:{port}
NETWORK_INTERFACE = 127.0.0.1
BIND_ALL_INTERFACES = false
NETWORK_HOSTNAME = node.test
UID_DOMAIN = test
FILESYSTEM_DOMAIN = test
NUM_CPUS = 4
MEMORY = 4096
RUNBENCHMARKS = false
JAVA =
SINGULARITY =
MAIL = /bin/true
POLLING_INTERVAL = 0.2
PERIODIC_EXPR_INTERVAL = 1
"""


def until(probe, seconds=30):
    """Poll until `probe` gives something true, and return that."""
    deadline, pause = time.monotonic() + seconds, 0.005
    while not (value := probe()):
        assert time.monotonic() < deadline, f"still waiting after {seconds} s"
        time.sleep(pause)
        pause = min(pause * 1.5, 0.2)
    return value


def need(program):
    """The path of an outside program or file. Without it the test is skipped, except in CI."""
    if found := shutil.which(program) or (os.path.isabs(program) and os.path.exists(program) and str(program)):
        return found
    if os.environ.get("CI"):
        pytest.fail(f"{program} is missing")
    pytest.skip(f"needs {program}")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Pool:
    def __init__(self, root, config=""):
        self.root = root
        self.work = root / "work"
        self.work.mkdir()
        self.port = free_port()
        self.config = root / "condor_config"
        self.config.write_text(CONFIG.format(root=root, port=self.port))
        self.configure(config)
        self.env = {"CONDOR_CONFIG": str(self.config), "PATH": f"{BIN}:{os.defpath}", "HOME": str(root)}
        self.prefix = []  # goes before each command
        self.master = None

    def configure(self, text):
        with self.config.open("a") as file:
            file.write(textwrap.dedent(text) + "\n")

    def start(self):
        command = [*self.prefix, BIN / "condor_master", "-f"]
        self.master = subprocess.Popen(command, env=self.env, stdin=subprocess.DEVNULL)

        def is_up():
            assert self.master.poll() is None
            return self.run("condor_status", "-af", "Name", check=False).stdout

        try:
            until(is_up)
        except BaseException:  # no fixture would stop it
            self.master.send_signal(signal.SIGQUIT)
            raise

    def stop(self):
        if self.master.poll() is None:
            self.master.send_signal(signal.SIGQUIT)
            self.master.wait(30)
        logs = "".join(path.read_text() for path in (self.root / "log").glob("*Log"))
        assert "Traceback" not in logs, logs[logs.find("Traceback") :][:4000]

    def processes(self, name=""):
        found = []
        for process in psutil.Process(self.master.pid).children(recursive=True):
            with contextlib.suppress(psutil.NoSuchProcess):
                found += [process] if is_alive(process.pid) and name in " ".join(process.cmdline()) else []
        return found

    def kill(self, name):
        """SIGKILL one of the pool's daemons or helpers."""
        process = until(lambda: self.processes(name))[0]
        process.kill()
        until(lambda: not is_alive(process.pid))

    def run(self, *argv, check=True, env=None, stdin=""):
        done = subprocess.run(
            [*self.prefix, *map(str, argv)],
            cwd=self.work,
            env=self.env | (env or {}),
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            errors="surrogateescape",
            timeout=60,
        )
        assert done.returncode == 0 or not check, f"{argv} exited {done.returncode}\n{done.stdout}{done.stderr}"
        return done

    def out(self, *argv, **options):
        return self.run(*argv, **options).stdout

    def rows(self, *argv):
        return [line.split() for line in self.out(*argv).splitlines() if line.strip()]

    def write(self, name, text="", mode=0o644):
        path = self.work / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text), errors="surrogateescape")
        path.chmod(mode)
        return path

    def read(self, name):
        path = self.work / name
        return path.read_text(errors="surrogateescape") if path.exists() else ""

    def script(self, name, body):
        """In the script, $WORK is the test's directory, and `await NAME` waits for the test to write that file."""
        prelude = f'#!/bin/sh\nWORK="{self.work}"\nawait() {{ until [ -e "$WORK/$1" ]; do sleep 0.02; done; }}\n'
        return self.write(name, prelude + textwrap.dedent(body) + "\n", 0o755)

    def submit(self, text, *flags, **options):
        text = textwrap.dedent(text)
        self.write("job.sub", f"log = job.log\n{text}\n{'' if re.search('(?m)^queue', text) else 'queue'}\n")
        said = self.out("condor_submit", *flags, "job.sub", **options)
        size, cluster = re.search(r"(\d+) job\(s\) submitted to cluster (\d+)", said).groups()
        return Cluster(self, int(cluster), int(size))

    def submit_script(self, body, text="", *flags, **options):
        name = f"job{len(list(self.work.glob('job*.sh')))}.sh"
        self.script(name, body)
        return self.submit(
            f"executable = {name}\noutput = out\nerror = err\n{textwrap.dedent(text)}", *flags, **options
        )

    def run_example(self, name, *preparation):
        """Returns its result.txt."""
        shutil.copytree(EXAMPLES / name, self.work, dirs_exist_ok=True)
        if preparation:
            subprocess.run(preparation, cwd=self.work, check=True)
        cluster = self.out("condor_submit", "-terse", "job.sub").partition(".")[0]
        self.run("condor_wait", "job.log", cluster)
        return self.read("result.txt")

    def clear_queue(self):
        while self.out("condor_q", "-allusers", "-af", "ClusterId"):
            self.run("condor_rm", "-all", check=False)


class Cluster:
    def __init__(self, pool, number, size):
        self.pool, self.id, self.size = pool, number, size
        self.log = pool.work / "job.log"

    def __str__(self):
        return str(self.id)

    def events(self, code=None, proc=None):
        """The (code, text) of this cluster's log events."""
        text = self.log.read_text(errors="surrogateescape") if self.log.exists() else ""
        found = re.findall(r"(?ms)^(\d{3}) \((\d+)\.(\d+)\.000\) \S+ \S+ (.*?)^\.\.\.$", text)
        return [
            (int(kind), body)
            for kind, cluster, number, body in found
            if int(cluster) == self.id and code in (None, int(kind)) and proc in (None, int(number))
        ]

    def story(self, proc=0):
        return [code for code, _ in self.events(proc=proc) if code != IMAGE_SIZE]

    def event(self, code, count=1, proc=None):
        """Wait for that many such events, and return the text of the last."""
        try:
            until(lambda: len(self.events(code, proc)) >= count)
        except AssertionError:
            raise AssertionError(f"no {count} x event {code} in {self.events()[-5:]}") from None
        return self.events(code, proc)[count - 1][1]

    def wait(self, status=0):
        self.event(TERMINATED, self.size)
        assert all(f"(return value {status})" in text for _, text in self.events(TERMINATED)), self.events(TERMINATED)
        return self

    def queued(self, *attributes):
        return self.pool.rows("condor_q", self, "-af", *attributes)

    def ad(self, proc=0):
        return json.loads(self.pool.out("condor_q", f"{self}.{proc}", "-json"))[0]

    def history(self, proc=0):
        return until(lambda: json.loads(self.pool.out("condor_history", f"{self}.{proc}", "-json") or "[]"))[0]
