import signal
import subprocess

import pytest
from pools import EVICTED, EXECUTING, SUSPENDED, until

NEVER = "executable = /bin/true\nrequirements = false\nqueue 2"


def outcome(pool, *argv):
    done = pool.run(*argv, check=False)
    return done.returncode, done.stdout.strip(), done.stderr.strip()


def test_hold_release_and_remove(pool):
    job = pool.submit(NEVER)
    assert outcome(pool, "condor_hold", f"{job}.0", "-reason", "why", "-subcode", "7") == (0, f"Job {job}.0 held", "")
    assert job.queued("JobStatus", "HoldReasonSubCode")[0] == ["5", "7"]
    assert outcome(pool, "condor_hold", f"{job}.0") == (1, "", f"Job {job}.0 already held")
    assert outcome(pool, "condor_release", f"{job}.0", f"{job}.1") == (
        0,
        f"Job {job}.0 released",
        f"Job {job}.1 not held to be released",
    )
    pool.run("condor_rm", job, "-constraint", "ProcId == 1")
    assert job.queued("ProcId") == [["0"]]
    assert pool.out("condor_rm", job) == f"All jobs in cluster {job} have been marked for removal\n"
    assert outcome(pool, "condor_rm", job) == (1, "", f"Couldn't find/remove all jobs in cluster {job}")


def test_a_blank_choice_removes_nothing(pool):
    job = pool.submit(NEVER)
    for words in ([], [""], ["-constraint", " "], ["-all", job]):
        assert outcome(pool, "condor_rm", *words)[:2] == (1, "")
    assert job.queued("JobStatus") == [["1"], ["1"]]


def test_qedit_and_prio(pool):
    job = pool.submit(NEVER)
    said = pool.out("condor_qedit", job, "A", "-5", 'B="x=y"')
    assert said == "".join(f'Set attribute "{name}" for 2 matching jobs.\n' for name in "AB")
    assert outcome(pool, "condor_qedit", job, "A", "1", "B", "f(")[:2] == (1, "")
    pool.run("condor_prio", "-p", "9", job)
    pool.run("condor_prio", "-4", f"{job}.1")
    assert job.queued("A", "B", "JobPrio") == [["-5", "x=y", "9"], ["-5", "x=y", "5"]]


@pytest.mark.slow
def test_tail_follows_a_job_to_its_end(pool):
    job = pool.submit_script(
        'echo one; touch "$WORK/up"; await next; echo two; await end', "should_transfer_files = yes"
    )
    until((pool.work / "up").exists)
    job.event(EXECUTING)
    assert pool.out("condor_tail", "-maxbytes", "2", job) == "e\n"
    with subprocess.Popen(["condor_tail", "-f", f"{job}.0"], env=pool.env, stdout=subprocess.PIPE) as tail:
        assert tail.stdout.readline() == b"one\n"
        pool.write("next")
        assert tail.stdout.readline() == b"two\n"
        pool.write("end")
    assert tail.returncode == 0


@pytest.mark.slow
def test_suspend_continue_and_vacate(pool):
    job = pool.submit("executable = /bin/sleep\narguments = 600")
    job.event(EXECUTING)
    pool.run("condor_suspend", job)
    job.event(SUSPENDED)
    pool.run("condor_continue", job)
    until(lambda: job.queued("JobStatus") == [["2"]])
    for count, command in enumerate([("condor_vacate_job", "-fast", job), ("condor_vacate", "node")], 1):
        pool.run(*command)
        job.event(EVICTED, count)
        job.event(EXECUTING, count + 1)


def test_run_gives_the_output_and_status_and_leaves_nothing(pool):
    assert outcome(pool, "condor_run", 'echo "it\'s $(echo 1)"; echo two >&2; exit 3') == (3, "it's 1", "two")
    assert not list(pool.work.iterdir())


@pytest.mark.slow
def test_an_interrupted_run_removes_its_job(pool):
    with subprocess.Popen(["condor_run", "touch up; sleep 600"], env=pool.env, cwd=pool.work) as running:
        until((pool.work / "up").exists)
        running.send_signal(signal.SIGTERM)
    until(lambda: not pool.out("condor_q", "-af", "ProcId"))


@pytest.mark.slow
def test_transfer_data_fetches_spooled_output(pool):
    job = pool.submit("executable = /bin/echo\narguments = spooled\noutput = out", "-spool")
    until(lambda: job.queued("JobStatus") == [["4"]])
    assert not pool.read("out")
    pool.run("condor_transfer_data", job)
    assert pool.read("out") == "spooled\n"


@pytest.mark.slow
def test_administering_a_host(start_pool):
    pool = start_pool()
    pool.run("condor_drain", "node")
    until(lambda: pool.rows("condor_status", "-af", "State") == [["Drained"]])
    job = pool.submit("executable = /bin/true")
    assert "being drained" in pool.out("condor_q", "-analyze")
    pool.run("condor_drain", "-cancel", "slot1@node.test")
    job.wait()
    status, said, complaint = outcome(pool, "condor_off", "-startd", "absent", "node")
    assert (status, said) == (1, 'Sent "Kill-Daemon" command for "startd" to master node') and "absent" in complaint
    until(lambda: not pool.processes("condor_startd"))
    pool.run("condor_on", "-all")
    until(lambda: pool.out("condor_status", "-af", "Name"))
    pool.run("condor_off", "-schedd")
    until(lambda: not pool.processes("condor_schedd"))
    assert outcome(pool, "condor_q")[:2] == (1, "")
