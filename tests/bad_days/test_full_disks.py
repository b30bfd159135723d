import psutil
import pytest
from pools import ABORTED, EXECUTING, SUBMITTED, TERMINATED, is_alive, until

TRANSFER = "should_transfer_files = yes\n"
WHOLE_STORY = [SUBMITTED, EXECUTING, TERMINATED]


def test_output_waits_for_room_without_a_slot_and_nothing_runs_twice(site):
    site.small_disk("data", "ada")
    site.up()
    settings = f"{TRANSFER}executable = /bin/echo\narguments = result $(Process)\nlog = log\n"
    with site.full("data"):
        cluster = site.queue("ada", f"{settings}output = /srv/data/out.$(Process)", 8)
        until(lambda: "/srv/data/out." in site.warnings("ada"))
        assert "No space left" in site.warnings("ada")
        site.assert_serves("bob")
        assert "1" in site.queued("ada", "JobStatus") and "5" not in site.queued("ada", "JobStatus")
    site.run("ada", "condor_wait", "-wait", "50", "log")
    assert [(site.files / f"data/out.{n}").read_text() for n in range(8)] == [f"result {n}\n" for n in range(8)]
    assert sorted(site.story("home/ada/log", cluster)) == sorted(WHOLE_STORY * 8)
    assert site.warnings("ada") == ""


@pytest.mark.slow
def test_removing_a_job_whose_output_waits_lets_its_owner_go_on(site):
    site.small_disk("data", "ada")
    site.up()
    with site.full("data"):
        job = site.submit("ada", "echo result", f"{TRANSFER}output = /srv/data/out")
        until(lambda: site.warnings("ada"))
        site.run("ada", "condor_rm", job)
        site.assert_serves("ada")
        assert site.story("home/ada/log", job)[-1] == ABORTED


@pytest.mark.slow
def test_events_wait_for_room_in_the_log_even_through_a_restart(site):
    site.small_disk("data", "ada")
    site.up()
    with site.full("data"):
        job = site.submit("ada", "echo result", f"{TRANSFER}log = /srv/data/log")
        until(lambda: "the log /srv/data/log cannot be written: No space left" in site.warnings("ada"))
        site.assert_serves("bob")
        until(lambda: not site.queued("ada", "JobStatus"))
        site.stop()
        site.up()
        until(lambda: site.warnings("ada"))
    until(lambda: site.story("data/log", job) == WHOLE_STORY and not site.warnings("ada"))


@pytest.mark.slow
def test_a_full_spool_is_reported_to_the_submit_that_finds_it_and_survives_a_restart(site):
    site.small_disk("spool", "condor")
    site.up("SPOOL = /srv/spool")
    running = site.submit("bob", "until [ -e /srv/go ]; do sleep 0.1; done; echo result", TRANSFER)
    until(lambda: EXECUTING in site.story("home/bob/log", running))
    with site.full("spool"):
        refusal = site.refusal("ada", "condor_submit", "executable=/bin/true", "-queue", "500")
        assert "disk is full" in refusal and "free some space" in refusal
        assert "disk is full" in site.warnings("bob")
        site.kill("condor_schedd")
        site.write("go", "")
        until(lambda: "disk is full" in site.warnings("bob"))
    assert site.output_of("bob", running) == "result\n"
    assert site.story("home/bob/log", running) == WHOLE_STORY
    site.assert_serves("ada")


