"""A parallel job on two hosts that share no files, and between which nobody can use SSH."""

import subprocess
from pathlib import Path

EXAMPLE = Path(__file__).resolve().parents[3] / "examples/mpi"


def submit(pool, *lines):
    appended = " ".join(f"-append '{line}'" for line in ["request_cpus = 2", *lines])
    return pool.as_user(f"condor_submit -terse job.sub {appended}").partition(".")[0]


def test_an_all_reduce_spans_both_workers(pool):
    pool.variables = {"pool_packages": ["openmpi-bin"], "pool_config": {"NUM_CPUS": 2}}
    pool.play("site")
    subprocess.run(["mpicc", "-o", pool.scratch / "sum", EXAMPLE / "sum.c"], check=True)
    copy = ["scp", "-F", pool.directory / "ssh_config", pool.scratch / "sum", EXAMPLE / "job.sub", "c-head:/home/user1"]
    subprocess.run(copy, check=True)
    pool.shell("c-head", "chown user1 /home/user1/sum /home/user1/job.sub")
    job = submit(pool)
    pool.as_user(f"condor_wait -wait 120 job.log {job}")
    assert pool.as_user("cat errors.*.txt result.txt") == "the 4 ranks add up to 6"
    slots = pool.as_user(f"condor_history {job} -af LastRemoteHosts").split(",")
    assert [slot.partition("@")[2].partition(".")[0] for slot in slots] == ["c-wn1", "c-wn2"]


def test_a_host_that_loses_power_takes_the_other_node_with_it(pool):
    job = submit(pool, "shell = condor_mpirun sleep 601", "job_lease_duration = 20")
    sleeps = "pgrep --count --full --exact 'sleep 601' || true"
    pool.wait_for(lambda: [pool.shell(name, sleeps) for name in ("c-wn1", "c-wn2")] == ["2", "2"])
    pool.lab("kill", "c-wn2")
    pool.wait_for(lambda: pool.shell("c-wn1", sleeps) == "0", 180)
    pool.wait_for(lambda: "1" in pool.as_user(f"condor_q {job} -af JobStatus"), 180)
