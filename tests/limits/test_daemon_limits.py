"""Callers past a limit, against real daemons under caps on memory and processor time."""

import contextlib
import socket

import pytest
from clients.cedar_client import MANAGE_QUEUE, QUERY_JOBS, Client, honestly
from pools import HELD, until

from pool_daemons.config import load
from pool_daemons.errors import PoolError
from pool_daemons.wire.client import connect
from pool_daemons.wire.framing import frame, preamble
from pool_daemons.wire.matching import AdChange, Advertise

pytestmark = [pytest.mark.slow, pytest.mark.ci]

MIB = 1 << 20
# Each evaluation of Costly uses all the steps that it may.
COSTLY = "+A0 = ProcId\n" + "".join(f"+A{n + 1} = A{n} + A{n}\n" for n in range(30)) + "+Costly = A30 < 0\n"


@pytest.fixture
def pool(capped_pool, tmp_path):
    capped_pool.work = tmp_path
    yield capped_pool
    capped_pool.clear_queue()


@pytest.fixture
def schedd(pool):
    with contextlib.closing(connect(load(environ=pool.env), "schedd")) as connection:
        yield connection


@pytest.mark.parametrize("daemon", ["master", "collector", "negotiator", "schedd", "startd"])
@pytest.mark.parametrize(
    ("data", "complaint"),
    [
        ((16 * MIB + 1).to_bytes(4), "over the limit of 16,777,216"),
        (frame(b"\x82\xa1x" + b"\x91" * MIB + b"\0\xa4type\xa4Ping"), "not understood"),
        (frame(b"\x82\xa4type\xa4Ping\xa1x\xdd\xff\xff\xff\xff"), "not understood"),
    ],
    ids=["long", "deep", "promising billions of items"],
)
def test_a_message_past_a_limit_is_refused(pool, daemon, data, complaint):
    with contextlib.closing(connect(load(environ=pool.env), daemon)) as connection:
        connection.socket.sendall(data)
        with pytest.raises(PoolError, match=complaint):
            connection.receive()


