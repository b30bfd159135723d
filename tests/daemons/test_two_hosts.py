"""A system pool of two hosts, each with its own network namespace, accounts and files, joined only by TLS."""

import os
import shutil
from pathlib import Path

import psutil
import pytest
from hosts import HEAD, WORKER, Host
from pools import until

from pool_daemons.keys import authority

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="only root can make namespaces with several accounts")


def slots(head):
    return head.attempt("ada", "condor_status", "-af", "Name").stdout.split()


@pytest.fixture(scope="module")
def hosts():
    head = Host("head.pool.test", HEAD, "COLLECTOR, NEGOTIATOR, SCHEDD", ada=2001, guest=2002)
    worker = Host("worker.pool.test", WORKER, "STARTD", ada=2001, reserved1=3001, reserved2=3002)
    try:
        head.run("root", "ip", "link", "add", "wire", "type", "veth", "peer", "wire", "netns", worker.holder.pid)
        authority.create(head.keys)
        for host, address, roles in ((head, HEAD, ["manager", "submit"]), (worker, WORKER, ["execute"])):
            host.run("root", "ip", "address", "add", f"{address}/24", "dev", "wire")
            host.run("root", "ip", "link", "set", "wire", "up")
            host.enroll(head.keys, roles)
            host.start()
        until(lambda: slots(head))
        yield head, worker
    finally:
        worker.close()
        head.close()


@pytest.fixture
def reenrolled(hosts):
    """For tests that spoil the worker's credentials."""
    head, worker = hosts
    yield hosts
    worker.stop()
    worker.enroll(head.keys, ["execute"])
    worker.start()
    until(lambda: slots(head))


def test_a_job_runs_on_the_other_host_under_another_account_with_no_shared_files(hosts):
    head, worker = hosts
    head.write("home/guest/data", "x" * 5_000_000, "guest")
    script = (
        "id -un; wc -c < data; test -e /srv/home/guest || echo no home; ip -br address show wire; echo made > result"
    )
    job = head.submit("guest", script, "transfer_input_files = data\nenvironment = PATH=/usr/sbin:/usr/bin:/sbin:/bin")
    account, size, home, interface = head.output_of("guest", job).splitlines()
    assert (account, size, home) == ("reserved1", "5000000", "no home")
    assert WORKER in interface
    result = head.files / "home/guest/result"
    assert (result.read_text(), result.stat().st_uid) == ("made\n", 2002)
    assert (
        f"Job executing on host: <{WORKER}:9618?alias=worker.pool.test>" in (head.files / "home/guest/log").read_text()
    )
    assert "SSL" in worker.run("ada", "condor_ping", "-name", "head.pool.test", "-table", "READ")


def test_only_a_job_within_a_shared_directory_runs_in_place(hosts):
    head, worker = hosts
    for host in hosts:  # two directories, so the test can tell where the job ran
        (host.files / "shared").mkdir()
        os.chown(host.files / "shared", 2001, 2001)
    assert "/srv/pool/execute/ada/" in head.output_of("ada", head.submit("ada", "pwd"))
    job = head.submit("ada", "", "executable = /bin/pwd\ninitialdir = /srv/shared")
    head.run("ada", "condor_wait", "-wait", "30", "/srv/shared/log", job)
    assert (worker.files / "shared/out").read_text() == "/srv/shared\n"


def test_each_process_has_only_the_account_it_needs(hosts):
    head, worker = hosts
    job = head.submit("ada", "exec sleep 600")
    until(lambda: "sleep" in worker.accounts_of_processes())
    common = {"condor_master": "condor", "condor_procd": "root"}
    assert worker.accounts_of_processes().items() >= (common | {"condor_startd": "condor", "sleep": "ada"}).items()
    on_head = head.accounts_of_processes()
    assert on_head.items() >= (common | {"condor_schedd": "condor", "condor_collector": "condor"}).items()
    assert on_head["condor_shadow"] in ("ada", "guest")
    assert worker.accounts_of_processes()["condor_starter"] in ("ada", "reserved1")
    head.run("ada", "condor_rm", job)


def test_a_job_can_read_no_key_and_no_other_scratch_directory(hosts):
    head, _ = hosts
    waiting = head.submit("ada", "exec sleep 600")
    until(lambda: head.run("ada", "condor_q", waiting, "-af", "NumJobStarts") == "1\n")
    job = head.submit("guest", "cat /srv/keys/host.key 2>&1; ls /srv/pool/execute/ada 2>&1")
    assert head.output_of("guest", job).count("Permission denied") == 2
    head.run("ada", "condor_rm", waiting)


