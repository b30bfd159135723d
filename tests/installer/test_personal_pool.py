"""The front door, as a user meets it: the real playbook and the real daemons, with HOME in a temporary directory."""

import os
import re
import socket
import subprocess
import sysconfig
from pathlib import Path

import pytest

from pool_daemons.classad import Ad, parse_ads
from pool_daemons.installer import PLAYBOOKS

SCRIPTS = Path(sysconfig.get_path("scripts"))


class User:
    def __init__(self, home):
        self.home = home
        self.config_file = home / ".pool-daemons/etc/condor_config"
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]

    def run(self, command, *arguments, cwd=None, status=0):
        environment = {"HOME": self.home, "PATH": os.defpath, "LANG": "C.UTF-8"}
        environment |= {name: os.environ[name] for name in ["PYTHONPATH"] if name in os.environ}
        if os.path.exists("/etc/condor/condor_config"):  # it would be found first
            environment["CONDOR_CONFIG"] = self.config_file
        result = subprocess.run(
            [SCRIPTS / command, *arguments],
            cwd=cwd or self.home,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert result.returncode == status, result.stdout
        return result.stdout

    def site(self, *arguments, status=0):
        port = f"pool_port={self.port}"
        return self.run("ansible-playbook", "site.yml", "-e", port, *arguments, cwd=PLAYBOOKS, status=status)

    def master_pid(self):
        return re.search(r"pid (\d+)", self.run("poolctl", "status"))[1]


@pytest.fixture
def user(tmp_path):
    user = User(tmp_path)
    yield user
    if user.config_file.exists():
        user.run("poolctl", "down")


def test_one_command_gives_a_verified_pool_and_a_second_changes_nothing(user):
    assert "Test job: /bin/ls printed hello-pool" in user.site()
    assert os.listdir(user.home) == [".pool-daemons"]
    assert "changed=0" in user.site()
    assert user.run("condor_status", "-af", "Machine").split()[0] == "localhost"
    user.run("poolctl", "down")
    assert "is stopped" in user.run("poolctl", "status", status=3)
    assert "slot1@localhost" in user.run("poolctl", "up")


@pytest.mark.slow
def test_a_taken_port_names_the_variable_that_moves_it(user):
    with socket.create_server(("127.0.0.1", user.port)):
        assert "-e pool_port=" in user.site(status=2)
    assert os.listdir(user.home) == []


@pytest.mark.slow
def test_check_mode_shows_the_configuration_and_writes_nothing(user):
    assert "+PERSONAL_POOL = true" in user.site("--check", "--diff")
    assert os.listdir(user.home) == []


@pytest.mark.slow
def test_a_directory_with_someone_elses_files_is_left_alone(user):
    (user.home / "bin").mkdir()
    assert "did not put there" in user.site("-e", f"pool_dir={user.home}", status=2)
    user.run("poolctl", "init", ".")
    user.run("poolctl", "deploy", "uninstall", "-e", f"pool_dir={user.home} pool_purge=true")
    assert sorted(os.listdir(user.home)) == ["bin", "inventory.yml"]


@pytest.mark.slow
def test_a_setting_reloads_and_a_bad_one_changes_nothing(user):
    user.site()
    pid = user.master_pid()
    user.site("-e", '{"pool_config": {"MAX_JOBS_RUNNING": 7}, "pool_workgroup": "physics"}')
    assert (user.master_pid(), user.run("condor_config_val", "MAX_JOBS_RUNNING")) == (pid, "7\n")
    assert "is not an expression" in user.site("-e", '{"pool_config": {"START": "(1 >"}}', status=2)
    assert user.run("condor_config_val", "MAX_JOBS_RUNNING") == "7\n"


@pytest.mark.slow
def test_a_worker_whose_policy_refuses_the_test_job_passes_and_says_so(user):
    assert "not run" in user.site("-e", '{"pool_config": {"START": "TARGET.ImageSize < 0"}}')
    assert user.run("condor_q", "-af", "ClusterId") == ""


@pytest.mark.slow
def test_init_and_deploy_work_from_any_directory_and_uninstall_keeps_the_history(user):
    user.run("poolctl", "init", "mine")
    assert "exists already" in user.run("poolctl", "init", "mine", status=1)
    options = {"cwd": user.home / "mine"}
    assert "hello-pool" in user.run("poolctl", "deploy", "-e", f"pool_port={user.port}", **options)
    user.run("poolctl", "deploy", "uninstall", **options)
    assert not user.config_file.exists()
    user.site()
    assert len(user.run("condor_history", "-af", "ClusterId").split()) == 2
    user.run("poolctl", "deploy", "uninstall", "-e", "pool_purge=true", **options)
    assert os.listdir(user.home) == ["mine"]


@pytest.mark.slow
def test_the_options_reach_the_slots(user):
    user.site("-e", "pool_policy=desktop pool_workgroup=physics pool_memory_overcommit=1.5 pool_admin_email=root")
    detected, start, admin = user.run("condor_config_val", "DETECTED_MEMORY", "START", "CONDOR_ADMIN").splitlines()
    slot = parse_ads(user.run("condor_status", "-long"))[0]
    assert (slot.evaluate("TotalMemory"), admin) == (int(int(detected) * 1.5), "root")
    assert "KeyboardIdle" in start
    jobs = [{"SUBMIT_GROUP_ID": "physics"}, {"SUBMIT_GROUP_ID": "other", "SUBMIT_UID_DOMAIN": "localhost"}, {}]
    assert [slot.evaluate("Rank", Ad(job)) for job in jobs] == [2, 1, 0]


def test_an_ini_inventory_may_have_a_byte_order_mark_and_windows_line_ends(tmp_path):
    inventory = tmp_path / "hosts"
    inventory.write_bytes("\ufeff[manager]\r\nc-head\r\n\r\n[execute]\r\nc-wn1\r\n".encode())
    graph = User(tmp_path).run("ansible-inventory", "-i", inventory, "--graph", cwd=PLAYBOOKS)
    assert re.search(r"@manager:\s+\|\s+\|--c-head\n", graph)