@pytest.mark.parametrize(
    ("jobs", "messages", "complaint"),
    [
        ([{}] * 20_001, 1, "MAX_JOBS_PER_SUBMISSION"),
        ([{"Note": "x" * (MIB + 1)}], 1, "1,048,576 bytes"),
        ([{"Note": "\N{SNOWMAN}" * (MIB // 2)}], 1, "1,048,576 bytes"),
        ([{"N" * (MIB + 1): 1}], 1, "1,048,576 bytes"),
        ([{f"A{n}": n for n in range(2001)}], 1, "2,000 different attributes"),
        ([{"Deep": ("(" * 999 + "1" + ")" * 999,)}], 1, "150 levels"),
        ([{"Note": "x" * (MIB - 9)}] * 10, 30, "256 MiB"),
    ],
    ids=["jobs", "ad", "wide characters", "a long name", "names", "nesting", "total"],
)
def test_the_schedd_refuses_a_submission_past_a_limit(pool, schedd, jobs, messages, complaint):
    request = {"type": "AddJobs", "cluster": schedd.ask({"type": "NewCluster"})["cluster"]}
    schedd.send(request | {"shared": {"Cmd": "/bin/true"}, "jobs": []})
    for _ in range(messages):
        schedd.send(request | {"jobs": jobs})
    with pytest.raises(PoolError, match=complaint):
        schedd.ask({"type": "CommitJobs"})
    assert not pool.out("condor_q", "-af", "ClusterId")


def test_one_users_open_submissions_share_the_limit(pool, schedd):
    with contextlib.closing(connect(load(environ=pool.env), "schedd")) as second:
        for connection in (schedd, second):
            request = {"type": "AddJobs", "cluster": connection.ask({"type": "NewCluster"})["cluster"]}
            connection.send(request | {"shared": {"Cmd": "/bin/true"}, "jobs": []})
            for _ in range(13):
                connection.send(request | {"jobs": [{"Note": "x" * (MIB - 9)}] * 10})
            connection.ask({"type": "Ping"})
        with pytest.raises(PoolError, match="256 MiB"):
            second.ask({"type": "CommitJobs"})


@pytest.mark.parametrize("ending", [[], [{"JobStatus": 2}]], ids=["abandoned", "refused"])
def test_submissions_that_are_never_queued_are_freed(pool, ending):
    for _ in range(7):
        with contextlib.closing(connect(load(environ=pool.env), "schedd")) as connection:
            request = {"type": "AddJobs", "cluster": connection.ask({"type": "NewCluster"})["cluster"]}
            connection.send(request | {"shared": {"Cmd": "/bin/true"}, "jobs": []})
            for jobs in [*[[{"Note": "x" * (MIB - 9)}] * 10] * 20, ending]:
                connection.send(request | {"jobs": jobs})
            connection.ask({"type": "Ping"})


def test_a_query_may_have_only_so_many_columns(pool):
    done = pool.run("condor_status", "-af", *(f"A{n}" for n in range(501)), check=False)
    assert done.returncode == 1 and "at most 500 columns" in done.stderr


@pytest.mark.parametrize(
    "use",
    [
        "periodic_hold = Costly\nrequirements = false",
        "request_memory = Costly",
        "requirements = Costly",
        "rank = Costly\nrequirements = TARGET.Cpus < 0",
        "+DeferralTime = Costly\n+SubmitEventNotes = Costly\nrequirements = false",
    ],
)
def test_thousands_of_costly_jobs_hold_up_no_other(pool, use):
    """One look at each would take the schedd many times its cap."""
    costly = pool.submit(f"executable = /bin/true\n{COSTLY}{use}\nqueue 3000")
    pool.submit("executable = /bin/true\npriority = 1").wait()  # one user's jobs are matched in their order
    pool.run("condor_hold", costly)
    assert len(costly.queued("ProcId")) == 3000


def test_an_edit_may_add_only_so_many_attributes(pool, schedd):
    pool.submit("executable = /bin/true\nhold = true")
    with pytest.raises(PoolError, match="2,000 different attributes"):
        schedd.ask({"type": "Edit", "changes": {f"A{n}": "1" for n in range(2001)}})


def test_costly_columns_and_requests_end_early(pool):
    requests = "".join(f"+RequestThing{n} = Costly\n" for n in range(1000))
    pool.submit(f"executable = /bin/true\n{COSTLY}{requests}+Requirements = false")
    assert pool.rows("condor_q", "-af", *["Costly"] * 500) == [["error"] * 500]


def test_the_collector_gives_up_on_a_costly_job(pool):
    clauses = " && ".join(["(Costly || true) =!= 7"] * 1000)
    pool.write("job.sub", f"executable = /bin/true\nhold = true\n{COSTLY}requirements = {clauses}\nqueue")
    assert "take too long to work out" in pool.run("condor_submit", "job.sub").stderr


def test_large_requirements_break_no_link_and_fill_no_memory(pool):
    long = f'+Long = "{"x" * 900_000}"\nrequirements = ProcId < 0 && Long =!= ""'
    cluster = pool.submit(f"executable = /bin/true\n{long}\nqueue 80")
    assert "64 MiB of different requirements" in cluster.event(HELD)
    log = pool.root / "log/NegotiatorLog"
    earlier = len(log.read_text())
    pool.kill("condor_negotiator")  # the next one is told of all the groups at once
    pool.submit("executable = /bin/true\npriority = 1").wait()
    assert len(cluster.queued("Long")) == 80
    assert "over the limit" not in log.read_text()[earlier:]


@pytest.fixture
def bulky(pool):
    """18 GB if each job had its own copy."""
    return pool.submit(f'executable = /bin/true\nhold = true\n+Long = "{"x" * 900_000}"\nqueue 20000')


@pytest.mark.parametrize("form", ["-af Long", "-af:r Long", "-long", "-json"])
def test_a_listing_that_is_far_larger_than_the_queue_is_streamed(pool, bulky, form):
    assert pool.out("sh", "-c", f"condor_q {bulky} {form} | head -c 100000000 | wc -c") == "100000000\n"


def test_a_long_value_is_not_multiplied_by_columns_batches_or_an_edit(pool, bulky, schedd):
    assert pool.rows("condor_q", f"{bulky}.0", "-af", *["Long"] * 500) == [["error"] * 500]
    assert len(pool.out("condor_q", f"{bulky}.0", "-af", "Long", "Long")) > 1_800_000
    edit = {"type": "Edit", "changes": {"Note": f'"{"y" * 20_000}"'}}
    with pytest.raises(PoolError, match="in 20,000 jobs would take over 256 MiB"):
        schedd.ask(edit)
    assert schedd.ask(edit | {"constraint": "ProcId < 3"})["changed"] == 3
    assert len(pool.rows("condor_q", "-constraint", "Note =!= undefined", "-af", "ProcId")) == 3
    pool.run("condor_qedit", "-constraint", "ProcId < 2000", "JobBatchName", "strcat(ProcId, Long)")
    assert "20000 jobs" in pool.out("condor_q")


def test_a_large_advertisement_is_settled_only_by_its_last_part():
    changes = [AdChange("Machine", name) for name in "abc"]
    assert Advertise(changes, ["claim"]).halves() == [Advertise(changes[:1]), Advertise(changes[1:], ["claim"])]
    assert Advertise(changes[:1]).halves() == []


def test_costly_jobs_get_their_turn(pool):
    cluster = pool.submit(f"executable = /bin/true\n{COSTLY}periodic_hold = A15 < 0\nqueue 3").wait()
    assert f"job {cluster}.0 are costly" in (pool.root / "log/SchedLog").read_text()


def test_a_job_that_is_costly_to_the_startd_runs_beside_others(pool):
    costly = pool.submit_script("await go", f"{COSTLY}+MaxJobRetirementTime = Costly\n+AllowedJobDuration = Costly")
    costly.event(1)
    pool.submit("executable = /bin/true").wait()
    pool.write("go")
    costly.wait()


def test_a_caller_who_proves_nothing_is_dropped(pool):
    with contextlib.ExitStack() as stack:
        callers = [stack.enter_context(socket.create_connection(("127.0.0.1", pool.port), 60)) for _ in range(3)]
        callers[1].sendall(preamble("schedd")[:8])
        callers[2].sendall(b"\1\0\0\1\0" + bytes(20))  # the start of a CEDAR message
        assert [caller.recv(1) for caller in callers] == [b""] * 3


@pytest.mark.parametrize(
    ("command", "proof", "limit"),
    [(None, None, 16 << 10), (QUERY_JOBS, None, 256 << 10), (MANAGE_QUEUE, honestly, 64 * MIB)],
)
def test_the_door_drops_a_message_past_the_callers_limit(pool, command, proof, limit):
    with Client(pool.port) as client:
        if command:
            client.begin(command, proof)
        with contextlib.suppress(ConnectionError):
            client.send(bytes(limit + 1))
        assert client.is_dropped()
    until(lambda: f"over the limit of {limit:,} bytes" in (pool.root / "log/CedarLog").read_text())
