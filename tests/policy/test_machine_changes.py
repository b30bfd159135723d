"""Devices, drains and new configurations, with jobs running."""

import pytest
from pools import EVICTED, EXECUTING, SUBMITTED, TERMINATED, Pool, until

INVENTORY = """#!/bin/sh
echo 'DetectedGPUs = "old, new"'
echo 'old = [Capability = 6.1; GlobalMemoryMb = 8000; MaxSupportedVersion = 11020]'
echo 'new = [Capability = 9.0; GlobalMemoryMb = 80000; MaxSupportedVersion = 12040]'
"""
CONFIG = """
MACHINE_RESOURCE_INVENTORY_GPUs = $(LOCAL_DIR)/inventory
MACHINE_RESOURCE_Seats = 3
MACHINE_RESOURCE_Tapes = st0, st1
MaxJobRetirementTime = 600
"""
FIRST_RUN_WAITS = 'grep -qx "NumShadowStarts = 1" $_CONDOR_JOB_AD || exit 0; await go'


@pytest.fixture(scope="module")
def shared_pool(tmp_path_factory):
    pool = Pool(tmp_path_factory.mktemp("pool"), CONFIG)
    pool.write(pool.root / "inventory", INVENTORY, 0o755)
    pool.start()
    yield pool
    pool.stop()


@pytest.fixture
def reconfigure(pool):
    original = pool.config.read_text()

    def add(text):
        pool.configure(text)
        pool.run("condor_reconfig")

    yield add
    pool.config.write_text(original)
    pool.run("condor_reconfig")
    pool.run("condor_drain", "-cancel", "node.test", check=False)


@pytest.mark.parametrize(
    ("commands", "devices"),
    [
        ("request_gpus = 1\ngpus_minimum_capability = 7.5", ["new"]),
        ("request_gpus = 1\ngpus_maximum_capability = 7.5", ["old"]),
        ("request_gpus = 1\ngpus_minimum_memory = 16G", ["new"]),
        ("request_gpus = 1\ngpus_minimum_runtime = 12.1", ["new"]),
        ("request_gpus = 1\nrequire_gpus = GlobalMemoryMb < 9000", ["old"]),
        ("request_gpus = 2", ["new", "old"]),
        ("environment = CUDA_VISIBLE_DEVICES=new", []),
    ],
)
def test_a_job_sees_only_the_gpus_that_it_was_given(pool, commands, devices):
    pool.submit_script('echo "${CUDA_VISIBLE_DEVICES-all}" | tr , " "', commands).wait()
    assert sorted(pool.read("out").split()) == devices


def test_a_kept_claim_does_not_serve_a_job_that_needs_another_gpu(pool):
    pool.submit_script(
        "echo $CUDA_VISIBLE_DEVICES",
        """
        request_gpus = 1
        request_cpus = 4
        output = out$(Process)
        require_gpus = Capability $(test) 7
        queue test in > < >
        """,
    ).wait()
    assert [pool.read(f"out{proc}") for proc in range(3)] == ["new\n", "old\n", "new\n"]


@pytest.mark.parametrize(("request_line", "at_once"), [("request_tapes = 1", 2), ("request_seats = 2", 1)])
def test_no_two_jobs_share_a_custom_resource(pool, request_line, at_once):
    jobs = pool.submit_script(
        'lock="$WORK/lock$_CONDOR_AssignedTapes"; mkdir "$lock" || exit 1; await go; sleep 0.05; rmdir "$lock"',
        f"{request_line}\nqueue 5",
    )
    until(lambda: len(list(pool.work.glob("lock*"))) == at_once)
    pool.write("go")
    jobs.wait()


def test_asking_for_more_than_any_slot_has_is_warned_of(pool):
    said = pool.run("condor_submit", "-", stdin="executable = /bin/true\nrequest_seats = 4\nqueue").stderr
    assert "WARNING" in said and "seats" in said.lower() and "3" in said


def test_a_drain_follows_a_shortened_retirement_time(pool, reconfigure):
    job = pool.submit_script(FIRST_RUN_WAITS)
    job.event(EXECUTING)
    pool.run("condor_drain", "node.test")
    until(lambda: "Retiring" in pool.out("condor_status", "-constraint", "DynamicSlot", "-af", "Activity"))
    reconfigure("MaxJobRetirementTime = 0")
    job.event(EVICTED)
    until(lambda: pool.rows("condor_status", "-af", "State", "Activity") == [["Drained", "Idle"]])
    assert job.queued("JobStatus") == [["1"]]
    pool.run("condor_drain", "-cancel", "node.test")
    job.wait()


def test_a_quick_drain_ignores_retirement_and_can_resume_by_itself(pool):
    job = pool.submit_script(FIRST_RUN_WAITS)
    job.event(EXECUTING)
    pool.run("condor_drain", "-quick", "-resume-on-completion", "node.test")
    assert job.wait().story() == [SUBMITTED, EXECUTING, EVICTED, EXECUTING, TERMINATED]


def test_new_slots_wait_for_running_jobs(pool, reconfigure):
    job = pool.submit_script("await go")
    job.event(EXECUTING)
    reconfigure("NUM_SLOTS = 2")
    pool.write("go")
    assert job.wait().story() == [SUBMITTED, EXECUTING, TERMINATED]
    until(lambda: pool.rows("condor_status", "-af", "Cpus") == [["2"], ["2"]])


@pytest.mark.slow
def test_every_job_runs_once_through_many_reconfigurations(pool, reconfigure):
    jobs = pool.submit_script(
        'echo $1 >> "$WORK/ran"; [ $1 != 0 ] || await go; sleep 0.02', "arguments = $(Process)\nqueue 150"
    )
    for text in ("NUM_CPUS = 2", "MEMORY = 300", "NUM_CPUS = many", "NUM_CPUS = 6", "MEMORY = 4096", "NUM_SLOTS = 3"):
        pool.configure(text)
        pool.run("condor_reconfig", check=False)
    pool.write("go")
    jobs.wait()
    assert sorted(map(int, pool.read("ran").split())) == list(range(150))


def test_a_limit_can_be_named_by_an_expression_over_the_slot(pool, reconfigure):
    reconfigure("LINUX_LIMIT = 1")
    pool.submit_script(
        'mkdir "$WORK/lock" || exit 1; sleep 0.05; rmdir "$WORK/lock"',
        "concurrency_limits_expr = TARGET.OpSys\nqueue 4",
    ).wait()
