"""The limits on connections at their full size, against a system pool whose daemons are capped at 1 GiB each."""

import contextlib
import os
import resource
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from access.callers import HELD_JOB, NEW_CLUSTER, NEW_JOB, PORT, SET, Ours, Theirs
from bad_days.bad_day_host import Site
from clients.cedar_client import MANAGE_QUEUE, QUERY_JOBS
from hosts import HEAD
from limits.conftest import MEMORY_BYTES
from pools import until

from pool_daemons.errors import PoolError
from pool_daemons.wire.framing import MAX_FRAME_BYTES

pytestmark = [pytest.mark.slow, pytest.mark.ci]

MIB = 1 << 20
CROWDING = Path(__file__).with_name("crowding.py")
NEXT_JOB = 10020


@pytest.fixture(scope="module")
def site():
    if os.geteuid() != 0:
        pytest.skip("only root can make namespaces with several accounts")
    with contextlib.closing(Site()) as site:
        site.enroll(site.keys, ["manager", "submit", "execute", "gateway"])
        site.write("gateway.map", "*@example.org bob\n")
        site.up("ETC = /srv\nDAEMON_LIST = $(DAEMON_LIST), GATEWAY")
        site.token = site.run("root", "condor_token_create", "-identity", "grace@example.org").strip()
        Theirs(site, "bob").jobs()  # starts the door
        master = psutil.Process(site.master.pid)
        daemons = [master, *master.children()]
        for daemon in daemons:
            if daemon.name() != "condor_procd":
                cap = ("prlimit", f"--pid={daemon.pid}", f"--as={MEMORY_BYTES}")
                site.run("condor", *cap)
        yield site
        assert all(daemon.is_running() for daemon in daemons)


@contextlib.contextmanager
def crowd(site, *words):
    """Ada's connections, which stay open meanwhile. Gives what crowding.py printed."""
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    command = site.command("ada", "prlimit", f"--nofile={hard}", sys.executable, "-c", CROWDING.read_text(), *words)
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.kill()


def assert_recovers(site):
    until(lambda: site.attempt("ada", "condor_q").returncode == 0)


def test_a_user_may_keep_a_thousand_connections(site):
    with crowd(site, "idle", 1000):
        assert "ada has 1,000 connections open" in site.refusal("ada", "condor_q")
        site.assert_serves("bob")
    assert_recovers(site)


@pytest.mark.parametrize("daemon", ["schedd", "collector", "master"])
def test_a_users_unfinished_messages_share_one_limit(site, daemon):
    with crowd(site, "unfinished", 1000, daemon) as said:
        assert said == "the unfinished requests of ada would take over 256 MiB."
        site.assert_serves("bob")
    assert_recovers(site)


@pytest.mark.parametrize(
    ("count", "ids", "complaint"), [(990, 0, "32 listings open that nobody reads"), (40, 300_000, "over 256 MiB")]
)
def test_a_users_unread_listings_are_limited(site, count, ids, complaint):
    cluster = site.queue("ada", "executable = /bin/true\nhold = true", 20_000)
    with crowd(site, "unread", count, cluster, ids) as said:
        assert complaint in said
        site.assert_serves("bob")
    assert_recovers(site)
    site.run("ada", "condor_rm", cluster)


def test_listings_that_are_read_take_turns(site):
    cluster = site.queue("ada", "executable = /bin/true\nhold = true", 5000)
    many = f"for n in $(seq 100); do condor_q {cluster} -af ProcId GlobalJobId Iwd Cmd | (sleep 1; wc -l) & done; wait"
    assert site.run("ada", "sh", "-c", many).split() == ["5000"] * 100
    site.run("ada", "condor_rm", cluster)


def test_a_guests_unfinished_messages_share_one_limit(site):
    grace, almost = Ours(site, "bob", site.token), MAX_FRAME_BYTES.to_bytes(4) + bytes(MAX_FRAME_BYTES - 1)
    with contextlib.ExitStack() as stack:
        lines = [stack.enter_context(grace.dial()) for _ in range(32)]
        with pytest.raises(PoolError, match="32 connections open"):
            grace.dial()
        for line in lines[:17]:
            with contextlib.suppress(OSError):
                line.socket.sendall(almost)
        with pytest.raises(PoolError, match=r"grace@example\.org would take over 256 MiB"):
            lines[16].receive()


