"""A person with no login submits from another network namespace, follows the job and fetches its output."""

import json
import os
import sys

import pytest
from gateway.gateway_site import GATE, LAPTOP
from pools import until

from pool_daemons.jobs.log_reader import SUBMIT, TERMINATED, LogReader

# condor_submit, as if its connection had broken just before the upload.
BREAKING_OFF = """
from pool_daemons.commands import condor_submit, remote_jobs
remote_jobs.send_inputs = lambda *_: None
condor_submit.main()
"""


def test_a_job_goes_in_and_its_output_comes_back(site):
    laptop = site.laptop
    site.issue("one", "ada@example.org")
    laptop.put("one", "data/in.txt", "from the laptop\n")
    settings = 'transfer_input_files = data\ntransfer_output_remaps = "made = kept/here"\nerror = err'
    cluster = laptop.send("one", "cat data/in.txt; echo oops >&2; echo new > made; exit 3", settings)
    laptop.collect("one", cluster)
    home = laptop.home("one")
    assert [(home / name).read_text() for name in ("out", "err", "kept/here")] == [
        "from the laptop\n",
        "oops\n",
        "new\n",
    ]
    submitted, ended = LogReader(str(home / "log")).events()
    assert (submitted.code, ended.code) == (SUBMIT, TERMINATED)
    assert "(return value 3)" in ended.lines[1]
    (ad,) = json.loads(laptop.run("one", "condor_q", "-name", GATE, "-json", cluster))
    assert (ad["Owner"], ad["GatewayIdentity"], ad["AccountingGroup"]) == ("ada", "ada@example.org", "optics.ada")
    assert ad["StageOutFinish"]
    laptop.run("one", "condor_rm", "-pool", GATE, cluster)
    assert laptop.run("one", "condor_history", "-remote", GATE, cluster, "-af", "ExitCode") == "3\n"
    until(lambda: not list(site.gate.files.glob(f"pool/spool/users/ada/{cluster}.*")))
    assert f"Admitted ada@example.org (as ada) from {LAPTOP} to the schedd, by token " in site.decisions()


def test_one_setting_sends_every_command_through_the_gateway(site):
    site.issue("one", "ada@example.org")
    assert "head.pool.test" in site.laptop.run("one", "condor_status", "-name", GATE)
    site.laptop.put("one", ".condor/user_config", f"POOL_GATEWAY = {GATE}:9618\n")
    assert "head.pool.test" in site.laptop.run("one", "condor_status")
    assert "gate.pool.test" in site.laptop.run("one", "condor_q")
    assert "cannot be reached through a gateway" in site.laptop.refusal("one", "condor_off")
    assert "only the pool's own commands" in site.laptop.refusal("one", "condor_userprio", "-resetall")


def test_people_who_share_an_account_reach_only_their_own_jobs(site):
    laptop = site.laptop
    site.issue("one", "first@visitors.example.org")
    site.issue("two", "second@visitors.example.org")
    cluster = laptop.send("one", "echo private")
    laptop.run("one", "condor_wait", "log")
    assert laptop.run("two", "condor_q", "-name", GATE, "-allusers", "-af", "Cmd") == ""
    assert "no job in the queue" in laptop.attempt("two", "condor_transfer_data", "-name", GATE, cluster).stderr
    assert "not found" in laptop.refusal("two", "condor_rm", "-name", GATE, f"{cluster}.0")
    laptop.run("one", "condor_rm", "-name", GATE, f"{cluster}.0")
    assert laptop.run("two", "condor_history", "-name", GATE, "-af", "Cmd") == ""


def test_a_guests_paths_name_nothing_on_the_gateway_host(site):
    laptop, gate = site.laptop, site.gate
    site.issue("one", "ada@example.org")
    gate.write("home/ada/job.sh", "#!/bin/sh\necho the wrong program\n", "ada")
    laptop.put("one", "job.sh", "#!/bin/sh\necho the right program\n")
    job = 'executable = job.sh\noutput = out\nlog = log\nstream_output = true\n+Iwd = "/srv/home/ada"\nqueue\n'
    laptop.put("one", "job.sub", job)
    laptop.run("root", "ln", "-s", "one", "/srv/home/ada")
    cluster = laptop.run("one", "condor_submit", "-remote", GATE, "-terse", "job.sub").split(".")[0]
    laptop.run("one", "condor_wait", "log")
    assert "were not spooled" in gate.attempt("ada", "condor_transfer_data", cluster).stderr
    assert os.listdir(gate.files / "home/ada") == ["job.sh"]
    assert "outside this directory" in laptop.refusal("one", "condor_transfer_data", "-name", GATE, cluster)
    laptop.run("one", "env", "--chdir=/srv/home", "condor_transfer_data", "-name", GATE, cluster)
    assert (laptop.home("one") / "out").read_text() == "the right program\n"
    (laptop.files / "home/ada").unlink()


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("universe = local", "the local universe needs a login"),
        ("+JobStatus = 1", "must all bring their files"),
        ("accounting_group = nice-user\naccounting_group_user = guest", "may not submit as"),
        ("accounting_group = ada", "may not submit as"),
    ],
)
def test_a_job_that_a_guest_may_not_have_is_refused(site, line, reason):
    site.issue("one", "ada@example.org")
    site.laptop.put("one", "job.sub", f"executable = /bin/true\n{line}\nqueue\n")
    assert reason in site.laptop.refusal("one", "condor_submit", "-remote", GATE, "job.sub")


