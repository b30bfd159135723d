"""`poolctl doctor -i` through a real sshd. molecule/doctor has real system pools."""

import json
import subprocess

import pytest
from pools import BIN, free_port, need
from ssh_server import SshServer


def doctor(inventory, *options):
    done = subprocess.run([BIN / "poolctl", "doctor", "-i", inventory, *options], capture_output=True, text=True)
    return done.returncode, done.stdout, done.stderr


def test_each_host_is_reached_its_own_way_and_none_hides_another(tmp_path):
    need("/usr/bin/python3")
    (config := tmp_path / "pool/etc/condor_config").parent.mkdir(parents=True)
    config.write_text(f"LOCAL_DIR = {tmp_path}\nPERSONAL_POOL = true\nNUM_CPUS = many\n")
    with SshServer(tmp_path) as server:
        login = f"ansible_host=127.0.0.1 ansible_user={server.user} ansible_ssh_private_key_file={server.key}"
        (inventory := tmp_path / "hosts.ini").write_text(
            f"[manager]\nby-variables {login} ansible_port={server.port}"
            f" ansible_ssh_common_args='-F /dev/null -o UserKnownHostsFile={server.known_hosts}'\n"
            "[submit]\nbox\n"
            f"[execute]\nclosed ansible_host=box ansible_port={free_port()}\n"
            "stranger ansible_host=box ansible_ssh_extra_args='-o HostKeyAlias=stranger'\n"
            f"[all:vars]\npool_dir={tmp_path}/pool\nansible_become=false\nansible_ssh_common_args=-F {server.config}\n"
        )
        status, output, _ = doctor(inventory, "--format", "json")
    assert status == 1
    findings = json.loads(output)
    assert {row["file"] for row in findings if "NUM_CPUS is 'many'" in row["cause"]} == {"by-variables", "box"}
    assert not any("with other hosts" in row["cause"] for row in findings)  # the installer's survey ran
    unexamined = {row["file"]: row["cause"] for row in findings if row["rule"] == "H19"}
    assert unexamined.keys() == {"closed", "stranger"}
    assert "Connection refused" in unexamined["closed"] and "is unknown" in unexamined["stranger"]


@pytest.mark.parametrize("text", ["[manager]\na\n[submit]\na\n", "[manager\n"])
def test_a_bad_inventory_is_misuse(tmp_path, text):
    (inventory := tmp_path / "hosts.ini").write_text(text)
    status, output, errors = doctor(inventory)
    assert (status, output) == (2, "") and errors.startswith("ERROR: ")
