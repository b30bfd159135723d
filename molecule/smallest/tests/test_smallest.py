"""An inventory of hosts and groups alone, reached through sudo with host keys checked, as on a real site."""

import pytest

ADMIN = """
useradd --create-home admin
cp -r /root/.ssh /home/admin && chown -R admin /home/admin/.ssh
echo 'admin ALL=(ALL) NOPASSWD: ALL' > /etc/sudoers.d/admin
echo 'Defaults umask=0077' >> /etc/sudoers.d/admin
"""


def use_workers(pool, *workers):
    pool.inventory.write_text("[manager]\nc-head\n[submit]\nc-head\n[execute]\n" + "\n".join(workers))


@pytest.fixture(scope="module", autouse=True)
def administrator(pool):
    for name in "c-head", "c-wn1":
        pool.shell(name, ADMIN)
    pool.shell("c-head", "useradd --create-home user1")
    pool.inventory = pool.scratch / "hosts.ini"
    use_workers(pool, "c-wn1")
    strict = f"-o StrictHostKeyChecking=accept-new -o UserKnownHostsFile={pool.scratch}/known_hosts"
    pool.variables = {
        "ansible_user": "admin",
        "ansible_ssh_common_args": f"{strict} -F {pool.directory}/ssh_config",
        "ansible_ssh_args": "-o ControlMaster=no",  # so that every task checks the host's key
    }


def test_hosts_and_groups_are_enough(pool):
    assert "printed hello-pool" in pool.play("site")
    assert pool.finish(pool.submit("hostname")) == "c-wn1"


def test_the_controller_still_trusts_a_clone_that_got_new_keys(pool):
    pool.lab("up", "c-wn2", "--clone", "c-wn1")
    use_workers(pool, "c-wn1", "c-wn2")
    assert pool.play("add-node").count("printed hello-pool") == 2
    new_key = pool.shell("c-wn2", "cat /etc/ssh/ssh_host_ed25519_key.pub").split()[1]
    assert new_key in (pool.scratch / "known_hosts").read_text()


def test_a_new_domain_renames_every_host_and_keeps_the_queue(pool):
    job = pool.submit("hostname --fqdn", "c-wn2", hold=True)
    pool.variables["pool_domain"] = "lab.test"
    assert pool.play("rename-node").count("printed hello-pool") == 2
    pool.as_user(f"condor_release {job}")
    assert pool.finish(job) == "c-wn2.lab.test"
