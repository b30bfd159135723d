"""Real daemons under SIGKILL. The simulation tries far more orders of events; this shows that the shells keep up."""

import contextlib
import os
import random
import sqlite3
import time

import psutil
import pytest
from pools import ABORTED, EVICTED, EXECUTING, HELD, SUBMITTED, TERMINATED, is_alive, until

VICTIMS = ["condor_schedd", "condor_startd", "condor_collector", "condor_negotiator", "condor_shadow", "condor_starter"]


@pytest.mark.parametrize("transfer", ["YES", "NO"])
def test_every_job_ends_once_while_daemons_and_helpers_are_killed(start_pool, transfer):
    pool, chance = start_pool(), random.Random(transfer)
    settings = f"arguments = $(Process)\noutput = out.$(Process)\nshould_transfer_files = {transfer}\nqueue 300"
    job = pool.submit_script("sleep 0.02; echo $1", settings)
    for victim in chance.sample(VICTIMS * 2, 12):
        time.sleep(chance.uniform(0.05, 0.3))
        for process in pool.processes(victim):
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
    job.wait()
    until(lambda: not job.queued("ProcId"))
    for proc in range(job.size):
        assert pool.read(f"out.{proc}") == f"{proc}\n"
    endings = [code for code, _ in job.events() if code in (SUBMITTED, TERMINATED, ABORTED, HELD)]
    assert sorted(endings) == [SUBMITTED] * job.size + [TERMINATED] * job.size
    assert sorted(int(proc) for (proc,) in pool.rows("condor_history", job, "-af", "ProcId")) == list(range(job.size))
    until(lambda: not list(pool.root.glob("execute/*/*")) and not list(pool.work.glob(".condor*")))


def test_events_that_a_stopped_shadow_never_wrote_reach_the_log_once(start_pool):
    pool = start_pool()
    job = pool.submit_script("await go")
    job.event(EXECUTING)
    pool.processes("condor_shadow")[0].suspend()
    pool.write("go")
    job.history()
    assert not job.events(TERMINATED)
    pool.kill("condor_schedd")
    assert job.wait().story() == [SUBMITTED, EXECUTING, TERMINATED]


def test_a_schedd_that_is_renamed_keeps_its_running_jobs(start_pool):
    pool = start_pool()
    job = pool.submit_script("await go")
    job.event(EXECUTING)
    pool.configure("SCHEDD_NAME = renamed")
    pool.kill("condor_schedd")
    until(lambda: "renamed@node.test" in pool.run("condor_q", check=False).stdout)
    pool.write("go")
    assert job.wait().story() == [SUBMITTED, EXECUTING, TERMINATED]


def test_cluster_numbers_are_not_reused_after_a_crash(start_pool):
    pool = start_pool()
    first = pool.submit("executable = /bin/true").wait()
    pool.kill("condor_schedd")
    assert pool.submit("executable = /bin/true").id > first.id


def test_a_queue_in_a_newer_format_is_refused_untouched(start_pool):
    pool = start_pool()
    pool.stop()
    path = pool.root / "spool/queue.db"
    assert os.stat(path).st_mode & 0o077 == 0
    database = sqlite3.connect(path)
    database.execute("PRAGMA user_version = 99")
    database.close()
    before = path.read_bytes()
    pool.start()
    until(lambda: "is in format 99" in (pool.root / "log/SchedLog").read_text())
    assert pool.run("condor_q", check=False).returncode == 1
    assert path.read_bytes() == before


@pytest.mark.slow
def test_procd_ends_the_lease_of_a_startd_that_hangs(start_pool):
    pool = start_pool()
    job = pool.submit_script('echo $$ >> "$WORK/pids"; await go', "job_lease_duration = 20")
    pid = int(until(lambda: pool.read("pids")))
    job.event(EXECUTING)
    (startd := pool.processes("condor_startd")[0]).suspend()
    until(lambda: not is_alive(pid), 40)
    startd.resume()
    assert "hung" in job.event(EVICTED)
    pool.write("go")
    job.wait()
