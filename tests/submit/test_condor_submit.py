"""The command, against a stand-in that checks each request with the real message types and keeps it."""

import socketserver
import subprocess
import sys
import threading
from pathlib import Path

import msgspec
import pytest

from pool_daemons.wire.framing import HEADER_BYTES, frame
from pool_daemons.wire.message import Done, Failure
from pool_daemons.wire.requests import AddJobs, CheckJob, ClusterNumber, CommitJobs, NewCluster, Warnings

REQUESTS = NewCluster | AddJobs | CommitJobs | CheckJob


class StandIn(socketserver.StreamRequestHandler):
    def handle(self):
        while header := self.rfile.read(HEADER_BYTES):
            request = msgspec.msgpack.decode(self.rfile.read(int.from_bytes(header, "big")), type=REQUESTS)
            self.server.pool.requests.append(request)
            if reply := self.server.pool.replies.get(type(request)):
                self.wfile.write(frame(msgspec.msgpack.encode(reply)))


class Pool:
    def __init__(self, desk):
        self.desk = desk
        self.requests = []
        self.replies = {NewCluster: ClusterNumber(42), CommitJobs: Done(), CheckJob: Warnings([])}
        self.config = desk.write("config", f"DAEMON_SOCKET_DIR = {desk.directory}\nDAEMON_LIST = SCHEDD, COLLECTOR\n")

    def submit(self, *arguments, text=""):
        command = [Path(sys.executable).with_name("condor_submit"), *arguments]
        environment = {"CONDOR_CONFIG": str(self.config)}
        return subprocess.run(
            command, input=text, cwd=self.desk.directory, env=environment, capture_output=True, text=True
        )

    def sent(self, kind):
        return [request for request in self.requests if isinstance(request, kind)]


@pytest.fixture
def pool(desk, monkeypatch):
    pool = Pool(desk)
    monkeypatch.chdir(desk.directory)  # a socket's path must be short
    servers = [socketserver.UnixStreamServer(name, StandIn) for name in ("schedd", "collector")]
    for server in servers:
        server.pool = pool
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
    yield pool
    for server in servers:
        server.shutdown()
        server.server_close()


def test_jobs_are_sent_in_batches_and_committed(pool):
    pool.desk.write(
        "job.sub", "\ufeffexecutable = run.sh\r\n+JobBatchName = 1\r\narguments = $(JobId) $(tag)\r\nqueue 2500\r\n"
    )
    done = pool.submit("tag=x", "job.sub", "-batch-name", "my batch")
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.endswith(".\n2500 job(s) submitted to cluster 42.\n")
    first, *rest = pool.sent(AddJobs)
    assert (first.shared["Args"], first.shared["JobBatchName"]) == ("42.0 x", "my batch")
    assert rest and not any(request.shared for request in rest)
    jobs = [job for request in pool.sent(AddJobs) for job in request.jobs]
    assert jobs == [{}] + [{"Args": f"42.{proc} x"} for proc in range(1, 2500)]
    assert len(pool.sent(CommitJobs)) == 1


def test_a_late_mistake_sends_nothing(pool):
    done = pool.submit(text="executable = run.sh\nqueue\nexecutable = absent\nqueue\n")
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.startswith("ERROR: standard input, line 3: ")
    assert not pool.sent(AddJobs | CommitJobs)


def test_the_schedds_refusal_is_shown(pool):
    pool.replies[CommitJobs] = Failure("the queue is full")
    done = pool.submit(text="executable = run.sh\nqueue\n")
    assert (done.returncode, done.stdout, done.stderr) == (1, "", "ERROR: the queue is full\n")


def test_the_collectors_warning_follows_the_job_ids(pool):
    pool.replies[CheckJob] = Warnings(["no slot is that large"])
    done = pool.submit("-terse", "executable=run.sh", "-queue", "3")
    assert (done.returncode, done.stdout, done.stderr) == (0, "42.0 - 42.2\n", "WARNING: no slot is that large\n")


def test_spooled_jobs_wait_for_their_inputs(pool):
    done = pool.submit("-spool", "-", text="executable = run.sh\nqueue\n")
    assert "** Proc 42.0:" in done.stdout
    assert pool.sent(AddJobs)[0].shared["HoldReasonCode"] == 16


def test_a_dry_run_asks_no_daemon(pool):
    done = pool.submit("-dry-run", "-", "-a", "queue n in a b", text="")
    assert done.returncode == 1 and "no executable" in done.stderr
    done = pool.submit("-dry-run", "ads", "executable=run.sh", "-a", "arguments = $(n) = 1", "-a", "queue n in a b")
    assert done.stdout == "Dry-Run job(s)..\n2 job(s) dry-run to cluster 1.\n"
    first, second, _ = (pool.desk.directory / "ads").read_text().split("\n\n")
    assert {"ClusterId=1", "ProcId=0", 'Args="a = 1"'} <= set(first.splitlines())
    assert second.splitlines() == ['Args="b = 1"', "ProcId=1"]
    assert pool.requests == []


@pytest.mark.parametrize(
    ("arguments", "clue"),
    [(["-maxjobs", "2"], "-maxjobs"), (["-single-cluster"], "2 clusters"), (["absent.sub"], "absent.sub")],
)
def test_refusals_by_flag(pool, arguments, clue):
    done = pool.submit(*arguments, text="executable = run.sh\nqueue 2\nexecutable = /bin/sh\nqueue\n")
    assert done.returncode == 1 and clue in done.stderr
    assert not pool.sent(CommitJobs)
