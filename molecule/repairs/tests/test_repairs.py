"""What site.yml refuses, repairs and survives, in order, starting from bare hosts."""

import re

POOL = "/usr/local/condor"
KEYS = f"{POOL}/etc/keys"
HOSTS = ["c-head", "c-wn1", "c-wn2"]


def pids(pool):
    return [pool.master_pid(name) for name in HOSTS]


def assert_bare(pool):
    for name in HOSTS:
        assert not pool.host(name).file(POOL).exists
        assert not pool.host(name).user("condor").exists


def test_check_mode_on_bare_hosts_changes_nothing(pool):
    assert "+CONDOR_IDS = 113.113" in pool.play("site", "--check", "--diff")
    assert_bare(pool)


def test_a_taken_id_stops_every_host_and_the_suggested_one_works(pool):
    pool.shell("c-wn2", "useradd --system --uid 113 --no-user-group printer")
    pool.shell("c-wn1", "groupadd --gid 114 scanner")
    assert "belongs to printer. Set pool_uid and pool_gid to 115" in pool.play("site", fails=True)
    assert_bare(pool)
    pool.variables |= {"pool_uid": 115, "pool_gid": 115}
    output = pool.play("site", "--diff", "-vvv")
    for secret in pool.shell("c-head", f"cd {KEYS}; cat pool_password; sed -sn 2p ca.key host.key").split():
        assert secret not in output
    assert pool.play("site", "--check").count("changed=0") == 3


def test_drifted_owners_and_modes_are_repaired_without_a_restart(pool):
    before = pids(pool)
    password, spool = f"{KEYS}/pool_password", f"{POOL}/hosts/config-local/spool"
    pool.shell("c-head", f"chown condor {password}; chmod 644 {password}; chmod 777 {spool}")
    pool.shell("c-wn1", "sed -i '1i 127.0.1.1 c-wn1' /etc/hosts")
    pool.play("site")
    assert pool.shell("c-head", f"stat -c '%U %a' {password} {spool}").splitlines() == ["root 600", "condor 755"]
    assert pool.shell("c-wn1", "getent ahostsv4 c-wn1").startswith("192.168.56.211")
    assert pids(pool) == before


def test_settings_merge_and_reload_and_limit_is_obeyed(pool):
    before = pids(pool)
    pool.host_variables = {name: {"pool_config": {"ROOM": '"b12"', "STARTD_ATTRS": "ROOM"}} for name in HOSTS}
    pool.play("site", "--limit", "c-wn1")
    slots = pool.as_user("condor_status -af Machine ROOM TotalMemory").splitlines()
    assert set(slots) == {"c-wn1.lab.test b12 1024", "c-wn2.lab.test undefined 1024"}
    assert "c-wn2.lab.test" in pool.shell("c-wn1", "cat /etc/hosts")
    assert pids(pool) == before


def test_a_bad_value_never_replaces_the_configuration(pool):
    pool.host_variables["c-wn1"] = {"pool_config": {"START": "(KeyboardIdle > 600"}}
    output = pool.play("site", fails=True)
    assert re.search(r"extra.json:1:\d+: error C06", output)
    assert output.count("changed=0") == 3
    assert "KeyboardIdle" not in pool.shell("c-wn1", f"cat {POOL}/hosts/config-local/condor_config.local")
    pool.host_variables = {}


def test_an_unreachable_worker_stops_nobody_and_stays_listed(pool):
    pool.lab("cut", "c-wn2")
    pool.host_variables["c-head"] = {"pool_aliases": ["c-nfs"]}
    output = pool.play("site", fails=True)
    pool.lab("mend", "c-wn2")
    assert "c-wn2: ssh cannot reach it" in output
    assert output.count("printed hello-pool") == 1
    assert pool.shell("c-wn1", "getent hosts c-nfs").startswith("192.168.56.210")
    assert pool.shell("c-wn1", "grep -l c-wn2.lab.test /etc/hosts /etc/ssh/ssh_known_hosts | wc -l") == "2"


def test_verification_names_the_host_and_the_cause(pool):
    pool.shell("c-wn2", "systemctl stop condor")
    output = pool.play("verify", pool_verify_seconds=5, fails=True)
    assert "c-wn2: condor_master is not running" in output
    assert "c-head: c-wn2.lab.test refuses port 9618" in output


def test_a_closed_firewall_is_opened_and_a_lost_key_replaced(pool):
    rules = "table inet filter { chain input { type filter hook input priority 0; policy drop;\n"
    rules += "ct state established accept; iif lo accept; tcp dport 22 accept; }; }"
    pool.shell("c-wn1", f"echo '{rules}' > /etc/nftables.conf; systemctl enable --now nftables")
    pool.shell("c-wn2", f"rm {KEYS}/host.key")
    assert pool.play("site").count("printed hello-pool") == 2
    assert "c-wn2.lab.test" in pool.shell("c-head", f"cat {KEYS}/revoked")


def test_a_release_that_no_longer_runs_is_installed_again(pool):
    pool.shell("c-wn2", f"systemctl stop condor; rm -r {POOL}/current/lib/*/site-packages/psutil")
    assert pool.play("site").count("printed hello-pool") == 2


def test_root_trust_is_one_way_and_can_be_withdrawn(pool):
    def gets_in(source, target):
        return pool.shell(source, f"ssh -o BatchMode=yes {target} hostname || true") == target

    assert not gets_in("c-head", "c-wn1")
    pool.play("site", pool_root_trust=True)
    assert (gets_in("c-head", "c-wn1"), gets_in("c-wn1", "c-head"), gets_in("c-wn1", "c-wn2")) == (True, False, False)
    pool.play("site")
    assert not gets_in("c-head", "c-wn1")


def test_a_plain_rerun_adds_a_node_while_a_job_runs(pool):
    pool.lab("up", "c-wn3")
    job = pool.start_job("c-wn1")
    pool.play("site")
    pool.release_job("c-wn1")
    pool.finish(job)
    assert pool.workers() == ["c-wn1", "c-wn2", "c-wn3"]


def test_a_new_address_restarts_that_host_alone(pool):
    before = pids(pool)
    pool.host_variables["c-wn2"] = {"pool_address": "192.168.56.99"}
    assert pool.play("site").count("printed hello-pool") == 3
    assert "192.168.56.99:9618" in pool.as_user("condor_status c-wn2.lab.test -af MyAddress")
    assert [pool.master_pid(name) for name in HOSTS[:2]] == before[:2]
