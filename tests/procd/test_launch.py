import errno
import os
import signal

import pytest

from pool_daemons.wire.processes import Exited, Signal, Spawned


@pytest.fixture(params=["vfork", "fork"])
def startd(request, procd):
    client = procd.supervise()
    client.defaults = {"nice": 1} if request.param == "fork" else {}
    return client


def test_a_job_starts_clean(procd, startd):
    assert startd.shell("umask; pwd; ls /proc/$$/fd").split() == ["0022", str(procd.work), "0", "1", "2"]

    startd.run("/bin/cat", "/proc/self/status")
    status = dict(line.split(":\t") for line in (procd.work / "out").read_text().splitlines() if ":\t" in line)
    assert status["NSsid"] == status["NSpid"]
    assert int(status["SigBlk"], 16) == 0
    assert not [number for number in signal.valid_signals() if int(status["SigIgn"], 16) >> (number - 1) & 1]

    startd.run("renamed", "/proc/self/cmdline", "/proc/self/environ", program="/bin/cat", environment={b"A": b"\xff b"})
    assert (procd.work / "out").read_bytes() == b"renamed\0/proc/self/cmdline\0/proc/self/environ\0A=\xff b\0"
    assert int(startd.shell("nice", nice=5)) == min(os.nice(0) + 5, 19)


def test_streams_and_status(procd, startd):
    (procd.work / "in").write_text("fed\n")
    assert startd.shell("cat; echo two >&2; echo three", stdin=procd.work / "in") == "fed\ntwo\nthree\n"
    assert startd.shell("echo out; echo err >&2", stderr=procd.work / "err") == "out\n"
    assert (procd.work / "err").read_text() == "err\n"
    assert startd.shell("echo more", append=True) == "out\nmore\n"
    assert startd.run("/bin/sh", "-c", "exit 7").status == 7
    assert startd.run("/bin/sh", "-c", "kill -TERM $$").status == -signal.SIGTERM


def test_a_failure_names_its_step(procd, startd):
    for step in ("directory", "stdin", "stdout", "stderr", "program"):
        failure = startd.run("/bin/true", **{step: b"/absent/caf\xe9"})
        assert (failure.step, failure.errno) == (step, errno.ENOENT)
        assert "/absent/caf\ufffd: No such file or directory" in failure.cause
        assert startd.run("/bin/true", **{step: b"/nul\0"}).step == step
        assert startd.run("/bin/true", **{step: b"/x" * 50_000}).errno == errno.ENAMETOOLONG
    assert startd.run("/bin/true", "x" * 200_000).errno == errno.E2BIG
    assert startd.run("/bin/true", environment={b"A=B": b""}).errno == errno.EINVAL
    assert startd.run("/bin/true", argv=[]).errno == errno.EINVAL
    assert startd.measure() == {}
    assert not startd.set_aside


def test_a_program_that_cannot_start_is_explained(procd, startd):
    program = procd.work / "job"
    for content, mode, clue in [
        (b"echo hello\n", 0o755, "no #! line"),
        (b"", 0o755, "no #! line"),
        (b"#!/bin/sh\r\necho hello\r\n", 0o755, "CRLF"),
        (b"\xef\xbb\xbf#!/bin/sh\n", 0o755, "byte-order mark"),
        (
            b"#! /opt/absent/python -u\n",
            0o755,
            "interpreter /opt/absent/python on its #! line, and that does not exist",
        ),
        (b"#!/bin/sh\n", 0o644, "chmod +x"),
        (b"MZ\x90\0\3\0", 0o755, "not a Linux program"),
        (b"\x7fELF" + bytes(100), 0o755, "another kind of processor"),
    ]:
        program.write_bytes(content)
        program.chmod(mode)
        assert clue in startd.run("./job").cause
    assert "is a directory" in startd.run("/").cause


def test_a_job_waiting_on_a_fifo_holds_up_no_other(procd, startd):
    os.mkfifo(procd.work / "fifo")
    doomed = startd.request("/bin/true", stdout=procd.work / "fifo")
    assert startd.run("/bin/true").status == 0
    startd.send(Signal(doomed, signal.SIGKILL))
    assert startd.receive(Exited, doomed).status == -signal.SIGKILL

    reader = startd.request("/bin/cat", stdin=procd.work / "fifo")
    (procd.work / "fifo").write_text("at last")
    assert startd.receive(Exited, reader).status == 0
    assert (procd.work / "out").read_text() == "at last"


def test_a_signal_sent_straight_after_the_request_is_not_lost(startd):
    job = startd.request("/bin/sleep", "60")
    startd.send(Signal(job, signal.SIGTERM))
    assert isinstance(startd.receive(id=job), Spawned)
    assert startd.receive(Exited, job).status == -signal.SIGTERM


def test_many_jobs_each_end_once_and_leak_nothing(procd, startd):
    descriptors = len(os.listdir(f"/proc/{procd.process.pid}/fd"))
    jobs = [startd.request("/bin/sh", "-c", f"exit {number}") for number in range(50)]
    assert [startd.receive(Exited, job).status for job in jobs] == list(range(50))
    assert startd.measure() == {}
    assert [type(message) for message in startd.set_aside] == [Spawned] * 50
    assert len(os.listdir(f"/proc/{procd.process.pid}/fd")) == descriptors