def test_spooled_files_leave_room_for_the_queue(site):
    site.small_disk("spool", "condor")
    site.up("SPOOL = /srv/spool")
    disk = site.run("ada", "df", "--output=size,avail", "--block-size=1", "/srv/spool")
    size, free = map(int, disk.split()[-2:])
    site.write("home/ada/large", "x" * (free - size // 20), "ada")
    site.write("home/ada/large.sub", "executable = /bin/true\ntransfer_input_files = large\nqueue\n", "ada")
    assert "kept for the queue" in site.refusal("ada", "condor_submit", "-spool", "large.sub")
    site.assert_serves("bob")


@pytest.mark.slow
def test_a_full_scratch_disk_sets_the_host_aside_and_holds_no_job(site):
    site.small_disk("execute", "condor")
    site.up("EXECUTE = /srv/execute\nRESERVED_DISK = 0")
    with site.full("execute"):
        job = site.submit("ada", "echo result", f"{TRANSFER}request_disk = 100")
        until(lambda: "No space left" in site.run("ada", "condor_status", "-af", "SetAsideReason"))
        until(lambda: site.queued("ada", "JobStatus") == ["1"])
        assert "No space left" in site.queued("ada", "VacateReason")[0]
    until(lambda: site.story("home/ada/log", job) == WHOLE_STORY, 90)


@pytest.mark.slow
def test_a_host_that_started_with_a_full_scratch_disk_offers_it_once_there_is_room(site):
    site.small_disk("execute", "condor")
    with site.full("execute"):
        site.up("EXECUTE = /srv/execute\nRESERVED_DISK = 0")
        job = site.submit("ada", "echo result", f"{TRANSFER}request_disk = 100")
        assert "Disk" in site.run("ada", "condor_q", "-better-analyze", job)
        assert site.run("ada", "condor_status", "-af", "Disk") == "0\n"
    assert site.output_of("ada", job) == "result\n"


@pytest.mark.slow
def test_full_daemon_logs_stop_nothing_and_own_up_to_the_gap(site):
    site.small_disk("pool/log", "condor")
    with site.full("pool/log"):
        site.up()
        site.assert_serves("ada")
    site.assert_serves("bob")
    assert "line(s) were lost" in site.log("SchedLog") and "line(s) were lost" in site.log("StartLog")


@pytest.mark.slow
@pytest.mark.parametrize("disk", ["spool", "data"])
def test_a_dag_waits_out_a_full_disk_and_runs_each_node_once(site, disk):
    site.small_disk("spool", "condor")
    site.small_disk("data", "ada")
    site.up("SPOOL = /srv/spool")
    site.write(
        "home/ada/wait.sh", "#!/bin/sh\necho > /srv/home/ada/begun\nuntil [ -e /srv/go ]; do sleep 0.1; done\n", "ada"
    )
    site.write("data/node.sub", "executable = /bin/true\nqueue\n", "ada")
    nodes = ["a", *(f"{'b' * 200}{number}" for number in range(30))]  # so that the journal needs another page
    lines = [f"JOB {node} node.sub\nSCRIPT PRE {node} /srv/home/ada/wait.sh\n" for node in nodes]
    site.write("data/flow.dag", "".join(lines), "ada")
    site.run("ada", "sh", "-c", "cd /srv/data && condor_submit_dag flow.dag")
    until((site.files / "home/ada/begun").exists)
    with site.full(disk):
        runner = next(each for each in psutil.Process(site.master.pid).children(True) if "dagman" in each.name())
        site.write("go", "")
        until(lambda: not is_alive(runner.pid), 60)
    until(lambda: not site.queued("ada", "ClusterId"), 60)
    history = site.run("ada", "condor_history", "-af", "DAGNodeName", "ExitCode").splitlines()
    assert sorted(history) == sorted(f"{node} 0" for node in [*nodes, "undefined"])


@pytest.mark.slow
def test_scratch_space_that_a_job_has_spoilt_is_repaired(site):
    site.up()
    site.output_of("ada", site.submit("ada", "chmod 500 ..; touch made; echo spoilt", TRANSFER))
    job = site.submit("ada", "echo result", TRANSFER)
    until(lambda: "Permission denied" in site.run("ada", "condor_status", "-af", "SetAsideReason"))
    site.assert_serves("bob")
    until(lambda: site.story("home/ada/log", job) == WHOLE_STORY, 90)
