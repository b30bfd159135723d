"""What a program is given, and what becomes of one that behaves badly."""

import sys

import pytest
from pools import ABORTED, EVICTED, HELD, IMAGE_SIZE, TERMINATED, is_alive, until

PLACES = ["should_transfer_files = YES", "should_transfer_files = NO", "universe = local", "universe = scheduler"]


@pytest.mark.parametrize("place", PLACES)
def test_arguments_and_variables_arrive_as_typed(pool, place):
    pool.submit_script(
        'printf "[%s]" "$@" "$A" "$B" "$COPIED" "$SECRET"',
        f"""
        {place}
        arguments = "'' 'a  b' 'it''s' ""q"" \\n * $HOME; \udcff"
        environment = "A='x = y' B=\udcfe"
        getenv = COP*
        """,
        env={"COPIED": "a 'b\" c", "SECRET": "no"},
    ).wait()
    assert pool.read("out") == '[][a  b][it\'s]["q"][\\n][*][$HOME;][\udcff][x = y][\udcfe][a \'b" c][]'


def test_a_shell_line_needs_no_program(pool):
    pool.submit("shell = echo 'a  b' | tr a-z A-Z > result").wait()
    assert pool.read("result") == "A  B\n"


def test_slot_attributes_are_filled_in_for_each_run(pool):
    pool.write("LINUX.dat", "for linux\n")
    job = pool.submit_script(
        'echo "$@"; cat *.dat; exit 1',
        """
        arguments = $$(Cpus) $$([TARGET.Cpus + 1]) $$(Nope:none) $$(DOLLARDOLLAR)(x)
        transfer_input_files = $$(OpSys).dat
        request_cpus = 2
        on_exit_hold = NumJobStarts == 1
        """,
    )
    job.event(HELD)
    assert pool.read("out") == "2 3 none $$(x)\nfor linux\n"
    pool.run("condor_qedit", job, "Out", '"$$(Cpus).out"')
    pool.run("condor_qedit", job, "TransferInput", '"other.dat"')
    pool.write("other.dat", "edited\n")
    pool.run("condor_release", job)
    job.wait(1)
    assert pool.read("2.out").endswith("edited\n")


