"""Standard jobs in a real pool. Every run has a scratch directory of its own, so each eviction is a move."""

import shutil
import struct

import pytest
from pools import EVICTED, EXAMPLES, EXECUTING, HELD, TERMINATED, until
from relinking import WORKING, built, contents, furnish, library, uninterrupted

CHECKPOINTED, REMARK = 3, 8
WITH_SERVER = """
    DAEMON_LIST = $(DAEMON_LIST), CKPT_SERVER
    CKPT_SERVER_HOST = $(FULL_HOSTNAME)
"""
slow = pytest.mark.slow


def submit_working(pool, source, steps, more=""):
    furnish(pool.work / "home", steps)
    files = "initialdir = home\ninput = in\noutput = out\nerror = err\nlog = ../job.log"
    return pool.submit(f"executable = {built(source)}\narguments = {steps}\n{files}\n{more}")


def submit_waiting(pool, obstacle="nothing", more=""):
    """The job waits for a file outside its initial directory."""
    (pool.work / "home").mkdir(exist_ok=True)
    shutil.copy(built("obstacles.c"), pool.work)
    files = "initialdir = home\noutput = out\nlog = ../job.log"
    job = pool.submit(f"executable = obstacles\narguments = {obstacle} {pool.work}/go\n{files}\n{more}")
    await_ready(pool, job)
    return job


def await_ready(pool, job):
    until(lambda: "ready" in pool.out("condor_tail", f"{job}.0", check=False))


def let_finish(pool, job):
    pool.write("go")
    job.wait()
    return pool.read("home/out")


def park(pool, job):
    """Checkpoint it, and keep it from running again."""
    pool.run("condor_hold", job)
    job.event(CHECKPOINTED)
    until(lambda: job.queued("RemoteHost") == [["undefined"]])


def stored_sets(pool):
    return [*pool.root.glob("spool/users/*/*/saved.*/checkpoint"), *pool.root.glob("checkpoints/*/*")]


def evict_until_done(pool, job):
    def has_ended():
        return job.events(TERMINATED) or job.events(HELD)

    while not has_ended():
        runs = len(job.events(EVICTED)) + 1
        until(lambda: has_ended() or len(job.events(EXECUTING)) >= runs)  # noqa: B023
        pool.run("condor_vacate_job", job, check=False)
        until(lambda: has_ended() or len(job.events(EVICTED)) >= runs)  # noqa: B023
    assert not job.events(HELD), job.events(HELD)


@pytest.mark.parametrize("source", [WORKING[0], *(pytest.param(source, marks=slow) for source in WORKING[1:])])
def test_a_job_that_keeps_being_evicted_leaves_the_files_of_an_uninterrupted_run(pool, source):
    job = submit_working(pool, source, 60)
    evict_until_done(pool, job)
    assert contents(pool.work / "home") == uninterrupted(source, 60)
    assert job.events(EVICTED) and all("(1) Job was checkpointed" in text for _, text in job.events(EVICTED))
    assert job.history()["JobUniverse"] == 1 and not job.events(REMARK)
    until(lambda: not stored_sets(pool) and not list(pool.root.glob("execute/*/dir_*")))


@slow
@pytest.mark.parametrize("config", ["", WITH_SERVER])
def test_periodic_checkpoints_outlive_every_daemon(start_pool, config):
    pool = start_pool(config + "\nPERIODIC_CHECKPOINT = $(LastCkpt) > 0")
    job = submit_working(pool, "files.c", 1500)
    for victim in ["shadow", "starter", "schedd", "startd", *(["ckpt_server"] if config else [])]:
        job.event(CHECKPOINTED, len(job.events(CHECKPOINTED)) + 1)
        pool.kill(f"condor_{victim}")
    until(lambda: job.events(TERMINATED), 100)
    assert contents(pool.work / "home") == uninterrupted("files.c", 1500)
    assert job.history()["NumRestarts"] >= 1
    until(lambda: not stored_sets(pool))


def test_condor_checkpoint_saves_a_job_that_carries_on_with_the_program_that_it_began_with(pool):
    job = submit_waiting(pool)
    for count, words in enumerate([[f"{job}.0"], []], 1):
        until(lambda: pool.run("condor_checkpoint", *words) and len(job.events(CHECKPOINTED)) >= count)  # noqa: B023
    assert not job.events(EVICTED)
    (pool.work / "obstacles").unlink()
    pool.run("condor_vacate_job", "-fast", job)
    job.event(EXECUTING, 2)
    assert let_finish(pool, job) == "ready\ndone\n"


@pytest.mark.parametrize(
    ("obstacle", "reason"),
    [
        ("thread", "it has more than one thread"),
        pytest.param("link", "it has made link, which is a link", marks=slow),
        pytest.param("../outside", "outside, which is outside its initial directory", marks=slow),
    ],
)
def test_a_job_that_cannot_be_saved_says_why_and_starts_again(pool, obstacle, reason):
    job = submit_waiting(pool, obstacle)
    pool.run("condor_checkpoint", job)
    assert reason in job.event(REMARK)
    pool.run("condor_vacate_job", job)
    job.event(EXECUTING, 2)
    assert let_finish(pool, job).endswith("ready\ndone\n") and job.history()["NumCkpts"] == 0


