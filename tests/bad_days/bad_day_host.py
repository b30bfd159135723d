import contextlib
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from daemons.test_two_hosts import HEAD, Host
from pools import is_alive, until

from pool_daemons.keys import authority


class Site(Host):
    def __init__(self):
        super().__init__("head.pool.test", HEAD, "COLLECTOR, NEGOTIATOR, SCHEDD, STARTD", ada=2001, bob=2002)
        self.run("root", "ip", "address", "add", f"{HEAD}/24", "dev", "lo")
        authority.create(self.keys)
        self.enroll(self.keys, ["manager", "submit", "execute"])
        self.file_server = None

    def up(self, config=""):
        self.write("condor_config", f"{(self.files / 'condor_config').read_text()}NUM_CPUS = 2\nJAVA =\n{config}\n")
        self.start()
        until(lambda: self.attempt("ada", "condor_status", "-af", "Name").stdout)

    def kill(self, daemon):
        process = next(child for child in psutil.Process(self.master.pid).children() if child.name() == daemon)
        process.kill()
        until(lambda: not is_alive(process.pid))

    def small_disk(self, name, user):
        options = f"size=4m,mode=755,uid={self.accounts[user]}"
        self.run("root", "mount", "--mkdir", "-t", "tmpfs", "-o", options, "tmpfs", f"/srv/{name}")

    @contextlib.contextmanager
    def full(self, name):
        filler = self.files / name / "filler"
        with pytest.raises(OSError, match="No space"):
            filler.write_bytes(bytes(8 << 20))
        yield
        filler.unlink()

    def serve_homes(self):
        """/srv/auto/ada leads to ada's home by way of a file server, for as long as that answers."""
        command = self.command("root", sys.executable, "-c", Path(__file__).with_name("link_server.py").read_text())
        self.file_server = subprocess.Popen(command, stdout=subprocess.PIPE)
        assert self.file_server.stdout.readline() == b"ready\n"

    def hang_homes(self):
        self.file_server.send_signal(signal.SIGSTOP)

    def resume_homes(self):
        self.file_server.send_signal(signal.SIGCONT)

    def queue(self, user, settings, count=1):
        self.write(f"home/{user}/many.sub", f"{settings}\nqueue {count}\n", user)
        return self.run(user, "condor_submit", "-terse", "many.sub").partition(".")[0]

    def warnings(self, user):
        return self.attempt(user, "condor_q").stderr

    def queued(self, user, *attributes):
        return self.run(user, "condor_q", "-af", *attributes).splitlines()

    def story(self, log, job):
        codes = re.findall(rf"(?m)^(\d+) \(0*{job.partition('.')[0]}\.", (self.files / log).read_text())
        return [int(code) for code in codes if code != "006"]

    def assert_serves(self, user):
        job = self.submit(user, "echo served", "should_transfer_files = yes")
        assert self.output_of(user, job) == "served\n"
        assert self.warnings(user) == ""

    def close(self):
        if self.file_server:
            self.file_server.kill()
            self.file_server.communicate()
        self.stop()
        logs = "".join(log.read_text() for log in self.files.glob("pool/log/*Log"))
        super().close()
        assert "Traceback" not in logs


@pytest.fixture
def site():
    """A host with the users ada and bob, in namespaces of its own. `up` starts a system pool on it."""
    if os.geteuid() != 0:
        pytest.skip("only root can make namespaces with several accounts")
    host = Site()
    yield host
    host.close()
