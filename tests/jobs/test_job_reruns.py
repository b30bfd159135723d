"""Checkpoints, retries, periodic policy, late starts and mail."""

import time

import pytest
from pools import ABORTED, EVICTED, EXECUTING, HELD, RELEASED, SUBMITTED, TERMINATED, until


@pytest.mark.parametrize("transfer", ["YES", "NO"])
def test_checkpoints_add_to_the_output_and_each_restarts_the_clock(pool, transfer):
    job = pool.submit_script(
        "echo step >> steps; wc -l < steps; sleep 0.1; [ $(wc -l < steps) = 3 ] || exit 85",
        f"checkpoint_exit_code = 85\nshould_transfer_files = {transfer}",
    ).wait()
    assert pool.read("out") == "1\n2\n3\n" and job.story() == [SUBMITTED, EXECUTING, TERMINATED]
    assert job.history()["NumCkpts"] == 2


@pytest.mark.slow
def test_allowed_execute_duration_is_for_each_stretch_between_checkpoints(pool):
    pool.submit_script(
        "echo step >> steps; sleep 0.5; [ $(wc -l < steps) = 12 ] || exit 85",
        "checkpoint_exit_code = 85\nallowed_execute_duration = 5",
    ).wait()
    assert len(pool.read("steps").split()) == 12


def test_a_job_may_answer_its_eviction_with_a_checkpoint(pool):
    source = pool.write("far/model", "fresh\n")
    job = pool.submit_script(
        """
        if [ -d state ]; then cat model state/inner/x; exit; fi
        trap 'mkdir -p state/inner; echo saved > state/inner/x; echo trained > model; echo first; exit 85' TERM
        touch "$WORK/ready"; await never
        """,
        f"checkpoint_exit_code = 85\ntransfer_checkpoint_files = state/inner, model\ntransfer_input_files = file://{source}",
    )
    until((pool.work / "ready").exists)
    pool.run("condor_vacate_job", job)
    job.wait()
    assert pool.read("out") == "first\ntrained\nsaved\n"
    until(lambda: not list(pool.root.glob(f"spool/users/*/{job}.0")))


def test_a_retry_carries_on_from_the_last_checkpoint(pool):
    pool.submit_script(
        'echo step >> steps; echo run >> "$WORK/runs"; case $(wc -l < "$WORK/runs") in 1) exit 85;; 2) exit 1;; esac',
        "checkpoint_exit_code = 85\nmax_retries = 1",
    ).wait()
    assert pool.read("steps") == "step\nstep\n"


def test_a_missing_checkpoint_file_holds_the_job(pool):
    reason = pool.submit_script("exit 85", "checkpoint_exit_code = 85\ntransfer_checkpoint_files = state").event(HELD)
    assert "its checkpoint was not saved: cannot read state" in reason


def test_files_saved_at_a_hold_replace_inputs_and_come_back_in_the_end(pool):
    pool.write("count", "0")
    job = pool.submit_script(
        '[ -e early ] && exec cat count; echo 1 > count; touch early "$WORK/ready"; await never',
        "when_to_transfer_output = ON_EXIT_OR_EVICT\ntransfer_input_files = count",
    )
    until((pool.work / "ready").exists)
    pool.run("condor_hold", job)
    pool.run("condor_release", job)
    job.wait()
    assert (pool.read("out"), pool.read("count"), (pool.work / "early").exists()) == ("1\n", "1\n", True)


@pytest.mark.parametrize(
    ("commands", "runs"),
    [
        ("max_retries = 5", 4),
        ("max_retries = 0", 1),
        ("max_retries = 5\nsuccess_exit_code = 3", 3),
        ("max_retries = 5\nretry_until = ExitBySignal", 2),
        ("max_retries = 5\nuniverse = local", 4),
    ],
)
def test_retries_see_exit_codes_and_signals(pool, commands, runs):
    job = pool.submit_script(
        'echo run >> "$WORK/runs"; case $(wc -l < "$WORK/runs") in 1) exit 1;; 2) kill -9 $$;; 3) exit 3;; esac',
        commands,
    )
    job.event(TERMINATED)
    assert job.history()["NumJobStarts"] == len(pool.read("runs").split()) == runs


def test_a_failed_try_need_not_have_made_its_outputs(pool):
    body = '[ -e "$WORK/tried" ] && touch result; touch "$WORK/tried"; [ -e result ]'
    job = pool.submit_script(body, "max_retries = 1\ntransfer_output_files = result").wait()
    assert job.story() == [SUBMITTED, EXECUTING, EVICTED, EXECUTING, TERMINATED]


def test_policy_sees_a_job_between_two_runs(pool):
    job = pool.submit_script(
        "await never",
        """
        periodic_vacate = JobStatus == 2
        periodic_hold = JobStatus == 1 && NumJobStarts == 2
        periodic_hold_reason = strcat("tried ", NumJobStarts, " times")
        periodic_hold_subcode = 40 + NumJobStarts
        """,
    )
    assert job.event(HELD).split("\n\t")[1:] == ["tried 2 times", "Code 3 Subcode 42\n"]


@pytest.mark.slow
def test_policy_does_not_release_what_a_person_held(pool):
    jobs = pool.submit_script("true", "requirements = false\nperiodic_release = true\nperiodic_hold = Stop\nqueue 2")
    pool.run("condor_hold", f"{jobs}.0")
    pool.run("condor_qedit", jobs, "Stop", "true")
    jobs.event(RELEASED, count=2, proc=1)
    assert jobs.story(0) == [SUBMITTED, HELD]