@pytest.mark.slow
@pytest.mark.ci
def test_a_cluster_shares_one_copy_of_a_large_input(site):
    laptop = site.laptop
    site.issue("one", "ada@example.org")
    (laptop.home("one") / "large").write_bytes(large := os.urandom(9_000_000))
    for proc in range(3):
        laptop.put("one", f"own{proc}", str(proc))
    settings = "transfer_input_files = large, own$(Process)\noutput = out$(Process)\nmax_idle = 1\nrequirements = Go"
    cluster = laptop.send("one", "cat own? large", f"{settings}\n+Go = false", "queue 3")
    assert len(list(site.gate.files.glob(f"pool/spool/users/ada/{cluster}.*/**/large"))) == 1
    assert laptop.attempt("one", "condor_wait", "-wait", "0", "-num", "1", "log").stdout == "Time expired.\n"
    laptop.run("one", "condor_hold", "-name", GATE, cluster)
    assert f"job {cluster}.0 is held: via condor_hold" in laptop.refusal("one", "condor_wait", "-wait", "0", "log")
    laptop.run("one", "condor_qedit", "-name", GATE, cluster, "Go", "true")
    laptop.run("one", "condor_release", "-name", GATE, cluster)
    laptop.collect("one", cluster)
    assert all((laptop.home("one") / f"out{proc}").read_bytes() == b"%d" % proc + large for proc in range(3))
    assert [event.code for event in LogReader(str(laptop.home("one") / "log")).events()] == [SUBMIT] * 3 + [
        TERMINATED
    ] * 3


@pytest.mark.slow
@pytest.mark.ci
def test_a_job_cannot_be_let_go_before_its_upload(site):
    laptop = site.laptop
    site.issue("one", "ada@example.org")
    laptop.put("one", "job.sub", "executable = /bin/true\nqueue\n")
    job = laptop.run("one", sys.executable, "-c", BREAKING_OFF, "-remote", GATE, "-terse", "job.sub").split()[0]
    assert "stays held" in laptop.refusal("one", "condor_qedit", "-name", GATE, job, "holdreasoncode", "1")
    laptop.refusal("one", "condor_release", "-name", GATE, job)
    assert laptop.run("one", "condor_q", "-name", GATE, job, "-af", "JobStatus", "HoldReasonCode") == "5 16\n"


@pytest.mark.slow
@pytest.mark.ci
def test_an_upload_that_fails_leaves_no_job(site):
    laptop = site.laptop
    site.issue("one", "broken@visitors.example.org")
    laptop.put("one", "job.sub", "executable = /bin/true\ntransfer_input_files = absent\nqueue 2\n")
    said = laptop.refusal("one", "condor_submit", "-remote", GATE, "-disable", "job.sub")
    assert "cannot read /srv/home/one/absent" in said
    assert "have been removed" in said
    assert laptop.run("one", "condor_q", "-name", GATE, "-af", "ProcId") == ""


@pytest.mark.slow
@pytest.mark.ci
def test_waiting_outlasts_a_restart_and_sees_a_removal(site):
    laptop = site.laptop
    site.issue("one", "ada@example.org")
    cluster = laptop.send("one", "echo begun; sleep 600")
    until(lambda: laptop.attempt("one", "condor_tail", "-name", GATE, f"{cluster}.0").stdout == "begun\n")
    site.issue("one", "other@visitors.example.org")
    assert f"no record of a cluster {cluster} of yours" in laptop.refusal("one", "condor_wait", "log")
    site.issue("one", "ada@example.org")
    visits = site.decisions().count("Admitted")
    waiting = laptop.start_as("one", "condor_wait", "-status", "log")
    until(lambda: site.decisions().count("Admitted") > visits)
    starts = site.decisions().count("starting as pid")
    site.gate.run("root", "condor_restart")
    until(lambda: site.decisions().count("starting as pid") > starts)
    until(lambda: laptop.attempt("one", "condor_rm", "-name", GATE, cluster).returncode == 0)
    assert f"{cluster}.0.0 aborted" in waiting.communicate(timeout=60)[0]
    assert "(by user ada@example.org)" in (laptop.home("one") / "log").read_text()
