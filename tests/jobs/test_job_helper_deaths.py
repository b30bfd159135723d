"""Shadows and starters are killed in the middle of a transfer, which a pipe or a server holds open."""

import filecmp
import os
import socket

import pytest
from pools import ABORTED, EXECUTING, SUBMITTED, TERMINATED, until

MEGABYTES = 12  # more than can be on its way at once


def no_scratch_is_left(pool):
    return until(lambda: not list(pool.root.glob("execute/*/dir_*")))


@pytest.mark.parametrize("helper", ["condor_shadow", "condor_starter"])
def test_outputs_arrive_whole_without_a_second_run(pool, helper):
    os.mkfifo(pool.work / "b")
    pool.write("a", "old")
    job = pool.submit_script(f'echo > b; head -c {MEGABYTES}M /dev/urandom | tee a c > "$WORK/expected"')
    until(lambda: [path for path in pool.work.glob(".condor*") if path.stat().st_size == MEGABYTES << 20])
    assert pool.read("a") == "old"
    pool.kill(helper)
    with open(os.open(pool.work / "b", os.O_RDWR), "rb"):
        job.wait()
    assert all(filecmp.cmp(pool.work / name, pool.work / "expected", shallow=False) for name in "ac")
    assert job.story() == [SUBMITTED, EXECUTING, TERMINATED]
    assert no_scratch_is_left(pool) and until(lambda: not list(pool.work.glob(".condor*")))


@pytest.mark.parametrize("helper", ["condor_shadow", "condor_starter"])
def test_a_job_whose_inputs_were_cut_off_runs_once(pool, helper):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(30)
        job = pool.submit_script("cat data", f"transfer_input_files = http://127.0.0.1:{server.getsockname()[1]}/data")
        with server.accept()[0] as first:
            first.recv(4096)
            first.sendall(b"HTTP/1.0 200 OK\r\n\r\npart")
            pool.kill(helper)
            with server.accept()[0] as second:
                second.recv(4096)
                second.sendall(b"HTTP/1.0 200 OK\r\n\r\nwhole")
    assert job.wait().story() == [SUBMITTED, EXECUTING, TERMINATED] and pool.read("out") == "whole"
    assert no_scratch_is_left(pool)


def test_a_running_job_outlives_both_helpers(pool):
    pool.write("untouched", "input")
    job = pool.submit_script(
        'echo before; echo changed > "$WORK/untouched"; await go; echo after',
        "stream_output = true\ntransfer_input_files = untouched",
    )
    until(lambda: pool.read("out") == "before\n")
    pool.kill("condor_shadow")
    pool.kill("condor_starter")
    pool.write("go")
    assert job.wait().story() == [SUBMITTED, EXECUTING, TERMINATED]
    assert (pool.read("out"), pool.read("untouched")) == ("before\nafter\n", "changed\n")


def test_a_job_can_be_removed_while_its_outputs_are_stuck(pool):
    os.mkfifo(pool.work / "b")
    job = pool.submit_script("echo new | tee a b")
    until(lambda: len(list(pool.work.glob(".condor*"))) == 3)
    pool.submit_script("true", "output =\nerror =").wait()
    pool.run("condor_rm", job)
    job.event(ABORTED)
    with open(os.open(pool.work / "b", os.O_RDWR), "rb"):
        until(lambda: not list(pool.work.glob(".condor*")))
    assert not (pool.work / "a").exists() and no_scratch_is_left(pool)