@pytest.mark.parametrize(
    ("commands", "cause", "code"),
    [
        ("arguments = $$(Nope)", "no value for $$(Nope)", 6),
        ("arguments = " + "$$([ " * 20_000, "more than 200 references", 6),
        ("arguments = " + "x" * 200_000, "Argument list too long", 6),
        ('+Arguments = "\'\udcff"', "quote is never closed", 6),
        ("executable = text", "no #! line", 6),
        ("executable = /no/such\ntransfer_executable = false", "/no/such: No such file", 6),
        ("should_transfer_files = NO\nexecutable = text", "chmod +x", 6),
        ("universe = local\nskip_filechecks = true\noutput = no/such", "no/such: No such file", 7),
        ("should_transfer_files = NO\nskip_filechecks = true\ninput = absent", "absent: No such file", 8),
        ('should_transfer_files = NO\n+Iwd = "/no/such"', "directory /no/such", 14),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_a_job_that_cannot_start_is_held_with_the_cause(pool, commands, cause, code):
    pool.write("text", "echo hello\n")
    reason = pool.submit_script("true", commands).event(HELD)
    assert cause in reason and f"Code {code} " in reason


@pytest.mark.parametrize("place", PLACES[::2])
def test_no_process_outlives_its_job(pool, place):
    job = pool.submit_script(
        """
        sleep 600 & echo $!
        (setsid env -i sh -c 'trap "" TERM HUP; echo $$ > $0; exec sleep 600' "$WORK/daemon" <&- >&- 2>&- &)
        until [ -s "$WORK/daemon" ]; do sleep 0.02; done
        """,
        place,
    ).wait()
    assert job.history()["ExitCode"] == 0
    assert not is_alive(int(pool.read("out"))) and not is_alive(int(pool.read("daemon")))


@pytest.mark.parametrize(
    "mischief",
    [
        "exec <&- >&- 2>&-",
        'rm -rf "$PWD"',
        "rm -f ./* .job.ad",
        "mkdir -p a/b; touch a/b/c; chmod 0 a/b a .",
        'cd ..; mv "$OLDPWD" "$OLDPWD.moved"; touch "$OLDPWD"; rm -r "$OLDPWD.moved"',
        f"{sys.executable} -c \"import os; [(os.mkdir('d'), os.chdir('d')) for _ in range(3000)]\"",
    ],
)
def test_a_job_that_wrecks_its_scratch_directory_still_ends_and_is_cleaned_up(pool, mischief):
    pool.submit_script(f"echo said; {mischief}").wait()
    assert pool.read("out") == "said\n"
    until(lambda: not list(pool.root.glob("execute/*/dir_*")))


@pytest.mark.parametrize("place", PLACES[::2])
def test_each_reason_to_stop_has_its_own_signal(pool, place):
    job = pool.submit_script(
        """
        for name in HUP USR1 USR2; do trap "echo $name >> $WORK/story; exit" $name; done
        echo up >> "$WORK/story"; await never
        """,
        f"{place}\nkill_sig = SIGHUP\nhold_kill_sig = SIGUSR1\nremove_kill_sig = 12",
    )
    for lines, command in [(1, "condor_vacate_job"), (3, "condor_hold"), (4, "condor_release"), (5, "condor_rm")]:
        until(lambda lines=lines: len(pool.read("story").split()) == lines)
        pool.run(command, job)
    job.event(ABORTED)
    assert pool.read("story").split() == ["up", "HUP", "up", "USR1", "up", "USR2"]


@pytest.mark.parametrize("place", PLACES[::2])
def test_a_job_that_ignores_the_signal_is_killed_after_its_vacate_time(pool, place):
    job = pool.submit_script('trap "" TERM; echo $$ > "$WORK/pid"; await never', f"{place}\njob_max_vacate_time = 1")
    pid = int(until(lambda: pool.read("pid")))
    pool.run("condor_rm", job)
    job.event(ABORTED)
    assert not is_alive(pid)


def hog(megabytes, then="time.sleep(600)"):
    return f"exec {sys.executable} -c \"import time; data = b'x' * ({megabytes} << 20); {then}\""


def test_a_memory_hold_shows_the_peak_and_the_request(pool):
    job = pool.submit_script(f"echo started; {hog(200)}", "request_memory = 128")
    reason = job.event(HELD)
    assert "its peak was" in reason and "request_memory is 128 MB" in reason and "Code 34 Subcode 102" in reason
    assert job.ad()["MemoryUsage"] >= 100 and pool.read("out") == "started\n"


def test_a_job_that_states_no_memory_may_use_its_cores_share(start_pool):
    pool = start_pool("MEMORY = 1200")
    pool.submit_script(hog(200, "time.sleep(1)")).wait()
    assert "without request_memory it may use 300 MB" in pool.submit_script(hog(400)).event(HELD)


@pytest.mark.parametrize(
    "commands",
    ["retry_request_memory = 100, 384, 1G", "retry_request_memory_increase = 256\nretry_request_memory_max = 1G"],
)
def test_a_job_out_of_memory_runs_again_with_more(pool, commands):
    body = f'grep -qx "Memory = 128" $_CONDOR_MACHINE_AD && {hog(200)}; {hog(200, "pass")}'
    job = pool.submit_script(body, f"request_memory = 128\n{commands}").wait()
    assert "run again with 384 MB" in job.event(EVICTED)
    assert job.history()["RequestMemory"] == 384


def test_usage_reaches_the_ad_and_the_log_while_the_job_runs(pool):
    job = pool.submit_script(f"head -c 3000000 /dev/urandom > file; {hog(60)}", "request_memory = 256")
    until(lambda: job.queued("MemoryUsage >= 60 && DiskUsage >= 2900") == [["true"]])
    assert "MemoryUsage of job" in job.event(IMAGE_SIZE)


@pytest.mark.parametrize("fill", ["> file", ""], ids=["a file", "standard output"])
def test_a_job_past_its_stated_disk_is_held(pool, fill):
    job = pool.submit_script(f"head -c 9000000 /dev/urandom {fill}; await never", "request_disk = 2M\nerror =")
    reason = job.event(HELD)
    assert "request_disk is 2048 KB" in reason and "Code 34 Subcode 104" in reason


def test_a_job_past_its_allowed_duration_is_held(pool):
    reason = pool.submit_script("await never", "allowed_execute_duration = 1").event(HELD)
    assert "allowed_execute_duration of 1" in reason and "Code 47 " in reason


def test_notes_and_reasons_cannot_pass_for_events(pool):
    job = pool.submit_script("true", "hold = true\nsubmit_event_notes = ...\ndagman_log = second.log")
    pool.run("condor_rm", "-reason", f"x\n...\n005 ({job}.000.000) 2030-01-01 00:00:00 Job terminated.\n...", job)
    job.event(ABORTED)
    assert job.story() == [0, ABORTED] and not job.events(TERMINATED)
    until(lambda: pool.read("second.log") == pool.read("job.log"))
