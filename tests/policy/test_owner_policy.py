"""One pool serves these tests: its policy takes its orders from each job's own attributes and from a probe."""

import pytest
from pools import EVICTED, EXECUTING, HELD, RESUMED, SUBMITTED, SUSPENDED, TERMINATED, Pool, is_alive, until

CONFIG = """
STARTD_CRON_JOBLIST = owner
STARTD_CRON_owner_EXECUTABLE = /usr/bin/tail
STARTD_CRON_owner_ARGS = -f $(LOCAL_DIR)/owner
STARTD_CRON_owner_MODE = WaitForExit
STARTD_CRON_owner_PERIOD = 1s
WANT_SUSPEND = TARGET.Pauses =?= true
SUSPEND = OwnerIsIn
CONTINUE = !OwnerIsIn
PREEMPT = NumJobStarts == 0 && TARGET.Leaves
WANT_VACATE = TARGET.Gently =!= false
WANT_HOLD = TARGET.Holds
WANT_HOLD_REASON = strcat("not welcome: ", TARGET.Why)
WANT_HOLD_SUBCODE = 7
MaxJobRetirementTime = TARGET.Promise ?: 0
MachineMaxVacateTime = TARGET.Grace ?: 600
SYSTEM_PERIODIC_HOLD_NAMES = big
SYSTEM_PERIODIC_HOLD_big = Size > 10
SYSTEM_PERIODIC_HOLD_big_REASON = strcat(Size, " is too big")
SYSTEM_PERIODIC_HOLD_big_SUBCODE = Size
SYSTEM_PERIODIC_RELEASE = HoldReasonCode == 26 && Size <= 10
"""
# Its first run notes each SIGTERM and carries on. Later runs end at once.
STUBBORN = """
grep -qx "NumShadowStarts = 1" $_CONDOR_JOB_AD || exit 0
trap 'echo TERM >> "$WORK/signals"' TERM
echo $$ > "$WORK/pid"; await go
"""
ONCE_READY = "+Leaves = OwnerIsIn\n"


@pytest.fixture(scope="module")
def shared_pool(tmp_path_factory):
    pool = Pool(tmp_path_factory.mktemp("pool"), CONFIG)
    pool.write(pool.root / "owner", "OwnerIsIn = false\n-\n")
    pool.start()
    yield pool
    pool.stop()


def set_owner(pool, present):
    with (pool.root / "owner").open("a") as reports:
        reports.write(f"OwnerIsIn = {present}\n-\n")
    until(lambda: {*pool.out("condor_status", "-af", "OwnerIsIn").split()} == {present})


@pytest.fixture
def interrupted(pool):
    """Submits STUBBORN, and has the owner come in once it runs."""

    def submit(commands):
        set_owner(pool, "false")
        job = pool.submit_script(STUBBORN, commands)
        job.pid = int(until(lambda: pool.read("pid")))
        set_owner(pool, "true")
        return job

    yield submit
    pool.write("go")


def activity(pool, job):
    return pool.out("condor_status", "-constraint", f'JobId == "{job}.0"', "-af", "State", "Activity").split()


def test_a_retiring_job_is_left_to_finish(pool, interrupted):
    job = interrupted(ONCE_READY + "+Promise = 600\n+Holds = true")
    until(lambda: activity(pool, job) == ["Claimed", "Retiring"])
    pool.write("go")
    assert job.wait().story() == [SUBMITTED, EXECUTING, TERMINATED] and not pool.read("signals")


@pytest.mark.parametrize(
    "commands", ["+Promise = 600\nmax_job_retirement_time = 0", "+Promise = TotalJobRunTime > 1 ? 0 : 600"]
)
def test_retirement_can_be_cut_short(pool, interrupted, commands):
    job = interrupted(ONCE_READY + commands)
    until(lambda: pool.read("signals") and activity(pool, job) == ["Preempting", "Vacating"])
    assert is_alive(job.pid)


def test_a_job_cannot_lengthen_what_the_machine_allows(pool, interrupted):
    job = interrupted(ONCE_READY + "+Grace = 1\nmax_job_retirement_time = 600\njob_max_vacate_time = 600")
    assert "PREEMPT" in job.event(EVICTED) and not is_alive(job.pid)
    assert job.wait().story() == [SUBMITTED, EXECUTING, EVICTED, EXECUTING, TERMINATED]


def test_without_want_vacate_there_is_no_warning(pool, interrupted):
    interrupted(ONCE_READY + "+Gently = false").event(EVICTED)
    assert not pool.read("signals")


def test_want_hold_turns_an_eviction_into_a_hold(pool, interrupted):
    job = interrupted(ONCE_READY + '+Holds = true\n+Why = "caf\udce9\tnoise"\n+Grace = 0')
    assert "not welcome: caf noise" in job.event(HELD) and "Code 21 Subcode 7" in job.event(HELD)


def test_want_hold_alone_does_nothing(pool):
    pool.submit_script("sleep 0.5", "+Holds = true").wait()


def test_a_suspended_job_wakes_to_hear_that_it_must_leave(pool, interrupted):
    job = interrupted("+Pauses = NumShadowStarts == 1\n+Leaves = TotalJobSuspendTime >= 1")  # the owner stays
    job.event(SUSPENDED)
    until(lambda: pool.read("signals"))
    pool.write("go")
    assert job.wait().story() == [SUBMITTED, EXECUTING, SUSPENDED, EVICTED, EXECUTING, TERMINATED]


@pytest.mark.slow
def test_the_owner_leaving_does_not_undo_a_users_suspension(pool, interrupted):
    job = interrupted("+Pauses = true")
    job.event(SUSPENDED)
    set_owner(pool, "false")
    job.event(RESUMED)
    pool.run("condor_suspend", job)
    job.event(SUSPENDED, 2)
    pool.submit_script("sleep 0.5").wait()
    assert job.queued("JobStatus", "TotalSuspensions") == [["7", "2"]]


def test_cpus_usage_is_each_slots_own(pool):
    commands = '+Leaves = CpusUsage > 0.05 && TotalJobRunTime > 0\n+Holds = true\n+Why = "busy"'
    quiet = pool.submit(f"executable = /bin/sleep\narguments = 600\n{commands}")
    assert "busy" in pool.submit_script("while :; do :; done", commands).event(HELD)
    assert not quiet.events(HELD)


def test_the_pools_own_rules_hold_and_release(pool):
    job = pool.submit_script("true", "+Size = 12")
    assert job.event(HELD).split("\n\t")[1:] == ["12 is too big", "Code 26 Subcode 12\n"]
    pool.run("condor_qedit", job, "Size", "3")
    job.wait()


@pytest.mark.parametrize("is_killed", [False, True])
def test_a_probe_ends_with_the_startd(start_pool, tmp_path, is_killed):
    (tmp_path / "owner").write_text("OwnerIsIn = false\n-\n")
    pool = start_pool(CONFIG.replace("$(LOCAL_DIR)", str(tmp_path)))
    until(lambda: "false" in pool.out("condor_status", "-af", "OwnerIsIn"))
    (probe,) = [child for child in pool.processes("condor_startd")[0].children() if child.name() == "tail"]
    pool.kill("condor_startd") if is_killed else pool.stop()
    until(lambda: not is_alive(probe.pid))
