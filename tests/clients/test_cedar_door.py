"""The door's limits, on a real pool."""

import contextlib
import os
import random

import pytest
from cedar_client import ACT, MANAGE_QUEUE, QUERY_HISTORY, QUERY_JOBS, QUERY_SLOTS, Client, honestly
from pools import until

from pool_daemons.cedar.main import STRANGERS_PER_ADDRESS

NEW_CLUSTER, NEW_JOB, SET, COMMIT, DIGEST = 10002, 10003, 10006, 10007, 10037
SECRETIVE = "executable = /bin/echo\narguments = hush$(Process)\nenvironment = KEY=hush$(Process)\nhold = true\nqueue 2"


def slot_count(pool):
    with Client(pool.port) as client:
        client.begin(QUERY_SLOTS)
        reply, count = client.ask({"Projection": "Name"}), 0
        while reply.integer():
            count += "Name" in reply.ad()
        return count


def listing(pool, make=None, **request):
    with Client(pool.port) as client:
        assert client.begin(QUERY_JOBS, make).text("ReturnCode") == "AUTHORIZED"
        return client.jobs(**request)


@contextlib.contextmanager
def open_cluster(pool):
    with Client(pool.port) as client:
        client.begin(MANAGE_QUEUE, honestly)
        cluster = client.ask(NEW_CLUSTER).integer()
        for name, text in {"Cmd": '"/bin/true"', "Iwd": '"/"', "JobStatus": "5"}.items():
            assert client.ask(SET, cluster, -1, text, name).integer() == 0
        yield client, cluster


def test_the_first_client_starts_the_door_and_a_knob_closes_it(start_pool):
    pool = start_pool()
    address_file = pool.root / "spool/.schedd_address"
    assert not pool.processes("condor_cedar") and address_file.read_text().startswith(f"<127.0.0.1:{pool.port}?")
    assert slot_count(pool) == 1
    pool.kill("condor_cedar")
    until(lambda: pool.processes("condor_cedar"))
    assert slot_count(pool) == 1
    pool.configure("POOL_CEDAR = false")
    pool.run("condor_reconfig")
    until(lambda: not pool.processes("condor_cedar"))
    with pytest.raises(ConnectionError):
        slot_count(pool)
    assert not address_file.exists() and pool.rows("condor_status", "-af", "Name")


def test_an_anonymous_reader_learns_no_arguments_or_environment(pool):
    cluster = pool.submit(SECRETIVE)
    own, _ = listing(pool, honestly)
    assert [(ad.text("Args"), ad.text("Environment")) for ad in own] == [("hush0", "KEY=hush0"), ("hush1", "KEY=hush1")]
    shown, _ = listing(pool)
    assert [(ad.text("Cmd"), "Args" in ad, "Environment" in ad) for ad in shown] == [("/bin/echo", False, False)] * 2
    guess = ('Args == "hush1" || Environment == "KEY=hush1"',)
    assert listing(pool, Requirements=guess, SummaryOnly=True)[1].integer("Jobs") == 0
    assert listing(pool, honestly, Requirements=guess, SummaryOnly=True)[1].integer("Jobs") == 1
    pool.run("condor_rm", cluster)
    with Client(pool.port) as client:
        client.begin(QUERY_HISTORY)
        reply = client.ask({"Requirements": (f"ClusterId == {cluster}",), "Since": guess})
        assert reply.data.count(b"/bin/echo") == 2 and b"hush" not in reply.data


@pytest.mark.parametrize("command", [ACT, MANAGE_QUEUE])
def test_an_anonymous_client_changes_nothing(pool, command):
    with Client(pool.port) as client:
        assert client.begin(command).text("ReturnCode") == "DENIED" and client.is_dropped()


@pytest.mark.parametrize(
    "command", [0, 58, 442, 444, 453, 459, 60004]
)  # advertise, claim, start, restart, set priority
def test_nobody_launches_advertises_or_administers(pool, command):
    with Client(pool.port) as client:
        assert client.begin(command, honestly).text("ReturnCode") == "DENIED" and client.is_dropped()
    assert f"command {command} is not served" in (pool.root / "log/CedarLog").read_text()


def test_only_a_new_private_directory_proves_anything(pool):
    (real := pool.work / "real").mkdir(mode=0o700)
    attempts = [
        (lambda path: None, ""),
        (lambda path: os.symlink(real, path), ""),
        (lambda path: (os.mkdir(path), os.chmod(path, 0o755)), ""),
        (honestly, "127.0.0.1:1"),
        (honestly, f"127.0.0.1:{pool.port}?sock=schedd"),
    ]
    verdicts = []
    for make, suffix in attempts:
        with Client(pool.port) as client:
            verdicts.append(client.begin(MANAGE_QUEUE, make, suffix).text("ReturnCode"))
    assert verdicts == ["DENIED"] * 4 + ["AUTHORIZED"]