def test_files_are_read_and_written_with_the_owners_rights_alone(hosts):
    head, _ = hosts
    job = head.submit("guest", "true", "hold = true")
    head.run("guest", "condor_qedit", job, "TransferInput", '"/srv/keys/host.key"')
    head.run("guest", "condor_release", job)
    reason = until(lambda: head.run("guest", "condor_q", job, "-hold", "-af", "HoldReason"))
    assert "/srv/keys/host.key: Permission denied" in reason
    head.run("guest", "condor_qedit", job, "TransferInput", '""', "Out", '"/srv/pool/spool/planted"')
    head.run("guest", "condor_release", job)
    until(lambda: "planted: Permission denied" in head.run("guest", "condor_q", job, "-af", "HoldReason"))
    head.run("guest", "condor_rm", job)


def test_one_user_cannot_touch_or_see_into_anothers_job(hosts):
    head, _ = hosts
    job = head.submit("ada", "true", "hold = true\nenvironment = TOKEN=secret")
    for command in (["condor_rm", job], ["condor_release", job], ["condor_qedit", job, "Args", '"x"']):
        head.refusal("guest", *command)
    assert "cannot be edited" in head.refusal("ada", "condor_qedit", job, "Owner", '"guest"')
    assert "secret" not in head.run("guest", "condor_q", job, "-long")
    assert not head.run("guest", "condor_q", job, "-constraint", 'regexp("secret", Environment)', "-af", "ProcId")
    assert head.run("ada", "condor_q", job, "-af", "JobStatus", "Environment") == "5 TOKEN=secret\n"
    head.run("root", "condor_rm", job)


def test_a_url_login_and_a_crashs_last_words_are_for_the_owner(hosts):
    head, _ = hosts
    fetching = head.submit("ada", "true", "hold = true\ntransfer_input_files = https://ada:secret@localhost/a?secret")
    crashing = head.submit("ada", "echo secret >&2; exit 3", "transfer_output_files = absent")
    until(lambda: "secret" in head.run("ada", "condor_q", crashing, "-af", "HoldReason"))
    assert "secret" in head.run("ada", "condor_q", fetching, "-long")
    seen = head.run("guest", "condor_q", fetching, crashing, "-long")
    assert '"https://localhost/a"' in seen and "exited with code 3" in seen
    assert "secret" not in seen + head.log("SchedLog")
    head.run("ada", "condor_rm", "-all")


def test_nobody_submits_as_root_or_under_a_name_or_group_of_anothers(hosts):
    head, _ = hosts
    submit = ["condor_submit", "executable=/bin/true", "hold=true", "-queue", "1"]
    assert "system account" in head.refusal("root", *submit)
    for claim in ("accounting_group_user=ada", "accounting_group=optics", '+SUBMIT_GROUP_ID="optics"'):
        assert "guest may not submit as" in head.refusal("guest", submit[0], claim, *submit[1:])
    job = head.submit("ada", "true", 'hold = true\n+Owner = "guest"')
    assert head.run("ada", "condor_q", job, "-af", "Owner", "AccountingGroup") == "ada optics.ada\n"
    head.run("ada", "condor_rm", job)


def test_an_execute_host_may_look_but_neither_submit_nor_administer(hosts):
    head, worker = hosts
    assert "slot1@worker.pool.test" in worker.run("ada", "condor_status")
    assert "Schedd: head.pool.test" in worker.run("ada", "condor_q", "-name", "head")
    submit = ["condor_submit", "-name", "head", "executable=/bin/true", "-queue", "1"]
    assert "does not have the submit role" in worker.refusal("ada", *submit)
    assert "does not have the manager role" in worker.refusal("root", "condor_off", "-name", "head")
    assert "as root or condor" in head.refusal("ada", "condor_reconfig", "-name", "worker")
    head.run("root", "condor_reconfig", "-name", "worker")


def test_a_job_outlives_its_schedd_and_its_result_waits_on_the_worker(hosts):
    head, worker = hosts
    job = head.submit(
        "ada", "echo run >> /srv/home/ada/runs; until [ -e /srv/home/ada/go ]; do sleep 0.05; done; echo end"
    )
    until((worker.files / "home/ada/runs").exists)
    head.stop()
    worker.write("home/ada/go", "")
    until(lambda: f"Job {job}.1 of head.pool.test exited" in worker.log("StartLog"))
    head.start()
    assert head.output_of("ada", job) == "end\n"
    assert (worker.files / "home/ada/runs").read_text() == "run\n"


def test_a_long_listing_crosses_the_relay_whole(hosts):
    head, worker = hosts
    head.run("ada", "condor_submit", "executable=/bin/true", "hold=true", "-queue", "3000")
    assert worker.run("ada", "condor_q", "-global", "-long").count("\nProcId = ") == 3000
    head.run("ada", "condor_rm", "-all")


