import contextlib
import subprocess
import time

import psutil
import pytest
from pools import EXECUTING, SUBMITTED, TERMINATED, until

TRANSFER = "should_transfer_files = yes"
OTHERS = ("master", "procd", "collector", "negotiator", "schedd", "shadow", "starter")


@contextlib.contextmanager
def starved(process, most=0):
    limits = process.rlimit(psutil.RLIMIT_NOFILE)
    process.rlimit(psutil.RLIMIT_NOFILE, (most, limits[1]))
    try:
        yield
    finally:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.rlimit(psutil.RLIMIT_NOFILE, limits)


def complaints(pool):
    return sum(log.read_text().count("Too many open files") for log in pool.root.glob("log/*Log"))


@pytest.mark.parametrize(
    "name",
    [
        "startd",
        *(pytest.param(name, marks=pytest.mark.slow) for name in OTHERS),
    ],
)
def test_a_process_with_no_descriptors_says_so_loses_no_run_and_recovers(start_pool, name):
    pool = start_pool()
    ending = pool.submit_script("await go; echo ending > first", TRANSFER)
    lasting = pool.submit_script("await finish", TRANSFER)
    ending.event(EXECUTING)
    lasting.event(EXECUTING)
    later = pool.submit_script("echo later > second", f"{TRANSFER}\nhold = true")
    requests = [("condor_release", later), ("condor_status",), ("condor_userprio",), ("condor_reconfig",)]
    helpers = [pool.processes(f"condor_{other}")[0] for other in {"shadow", "starter"} - {name}]
    with starved(psutil.Process(pool.master.pid) if name == "master" else pool.processes(f"condor_{name}")[0]):
        for helper in helpers:  # so that new ones must be started
            helper.kill()
        pool.write("go")
        commands = [subprocess.Popen(list(map(str, words)), env=pool.env) for words in requests]
        until(lambda: complaints(pool))
        time.sleep(2)  # for its timers to meet the trouble too
    for command in commands:
        command.wait(60)
    pool.write("finish")
    until(lambda: later.events(TERMINATED), 90)
    assert ending.wait().story() == lasting.wait().story() == [SUBMITTED, EXECUTING, TERMINATED]
    assert (pool.read("first"), pool.read("second")) == ("ending\n", "later\n")


def test_a_starter_that_cannot_clean_up_for_want_of_descriptors_is_replaced(start_pool):
    pool = start_pool()
    job = pool.submit_script('mkdir "$_CONDOR_SCRATCH_DIR/left"; touch begun; await go', "should_transfer_files = no")
    until((pool.work / "begun").exists)
    with starved(pool.processes("condor_starter")[0]):
        pool.write("go")
        assert job.wait().story() == [SUBMITTED, EXECUTING, TERMINATED]
    assert complaints(pool)
    until(lambda: not list(pool.root.glob("execute/**/left")))


@pytest.mark.slow
def test_a_master_with_no_descriptors_restarts_a_daemon_once_it_can(start_pool):
    pool = start_pool("CONDOR_ADMIN = root@test")
    with starved(psutil.Process(pool.master.pid)):
        pool.kill("condor_schedd")
        until(lambda: "cannot start condor_schedd for now" in (pool.root / "log/MasterLog").read_text())
    pool.submit_script("true").wait()


@pytest.mark.slow
def test_procd_keeps_descriptors_to_finish_jobs_and_refuses_new_ones(start_pool):
    pool = start_pool()
    running = pool.submit_script("await go")
    running.event(EXECUTING)
    procd = pool.processes("condor_procd")[0]
    with starved(procd, procd.num_fds() + 8):
        refused = pool.submit_script("true")
        until(lambda: "Too many open files" in pool.out("condor_q", refused, "-af", "VacateReason"))
        pool.write("go")
        running.wait()
    until(lambda: refused.events(TERMINATED), 90)