def test_the_doors_unfinished_messages_share_one_limit(site):
    with contextlib.ExitStack() as stack:
        for _ in range(30):
            visit = Theirs(site, "ada").dial(MANAGE_QUEUE)
            stack.callback(visit.socket.close)
            with contextlib.suppress(ConnectionError):
                visit.socket.sendall(visit.packets.pack(bytes(60 * MIB), ends=False))
        assert "requests of ada would take over 256 MiB" in site.log("CedarLog")
        Theirs(site, "bob").remove(Theirs(site, "bob").submit(HELD_JOB))


def test_the_doors_open_transactions_share_one_limit(site):
    def fill(visit):
        visit.call(NEW_JOB, cluster := visit.call(NEW_CLUSTER))
        for number in range(150):
            visit.call(SET, cluster, 0, f'"{"x" * (MIB - 9)}"', f"Note{number}")

    with Theirs(site, "ada").dial(MANAGE_QUEUE) as first, Theirs(site, "ada").dial(MANAGE_QUEUE) as second:
        fill(first)
        with pytest.raises(PoolError, match="refused"):
            fill(second)
        Theirs(site, "bob").remove(Theirs(site, "bob").submit(HELD_JOB))
    for _ in range(8):  # what is abandoned is freed
        with Theirs(site, "ada").dial(MANAGE_QUEUE) as later:
            fill(later)


def test_the_door_holds_little_of_listings_that_nobody_reads(site):
    bulk = f'+Long = "{"x" * 500_000}"\n+Own = "$(Process){"y" * 700}"'
    cluster = site.queue("ada", f"executable = /bin/true\nhold = true\n{bulk}", 20_000)
    with contextlib.ExitStack() as stack:
        for _ in range(100):
            (visit := stack.enter_context(Theirs(site, "ada").dial(QUERY_JOBS))).send({"Requirements": True})
        assert "32 listings open that nobody reads" in visit.receive().ad().text("ErrorString")
        assert Theirs(site, "bob").jobs("ProcId == 7 && JobStatus == 5")
    site.run("ada", "condor_rm", cluster)


def test_the_door_keeps_no_copy_of_a_long_value_for_each_job(site):
    bulk = f'+Long = "{"x" * 900_000}"\n+Own = Other + $(Process)'
    cluster = site.queue("ada", f"executable = /bin/true\nhold = true\n{bulk}", 1500)
    with Theirs(site, "ada").dial(QUERY_JOBS) as visit:
        visit.send({"Requirements": (f"ClusterId == {cluster}",)})
        assert [visit.receive().ad().integer("ProcId") for _ in range(1500)] == list(range(1500))
    site.run("ada", "condor_rm", cluster)


def test_the_door_keeps_no_ads_for_a_caller_who_reads_one_job_at_a_time(site):
    cluster = int(site.queue("ada", "executable = /bin/true\nhold = true", 20_000))
    with contextlib.ExitStack() as stack:
        for _ in range(20):
            visit = stack.enter_context(Theirs(site, "ada").dial(MANAGE_QUEUE))
            replies = [visit.ask(NEXT_JOB, afresh, f"ClusterId == {cluster} && ProcId != 1") for afresh in (1, 0)]
            assert [(reply.integer(), reply.ad().integer("ProcId")) for reply in replies] == [(0, 0), (0, 2)]
        assert visit.ask(NEXT_JOB, 1, "false").integer() == -1
    site.run("ada", "condor_rm", cluster)


@pytest.mark.parametrize(("door", "limit", "each"), [("gateway", 2000, 50), ("cedar", 1024, 200)])
def test_when_strangers_fill_a_door_the_oldest_make_way(site, door, limit, each):
    caller = Ours(site, "bob", site.token) if door == "gateway" else Theirs(site, "bob")
    with crowd(site, "strangers", limit + 100, each, door, HEAD, PORT) as dropped:
        assert int(dropped) == 100
        assert caller.slots()
