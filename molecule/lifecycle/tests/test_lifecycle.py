"""One pool's life, in order, from just after its first install."""

import threading

import pytest

POOL = "/usr/local/condor"
KEYS = f"{POOL}/etc/keys"
FIRST_HOSTS = ["c-head", "c-wn1", "c-wn2"]


@pytest.mark.parametrize("name", FIRST_HOSTS)
def test_files_and_accounts(pool, name):
    host = pool.host(name)
    assert (host.user("condor").uid, host.user("condor").gid, host.user("user1").uid) == (113, 113, 2001)
    assert (
        host.file("/etc/condor/condor_config").content == pool.host("c-head").file(f"{POOL}/etc/condor_config").content
    )
    assert pool.shell(name, f"find {POOL} -perm -o+w ! -type l ! -type s") == ""
    assert not pool.shell(name, f"getent ahostsv4 {name}").startswith("127.")
    assert pool.shell(name, "su - condor -c 'echo $CONDOR; condor_config_val CONDOR_IDS'").split() == [POOL, "113.113"]
    secrets = pool.shell(name, f"cd {KEYS}; find * -type f ! -perm -o+r -printf '%p %u:%g %m\\n' | sort").splitlines()
    on_manager = ["ca.key root:root 600", "host.key root:condor 640", "pool_password root:root 600"]
    assert secrets == (on_manager if name == "c-head" else ["host.key root:condor 640"])


def test_a_job_runs_on_a_worker_with_no_shared_files(pool):
    assert pool.finish(pool.submit("hostname; id -un; ls ~user1", "c-wn2")).split() == ["c-wn2", "user1"]


def test_a_user_with_no_account_on_the_worker_gets_a_reserved_one(pool):
    pool.shell("c-head", "useradd --create-home visitor")
    assert pool.finish(pool.submit("id -un", user="visitor"), "visitor").startswith("condor-job")


def test_the_pool_comes_back_after_a_reboot(pool):
    job = pool.submit("hostname", "c-wn1", hold=True)
    for name in "c-head", "c-wn1":
        pool.lab("reboot", name)
    for name in "c-head", "c-wn1":
        pool.wait_for(lambda name=name: pool.host(name).service("condor").is_running)
    assert pool.play("verify").count("printed hello-pool") == 2
    pool.as_user(f"condor_release {job}")
    assert pool.finish(job) == "c-wn1"


def test_a_fresh_node_and_a_clone_join_while_a_job_runs(pool):
    pool.shell("c-wn1", r"printf 'executable = /bin/true\nhold = true\nqueue\n' | su - user1 -c condor_submit")
    pool.lab("up", "c-wn3")
    pool.lab("up", "c-wn4", "--clone", "c-wn1")
    identity = f"cat /etc/machine-id /etc/ssh/ssh_host_ed25519_key.pub; sha256sum {KEYS}/host.key"
    original = pool.shell("c-wn1", identity)
    assert pool.shell("c-wn4", identity) == original
    job = pool.start_job("c-wn1")

    assert pool.play("add-node").count("printed hello-pool") == 4

    pool.release_job("c-wn1")
    pool.finish(job)
    assert pool.shell("c-wn1", identity) == original
    assert set(pool.shell("c-wn4", identity).splitlines()).isdisjoint(original.splitlines())
    assert [pool.shell(name, "condor_q -allusers -af Owner") for name in ("c-wn1", "c-wn4")] == ["user1", ""]
    # With no key to log in with, ssh gets as far as authentication only if it accepts the host's key.
    assert "Permission denied" in pool.shell("c-wn2", "ssh -o BatchMode=yes c-wn4 true 2>&1 || true")


def test_a_node_is_drained_before_it_is_removed(pool):
    assert "queue still holds 1 job" in pool.play("remove-node", pool_node="c-wn1", fails=True)
    job = pool.start_job("c-wn3")

    def release_once_draining():
        pool.wait_for(lambda: pool.host("c-wn3").run("pgrep -f 'step [d]rain'").succeeded)
        pool.shell("c-wn3", "sleep 3; touch /tmp/go")

    threading.Thread(target=release_once_draining, daemon=True).start()
    pool.play("remove-node", pool_node="c-wn3")
    pool.finish(job)
    assert not pool.host("c-wn3").service("condor").is_running
    assert_forgotten(pool, "c-wn3")
    pool.lab("down", "c-wn3")


def test_a_dead_node_is_removed(pool):
    pool.lab("kill", "c-wn4")
    pool.play("remove-node", pool_node="c-wn4")
    assert_forgotten(pool, "c-wn4")
    pool.lab("down", "c-wn4")


def assert_forgotten(pool, gone):
    assert gone not in pool.workers()
    for name in FIRST_HOSTS:
        assert gone not in pool.shell(name, f"cat /etc/hosts /etc/ssh/ssh_known_hosts {POOL}/etc/condor_config")
        assert f" {gone}.lab.test" in pool.shell(name, f"cat {KEYS}/revoked")


def test_a_node_is_renamed_and_keeps_its_queue(pool):
    pool.host_variables["c-wn1"] = {"pool_hostname": "renamed"}
    assert "rename-node.yml" in pool.play("site", fails=True)
    pool.play("rename-node")
    assert pool.workers() == ["c-wn2", "renamed"]
    assert pool.finish(pool.submit("hostname", "renamed")) == "renamed"
    assert pool.shell("c-wn1", "condor_q -allusers -af Owner") == "user1"
    assert_forgotten(pool, "c-wn1")


def releases(pool):
    return [pool.shell(name, f"readlink {POOL}/current") for name in FIRST_HOSTS]


def test_a_release_that_fails_on_a_worker_is_taken_back_everywhere(pool):
    before = releases(pool)
    broken = pool.source("broken")
    (broken / "pool_daemons/startd/main.py").write_text("def main():\n    return 1\n")
    output = pool.play("upgrade", pool_source=str(broken), pool_verify_seconds=10, fails=True)
    assert "Every host is back on the release that it had" in output
    assert releases(pool) == before
    pool.finish(pool.submit("true", "renamed"))


def test_an_upgrade_keeps_the_queue(pool):
    job = pool.submit("echo kept", hold=True)
    newer = pool.source("newer")
    with (newer / "pool_daemons/__init__.py").open("a") as package:
        package.write("# A later release.\n")
    before = releases(pool)
    pool.play("upgrade", pool_source=str(newer))
    assert set(releases(pool)).isdisjoint(before)
    for name, release in zip(FIRST_HOSTS, releases(pool), strict=True):
        assert release in pool.shell(name, f"cat /proc/{pool.master_pid(name)}/maps")
    pool.as_user(f"condor_release {job}")
    assert pool.finish(job) == "kept"


def test_uninstalling_keeps_the_queue_unless_told_otherwise(pool):
    job = pool.submit("echo kept", hold=True)
    pool.play("uninstall")
    for name in FIRST_HOSTS:
        assert not pool.host(name).run("pgrep condor_").succeeded
        assert pool.shell(name, f"ls {POOL} /usr/local/bin; grep -r pool-daemons /etc || true").split() == [
            "/usr/local/bin:",
            f"{POOL}:",
            "MANAGED",
            "hosts",
        ]
    pool.play("site")
    pool.as_user(f"condor_release {job}")
    assert pool.finish(job) == "kept"

    pool.play("uninstall", pool_purge=True)
    host = pool.host("c-head")
    assert (host.file(POOL).exists, host.user("condor").exists, host.user("user1").exists) == (False, False, True)
