import signal

import pytest
from pools import ABORTED, TERMINATED, need, until

pytestmark = pytest.mark.slow

COPY = "hold = true\ninitialdir = /srv/auto/ada\nexecutable = /bin/cat\ninput = data\noutput = out.$(Process)\n"
WAYS = {
    "inputs": f"{COPY}should_transfer_files = yes\nlog = /srv/home/ada/log",
    "outputs": f"{COPY}should_transfer_files = yes\nlog = /srv/home/ada/log\ninput = /srv/home/ada/data",
    "log": f"{COPY}should_transfer_files = yes\nlog = log",
    "shared": f"{COPY}should_transfer_files = no\nlog = log",
}


def hang(site, way):
    """Ada's jobs take every slot, and get stuck."""
    need("/dev/fuse")
    site.serve_homes()
    site.up()
    site.write("home/ada/data", "data\n", "ada")
    cluster = site.queue("ada", WAYS[way], 5)
    site.hang_homes()
    site.run("ada", "condor_release", cluster)
    until(lambda: site.queued("ada", "JobStatus").count("2") >= 2)
    return cluster


@pytest.mark.parametrize("way", ["inputs", "outputs", pytest.param("log", marks=pytest.mark.ci), "shared"])
def test_others_get_the_slots_and_all_is_done_when_the_home_answers(site, way):
    cluster = hang(site, way)
    until(lambda: "has not answered" in site.warnings("ada"), 60)
    assert "/srv/auto/ada" in site.warnings("ada")
    site.assert_serves("bob")
    site.resume_homes()
    until(lambda: site.story("home/ada/log", cluster).count(TERMINATED) == 5, 60)
    assert [(site.files / f"home/ada/out.{n}").read_text() for n in range(5)] == ["data\n"] * 5
    until(lambda: not site.warnings("ada"))


@pytest.mark.parametrize("way", ["outputs", "log", "shared"])
def test_stuck_jobs_can_be_removed_and_the_pool_stops_cleanly(site, way):
    cluster = hang(site, way)
    site.run("ada", "condor_rm", cluster)
    until(lambda: not site.queued("ada", "JobStatus"))
    site.assert_serves("bob")
    site.master.send_signal(signal.SIGTERM)
    assert site.master.wait(60) == 0
    site.resume_homes()
    site.up()
    until(lambda: site.story("home/ada/log", cluster).count(ABORTED) == 5)


def test_results_that_cannot_be_delivered_do_not_keep_the_pool_from_stopping(site):
    cluster = hang(site, "outputs")
    site.master.send_signal(signal.SIGTERM)
    assert site.master.wait(90) == 0
    site.resume_homes()
    site.up()
    until(lambda: site.story("home/ada/log", cluster).count(TERMINATED) == 5)


def test_removing_the_job_that_hung_on_a_pipe_frees_its_owner(site):
    site.up()
    site.run("ada", "mkfifo", "result")
    job = site.submit("ada", "echo data > result", "should_transfer_files = yes")
    until(lambda: f"a file of job {job}" in site.warnings("ada"), 60)
    site.run("ada", "condor_rm", job)
    site.assert_serves("ada")