def test_a_finished_job_stays_while_leave_in_queue_holds(pool):
    job = pool.submit_script("true", "leave_in_queue = Seen =!= true").wait()
    assert job.queued("JobStatus") == [["4"]]
    pool.run("condor_qedit", job, "Seen", "true")
    assert job.history()["JobStatus"] == 4 and not job.queued("JobStatus")


def test_max_materialize_bounds_the_live_jobs_and_removal_takes_the_rest(pool):
    jobs = pool.submit_script("await go$1", "arguments = $(Process)\nmax_materialize = 2\nqueue 50")
    assert jobs.queued("ProcId") == [["0"], ["1"]]
    pool.write("go0")
    jobs.event(EXECUTING, proc=2)
    assert jobs.queued("ProcId") == [["1"], ["2"]]
    pool.run("condor_rm", jobs)
    jobs.event(ABORTED, 2)
    assert len(jobs.events(SUBMITTED)) == 3 and not jobs.queued("ProcId")


def test_max_idle_lets_every_job_run_in_the_end(pool):
    jobs = pool.submit("executable = /bin/true\nmax_idle = 2\nrequirements = Go\n+Go = false\nqueue 9")
    assert len(jobs.queued("ProcId")) == 2
    pool.run("condor_qedit", jobs, "Go", "true")
    jobs.wait()


def test_an_idle_claim_is_kept_for_the_next_job(pool):
    body, commands = "grep PublicClaimId $_CONDOR_MACHINE_AD", "request_cpus = 4\nkeep_claim_idle = "
    pool.submit_script(body, commands + "600").wait()
    pool.submit_script(body, commands + "0\noutput = again").wait()
    assert pool.read("out") == pool.read("again") != ""


@pytest.mark.parametrize("universe", ["vanilla", "local"])
def test_a_deferred_job_waits_for_its_time(pool, universe):
    submitted = int(time.time())
    job = pool.submit_script("date +%s", f"universe = {universe}\ndeferral_time = time() + 2").wait()
    assert int(pool.read("out")) >= job.history()["DeferralTime"] >= submitted + 2


def test_a_job_that_missed_its_time_is_held_until_its_window_is_widened(pool):
    job = pool.submit_script("true", f"deferral_time = {int(time.time()) - 100}\ndeferral_window = 5")
    assert "Code 20 " in job.event(HELD)
    pool.run("condor_qedit", job, "DeferralWindow", "1000")
    pool.run("condor_release", job)
    job.wait()


def test_a_cron_job_is_given_its_next_time_after_each_run(pool):
    month = (time.localtime().tm_mon + 5) % 12 + 1
    job = pool.submit_script("true", f"cron_minute = 7\ncron_month = {month}\non_exit_remove = false")
    moment = job.ad()["DeferralTime"]
    assert time.localtime(moment)[1:6] == (month, 1, 0, 7, 0)
    pool.run("condor_qedit", job, "DeferralTime", int(time.time()))
    job.event(EVICTED)
    assert job.queued("JobStatus", "DeferralTime") == [["1", str(moment)]]


@pytest.mark.parametrize("commands", ["cron_minute = 60", "cron_hour = 1-", "cron_month = 2\ncron_day_of_month = 30"])
def test_cron_fields_that_allow_no_time_are_refused(pool, commands):
    said = pool.run("condor_submit", "-", stdin=f"executable = /bin/true\n{commands}\nqueue", check=False)
    assert said.returncode == 1 and "cron" in said.stderr.lower()


def test_mail_goes_out_for_what_notification_names(pool):
    jobs = pool.submit_script(
        "exit $1",
        """
        notify_user = someone, else@elsewhere.test
        on_exit_hold = ExitCode == 2
        queue notification, arguments from (
            never 2
            error 0
            complete 2
            error 1
            error 2
            complete 0
            start 0
        )
        """,
    )
    jobs.event(TERMINATED, 4)
    jobs.event(HELD, 3)

    def sent():
        letters = [path.read_text().splitlines() for path in pool.root.glob("mailer.*.sent")]
        return sorted(letter[:2] for letter in letters if f"Job {jobs}." in letter[0])

    until(lambda: len(sent()) >= 4)
    assert sent() == [
        [
            f"-s [Condor] Condor Job {jobs}.{proc} someone@test else@elsewhere.test",
            f"Job {jobs}.{proc} on node.test {news}.",
        ]
        for proc, news in [(3, "has completed"), (4, "is on hold"), (5, "has completed"), (6, "has started")]
    ]


def test_a_hold_at_exit_gives_the_jobs_own_reason_or_else_how_it_ended(pool):
    jobs = pool.submit_script(
        "echo broken >&2; exit 4",
        """
        on_exit_hold = ExitCode != 0
        queue
        on_exit_hold_reason = strcat("code ", ExitCode)
        on_exit_hold_subcode = ExitCode
        queue
        """,
    )
    assert "\tthe job exited with code 4 (its stderr ends: broken), and " in jobs.event(HELD, proc=0)
    assert jobs.event(HELD, proc=1).split("\n\t")[1:] == ["code 4", "Code 3 Subcode 4\n"]