def test_a_dag_runs_as_its_owner_and_a_running_nodes_output_can_be_read(hosts):
    head, worker = hosts
    head.write(
        "home/guest/node.sh", "#!/bin/sh\necho $1; until [ -e go ] || [ $1 = A ]; do sleep 0.05; done\n", "guest"
    )
    head.write("home/guest/node.sub", "executable = node.sh\narguments = $(JOB)\noutput = $(JOB).out\nqueue\n", "guest")
    head.write("home/guest/flow.dag", "JOB A node.sub\nJOB B node.sub\nPARENT A CHILD B\n", "guest")
    head.run("guest", "condor_submit_dag", "flow.dag")
    running = ["condor_q", "-constraint", 'DAGNodeName == "B" && NumJobStarts > 0', "-af", "ClusterId"]
    node = until(lambda: head.run("guest", *running).strip()) + ".0"
    until(lambda: head.run("guest", "condor_tail", node) == "B\n")
    assert "who alone may read" in head.refusal("ada", "condor_tail", node)
    for scratch in worker.files.glob("pool/execute/reserved1/*/node.sh"):
        scratch.with_name("go").touch()
    head.run("guest", "condor_wait", "-wait", "30", "flow.dag.dagman.log")
    assert (head.files / "home/guest/flow.dag.dagman.out").stat().st_uid == 2002
    assert [(head.files / f"home/guest/{name}.out").read_text() for name in "AB"] == ["A\n", "B\n"]


def test_a_large_file_crosses_in_constant_memory(hosts):
    head, _ = hosts
    head.run("ada", "sh", "-c", "head -c 300000000 /dev/urandom > large")
    job = head.submit("ada", "mv large back; cksum < back", "transfer_input_files = large")
    assert head.output_of("ada", job) == head.run("ada", "sh", "-c", "cmp large back && cksum < back; rm large back")
    for process in [each for host in hosts for each in psutil.Process(host.master.pid).children(recursive=True)]:
        peak_kb = Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")[2].split()[:1]
        assert int(*peak_kb) < 150_000, process.cmdline()


@pytest.mark.slow
@pytest.mark.timeout(300)
def test_a_worker_that_is_cut_off_kills_the_job_before_the_schedd_gives_it_up(hosts):
    head, worker = hosts
    job = head.submit("ada", "test -e $HOME/again || exec sleep 600", "job_lease_duration = 20")
    until(lambda: head.run("ada", "condor_q", job, "-af", "NumJobStarts") == "1\n")
    until(lambda: worker.accounts_of_processes().get("sleep") == "ada")
    worker.write("home/ada/again", "")
    head.run("root", "ip", "link", "set", "wire", "down")
    until(lambda: "sleep" not in worker.accounts_of_processes(), 60)
    assert head.run("ada", "condor_q", job, "-af", "JobStatus") == "2\n"
    until(lambda: head.run("ada", "condor_q", job, "-af", "JobStatus") == "1\n", 120)
    head.run("root", "ip", "link", "set", "wire", "up")
    head.output_of("ada", job)
    assert head.run("ada", "condor_history", job, "-af", "NumJobStarts", "ExitCode") == "2 0\n"


def test_a_revoked_host_is_dropped_at_once(reenrolled):
    head, worker = reenrolled
    until(lambda: slots(head))
    authority.revoke(head.keys, worker.name)
    head.run("root", "condor_reconfig")
    until(lambda: not slots(head))
    assert "revoked" in worker.refusal("ada", "condor_status")


def test_a_host_cannot_speak_for_another(reenrolled):
    head, worker = reenrolled
    worker.stop()
    worker.enroll(head.keys, ["execute"], name="other.pool.test")
    worker.start()
    until(lambda: "the host certified as other.pool.test advertised" in head.log("CollectorLog"))
    assert not slots(head)


def test_a_certificate_from_another_authority_is_refused(reenrolled, tmp_path):
    head, worker = reenrolled
    worker.stop()
    authority.create(tmp_path)
    worker.enroll(tmp_path, ["execute"])
    shutil.copyfile(head.keys / "ca.pem", worker.keys / "ca.pem")
    worker.start()
    until(lambda: f"Refused a connection from {WORKER}: [SSL: CERTIFICATE_VERIFY_FAILED]" in head.log("CollectorLog"))
    assert not slots(head)


def test_a_pool_password_that_others_can_read_is_reported_with_the_fix(hosts):
    head, _ = hosts
    assert "must be root's alone" not in head.log("MasterLog")
    (head.keys / "pool_password").chmod(0o644)
    head.run("root", "condor_reconfig")
    assert "chmod 600 /srv/keys/pool_password" in head.log("MasterLog")


def test_a_key_that_others_can_read_stops_the_master_with_the_fix(reenrolled):
    _, worker = reenrolled
    worker.stop()
    (worker.keys / "host.key").chmod(0o644)
    assert "chmod 640 /srv/keys/host.key" in worker.refusal("root", "condor_master", "-f")
