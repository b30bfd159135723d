"""From our daemons to Debian's HTCondor and back, in order, starting from bare hosts."""

import json
import subprocess

import pytest

POOL = "/usr/local/condor"
KEYS = f"{POOL}/etc/keys"
ASK_COLLECTOR = "condor_ping -address '<192.168.56.210:9618?sock=collector>' -table"


def queued(pool):
    return pool.as_user("condor_q -af ClusterId").split()


def allowed_by_collector(pool):
    levels = ["WRITE", "DAEMON", "ADMINISTRATOR", "NEGOTIATOR", "ADVERTISE_SCHEDD", "ADVERTISE_STARTD"]
    table = pool.host("c-wn1").run(f"{ASK_COLLECTOR} {' '.join(levels)}").stdout
    return {line.split()[0] for line in table.splitlines() if "ALLOW" in line.split()}


@pytest.fixture(scope="module", autouse=True)
def settings(pool):
    pool.regroup(manager=["c-head"], submit=["c-head"], execute=["c-wn1"])
    pool.variables |= {"pool_engine": "htcondor", "pool_source": str(pool.source("release"))}


def test_the_engine_is_not_switched_under_a_queue(pool):
    pool.play("site", pool_engine="pool-daemons")
    pool.submit("echo ours", hold=True)
    assert "it has pool-daemons installed" in pool.play("site", fails=True)
    pool.play("uninstall")
    assert "c-head: its pool-daemons queue holds 1 job" in pool.play("site", fails=True)


def test_htcondor_is_installed_and_verified_and_a_rerun_changes_nothing(pool):
    assert "+SPOOL" in pool.play("site", "--check", "--diff", pool_force=True)
    output = pool.play("site", "--diff", "-vvv", pool_force=True)
    assert "printed hello-pool" in output
    assert pool.shell("c-wn1", f"cut -d. -f3 {KEYS}/tokens.d/host") not in output
    assert pool.shell("c-head", f"cat {KEYS}/passwords.d/POOL") not in output
    for name in "c-head", "c-wn1":
        assert pool.shell(name, f"readlink /proc/{pool.master_pid(name)}/exe") == "/usr/sbin/condor_master"
        assert pool.shell(name, "id -u condor; command -v condor_q").split() == ["113", "/usr/bin/condor_q"]
    assert pool.play("site").count("changed=0") == 2


def test_jobs_run_as_their_owner_or_under_a_slots_account(pool):
    pool.shell("c-head", "useradd --create-home visitor")
    known, unknown = pool.submit("hostname; id -un"), pool.submit("id -un", user="visitor")
    pool.wait_for(lambda: not pool.as_user("condor_q -allusers -af ClusterId"), 240)
    assert pool.finish(known).split() == ["c-wn1", "user1"]
    assert pool.finish(unknown, "visitor").startswith("condor-job")


def test_the_doctor_finds_nothing(pool):
    (pool.inventory / "engine.json").write_text(json.dumps({"all": {"vars": {"pool_engine": "htcondor"}}}))
    done = subprocess.run(["poolctl", "doctor", "-i", pool.inventory], capture_output=True, text=True)
    (pool.inventory / "engine.json").unlink()
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_a_worker_holds_only_a_token_for_its_role(pool):
    assert (
        pool.shell("c-wn1", f"cd {KEYS}; find * -type f ! -name known_hosts -printf '%p %u %m'")
        == "tokens.d/host root 600"
    )
    payload = pool.shell("c-wn1", "condor_token_list").partition("Payload: ")[2].partition(" File:")[0]
    assert json.loads(payload)["scope"] == "condor:/READ condor:/ADVERTISE_MASTER condor:/ADVERTISE_STARTD"
    assert allowed_by_collector(pool) == {"ADVERTISE_STARTD"}


def test_the_token_of_a_host_that_left_the_inventory_is_refused(pool):
    pool.regroup(manager=["c-head"], submit=["c-head"], execute=["c-head"])
    pool.play("site")
    assert pool.host("c-wn1").file(f"{KEYS}/tokens.d/host").exists
    assert allowed_by_collector(pool) == set()


def test_a_worker_is_added_renamed_resized_and_removed(pool):
    pool.regroup(manager=["c-head"], submit=["c-head"], execute=["c-head", "c-wn1"])
    pool.play("add-node")
    pool.host_variables["c-wn1"] = {"pool_hostname": "renamed"}
    pool.play("rename-node")
    assert pool.workers() == ["c-head", "renamed"]
    pool.host_variables["c-wn1"]["pool_config"] = {"NUM_CPUS": 3}
    pool.play("site", "--limit", "c-wn1")
    assert pool.as_user("condor_status slot1@renamed.lab.test -af 'int(TotalCpus)'") == "3"
    pool.play("remove-node", pool_node="c-wn1")
    assert not pool.host("c-wn1").package("condor").is_installed
    assert pool.workers() == ["c-head"]
    pool.host_variables = {}


def test_going_back_finds_our_queue_again_and_keeps_htcondors(pool):
    pool.regroup(manager=["c-head"], submit=["c-head"], execute=["c-head"])
    pool.submit("true", hold=True)
    pool.play("uninstall")
    del pool.variables["pool_engine"]
    assert "c-head: its htcondor queue holds 1 job" in pool.play("site", fails=True)
    pool.play("site", pool_force=True)
    assert len(queued(pool)) == 1
    assert pool.as_user("condor_q -af Cmd JobStatus") == "/bin/sh 5"
    assert pool.host("c-head").file(f"{POOL}/hosts/config-local/htcondor-spool/job_queue.log").size > 0