@pytest.mark.parametrize("damage", ["flipped", pytest.param("cut", marks=slow), pytest.param("lost", marks=slow)])
def test_a_damaged_checkpoint_is_given_up(pool, damage):
    park(pool, job := submit_waiting(pool))
    (path,) = stored_sets(pool)
    good = path.read_bytes()
    path.write_bytes(good[:9000] + bytes([good[9000] ^ 1]) + good[9001:] if damage == "flipped" else good[:-1])
    if damage == "lost":
        path.unlink()
    pool.run("condor_release", job)
    assert "starts again from the beginning: its checkpoint is" in job.event(REMARK)
    assert let_finish(pool, job) == "ready\ndone\n"


def test_a_checkpoint_of_a_newer_format_is_left_untouched(pool):
    park(pool, job := submit_waiting(pool))
    (path,) = stored_sets(pool)
    path.write_bytes(newer := path.read_bytes()[:16] + struct.pack("!I", 2) + b"who knows")
    pool.run("condor_release", job)
    assert "has format 2" in job.event(HELD, 2) and path.read_bytes() == newer


@slow
def test_a_checkpoint_that_cannot_be_resumed_is_given_up(pool):
    outside = pool.write("outside", "first")
    park(pool, job := submit_waiting(pool, f"{outside} r"))
    outside.write_text("another")
    pool.run("condor_release", job)
    assert "outside is not as it was" in job.event(REMARK)
    assert let_finish(pool, job) == "1\nready\ndone\n"


@slow
def test_a_job_is_matched_only_where_it_can_be_resumed(start_pool):
    pool = start_pool()
    park(pool, job := submit_waiting(pool))
    features = job.ad()["LastCheckpointPlatform"]

    def offer(platform):
        pool.configure(f'STARTD_ATTRS = CheckpointPlatform\nCheckpointPlatform = "{platform}"')
        pool.run("condor_reconfig")
        until(lambda: set(pool.out("condor_status", "-af", "CheckpointPlatform").splitlines()) == {platform})

    offer(features.rpartition(" ")[0])
    pool.run("condor_release", job)
    pool.submit_script("true", "priority = -1").wait()
    assert len(job.events(EXECUTING)) == 1
    offer(features + " newer")
    assert let_finish(pool, job) == "ready\ndone\n"


@slow
def test_the_example(pool):
    library()
    shutil.copytree(EXAMPLES / "standard", pool.work, dirs_exist_ok=True)
    pool.run(*pool.read("job.sub").splitlines()[0].removeprefix("# First run:").split())
    pool.run("condor_submit", "job.sub")
    pool.run("condor_wait", "job.log")
    assert pool.read("result.txt").splitlines()[-1] == "664579 primes below 10000000"


@slow
def test_a_spooled_job_has_only_the_files_that_were_sent(pool):
    pool.write("unlisted", "x")
    pool.write("go")
    words = "arguments = w made unlisted go\ntransfer_input_files = go\noutput = out"
    job = pool.submit(f"executable = {built('copy.c')}\n{words}", "-spool").wait()
    pool.run("condor_transfer_data", job)
    assert pool.read("out") == "ready: No such file or directory\n" and (pool.work / "made").exists()


def test_the_universe_follows_the_executable(pool):
    def submitted(program, text=""):
        pool.write("job.sub", f"executable = {program}\n{text}\nqueue")
        done = pool.run("condor_submit", "-dry-run", "-", "job.sub")
        return done.stdout.partition("JobUniverse=")[2].split()[0], "runs as a vanilla job" in done.stderr

    relinked = built("obstacles.c")
    assert submitted(relinked) == submitted(relinked, "universe = Standard") == ("1", False)
    assert submitted(relinked, "universe = vanilla") == submitted(relinked, "checkpoint_exit_code = 85") == ("5", False)
    assert submitted("/bin/true", "universe = standard") == ("5", True)
    pool.write("go")
    pool.submit(f"executable = $(Item)\narguments = nothing go\nqueue in /bin/true {relinked}").wait()


def test_a_checkpoint_server_keeps_the_sets_until_the_job_ends(start_pool):
    pool = start_pool(WITH_SERVER)
    until(lambda: pool.rows("condor_status", "-af", "CkptServer", "CkptBW > 0") == [["node.test", "true"]])
    park(pool, job := submit_waiting(pool, more="rank = (CkptServer =?= LastCkptServer) * 100 + CkptBW"))
    (path,) = stored_sets(pool)
    assert path.parent.name == "node.test" and not (path.stat().st_mode | path.parent.stat().st_mode) & 0o77
    assert job.queued("LastCkptServer") == [["node.test"]]
    until(lambda: pool.rows("condor_status", "-storage")[1][::2] == ["node.test", "1"])
    pool.run("condor_release", job)
    assert let_finish(pool, job) == "ready\ndone\n" and not job.events(REMARK)
    until(lambda: not stored_sets(pool))


@slow
def test_checkpoints_go_to_the_submit_host_while_the_server_is_away(start_pool):
    pool = start_pool(WITH_SERVER)
    park(pool, first := submit_waiting(pool))
    pool.run("condor_off", "-daemon", "ckpt_server")
    until(lambda: not pool.processes("condor_ckpt_server"))
    pool.run("condor_rm", first)
    park(pool, second := submit_waiting(pool))
    assert "goes to the submit host" in second.event(REMARK) and len(stored_sets(pool)) == 2
    pool.run("condor_on", "-daemon", "ckpt_server")
    until(lambda: [path.name for path in stored_sets(pool)] == ["checkpoint"])
    pool.run("condor_release", second)
    assert let_finish(pool, second) == "ready\ndone\n"
