import signal
import stat

import pytest

from pool_daemons.wire.message import Failure
from pool_daemons.wire.processes import Measure, Signal, StartHelper


@pytest.fixture
def procd(start_procd):
    return start_procd()


def ask(procd, kind, account, line):
    """Starts a helper, with its first input in the same packet as the request. Gives it and its one-line answer."""
    helper = procd.connect()
    helper.send(StartHelper(kind, account), f"{{ {line}; }} >&0\n".encode())
    return helper, helper.reader.readline().decode().strip()


def refusal(procd, kind, account):
    helper = procd.connect()
    helper.send(StartHelper(kind, account))
    return helper.receive(Failure).cause


@pytest.mark.parametrize(("kind", "place"), [("shadow", "spool/users/ann"), ("starter", "execute/ann")])
def test_a_helper_gets_its_connection_directory_and_a_small_environment(procd, kind, place):
    _, answer = ask(procd, kind, "ann", 'echo "$* $(pwd) $CONDOR_CONFIG $https_proxy [$SECRET$SPT_NOENV]"')
    assert answer == f"-I -m pool_daemons.{kind}.main {procd.root / place} /a/config proxy []"
    assert stat.S_IMODE((procd.root / place).stat().st_mode) == 0o700


def test_a_helpers_output_is_logged_line_by_line(procd):
    ask(procd, "shadow", "ann", r"printf 'one\ntwo\033[0m\nunfinished' >&2; echo; exit 3")
    procd.until(lambda: "unfinished" in procd.log() and "ended with status 3" in procd.log())
    assert " shadow of ann: one\n" in procd.log()
    assert " shadow of ann: two [0m\n" in procd.log()


def test_a_helper_ends_with_its_daemon_or_when_it_is_replaced(procd):
    schedd, _ = procd.supervise("schedd"), procd.supervise("startd")
    replaced, other, starter, shadow = (
        int(ask(procd, kind, account, "echo $$")[1])
        for kind, account in [("shadow", "ann"), ("shadow", "bo"), ("starter", "ann"), ("shadow", "ann")]
    )
    assert list(map(procd.alive, (replaced, other, starter, shadow))) == [False, True, True, True]
    schedd.close()
    procd.until(lambda: not procd.alive(shadow) and not procd.alive(other))
    assert procd.alive(starter)


def test_a_jobs_end_leaves_helpers_and_their_children_alone(procd):
    startd = procd.supervise()
    pids = ask(procd, "starter", "ann", "sleep 300 & echo $$ $!")[1].split()
    startd.run("/bin/true")
    assert [procd.alive(int(pid)) for pid in pids] == [True, True]


def test_a_helper_that_cannot_start_is_refused_with_the_cause(procd):
    for account in ("..", "a/b", "", "a\0"):
        assert "is not an account name" in refusal(procd, "starter", account)
    (procd.root / "execute/ann").symlink_to(procd.work)
    assert "not a plain directory" in refusal(procd, "starter", "ann")
    assert stat.S_IMODE(procd.work.stat().st_mode) == 0o777
    (procd.root / "python").unlink()
    assert "No such file" in refusal(procd, "starter", "bo")


def test_bad_messages_cost_only_their_own_connection(procd):
    startd = procd.supervise()
    early = procd.connect()
    early.send(Measure())
    assert "cannot understand" in early.receive(Failure).cause
    huge = procd.connect()
    huge.socket.sendall(b"\xff\xff\xff\xff")
    assert huge.reader.read() == b""
    procd.connect().socket.sendall(b"\0\0\0\x09half")
    job = startd.start("sleep 300")
    startd.socket.sendall(b"\0\0\0\0")
    for order in (Signal(job.id, 4000), Signal(job.id, -1), Signal(999, signal.SIGKILL)):
        startd.send(order)
    assert list(startd.measure()) == [job.id]


def test_a_daemon_that_does_not_read_holds_up_nobody_and_loses_nothing(procd):
    slow, startd = procd.supervise("schedd"), procd.supervise()
    jobs = [slow.request("/bin/true", directory="/absent" * 100) for _ in range(1500)]
    assert startd.run("/bin/true").status == 0
    assert [slow.receive().id for _ in jobs] == jobs