def test_malformed_messages_harm_no_other_connection(pool):
    dice = random.Random(7)
    with open_cluster(pool) as (patient, cluster):
        (door,) = pool.processes("condor_cedar")
        for opening in (
            b"\1\xff\xff\xff\xff",
            b"\1\0\1\0\0",
            b"\0\0\0\0\0",
            b"\1\0\0\0\3abc",
            b"\1\0\0\0\x08" + bytes(8),
        ):
            with Client(pool.port) as client:
                client.socket.sendall(opening)
                assert client.is_dropped()
        for command in (QUERY_SLOTS, QUERY_JOBS, QUERY_HISTORY, ACT, MANAGE_QUEUE) * 8:
            with Client(pool.port) as client:
                client.begin(command, honestly)
                client.send(dice.choice([1, 2, SET, DIGEST, NEW_JOB, -1]), dice.randbytes(dice.randrange(40)))
                client.socket.shutdown(1)
                assert client.is_dropped()
        assert patient.ask(NEW_JOB, cluster).integer() == 0 and patient.ask(COMMIT).integer() == 0
    assert pool.rows("condor_q", "-af", "ClusterId") == [[str(cluster)]] and pool.processes("condor_cedar") == [door]


def test_idle_strangers_make_way(pool):
    with contextlib.ExitStack() as stack:
        idle = []
        for _ in range(STRANGERS_PER_ADDRESS):
            idle.append(stack.enter_context(Client(pool.port)))
            idle[-1].begin(QUERY_JOBS)
        assert slot_count(pool) == 1 and idle[0].is_dropped()
        assert idle[-1].jobs()[1].text("MyType") == "Summary"


def test_a_user_has_only_so_many_connections(start_pool):
    pool = start_pool("CEDAR.POOL_MAX_CONNECTIONS_PER_PEER = 2")
    with open_cluster(pool), open_cluster(pool) as (client, cluster):
        with pytest.raises(ConnectionError):
            listing(pool, honestly)
        assert client.ask(NEW_JOB, cluster).integer() == 0
    assert "2 connections open" in (pool.root / "log/CedarLog").read_text()


def test_a_failed_query_does_not_look_like_an_empty_queue(pool):
    with Client(pool.port) as client:
        client.begin(QUERY_JOBS)
        end = client.ask(1, "Requirements = JobStatus ==", "", "").ad()
    assert end.integer("ErrorCode") and "cannot read the constraint" in end.text("ErrorString")


def test_an_action_that_names_no_job_touches_none(pool):
    cluster = pool.submit(SECRETIVE)
    with Client(pool.port) as client:
        client.begin(ACT, honestly)
        assert client.ask({"JobAction": 3, "ActionIds": "nonsense"}).ad().integer("ActionResult", 1) == 0
    assert len(cluster.queued("ProcId")) == 2


def test_nothing_is_queued_without_a_commit_and_the_owner_cannot_be_claimed(pool):
    for commits in (False, True):
        with open_cluster(pool) as (client, cluster):
            client.ask(NEW_JOB, cluster)
            client.ask(SET, cluster, 0, '"another"', "Owner")
            assert not commits or client.ask(COMMIT).integer() == 0
    ((number, owner),) = pool.rows("condor_q", "-af", "ClusterId", "Owner")
    assert number == str(cluster) and owner != "another"


@pytest.mark.parametrize("line", ["include command : touch {}", "include : touch {} |", "Queue from touch {} |"])
def test_a_digest_runs_no_command(pool, line):
    with open_cluster(pool) as (client, cluster):
        client.ask(DIGEST, cluster, 5, "", line.format(pool.work / "touched") + "\nQueue 1\n")
        client.ask(COMMIT)
    assert not (pool.work / "touched").exists() and not pool.rows("condor_q", "-af", "ClusterId")


def test_a_digest_reads_none_of_the_daemons_environment(pool):
    with open_cluster(pool) as (client, cluster):
        client.ask(DIGEST, cluster, 5, "", 'MY.Seen="$(Process)$ENV(CONDOR_CONFIG)"\nQueue 2\n')
        assert client.ask(COMMIT).integer() == 0
    assert pool.rows("condor_q", "-af", "Seen") == [["0UNDEFINED"], ["1UNDEFINED"]]
