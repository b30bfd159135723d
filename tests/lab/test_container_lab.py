import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from container_lab import access, cgroups, system
from container_lab.layout import CHECKOUT, Lab, Node, node_names
from container_lab.system import LabError

INVENTORY = CHECKOUT / "inventories/lab"
LAB = Lab("unit")


def test_containers_have_the_addresses_that_vagrant_reads():
    listed = {path.stem: yaml.safe_load(path.read_text())["pool_address"] for path in INVENTORY.glob("host_vars/*")}
    assert listed == {name: Node(LAB, name).address for name in node_names(4)}


def test_containers_have_the_groups_that_vagrant_reads():
    listed = yaml.safe_load((INVENTORY / "hosts.yml").read_text())
    groups = access.inventory(LAB, [Node(LAB, name) for name in node_names(2)])["all"]["children"]
    for group in ("manager", "execute"):
        assert list(groups[group]["hosts"]) == list(listed[group]["hosts"])
    assert list(groups["submit"]["hosts"]) == ["c-head", "c-wn1", "c-wn2"]


@pytest.mark.parametrize("name", ["", "..", "a/b", "-x", "a b", "a\n", "x" * 25])
def test_a_name_that_could_leave_the_labs_directory_is_refused(name):
    with pytest.raises(LabError, match="cannot name a lab"):
        Lab(name)


@pytest.mark.parametrize("name", ["c-wn0", "c-wn41", "../c-head", "C-HEAD"])
def test_unknown_nodes_are_refused(name):
    with pytest.raises(LabError, match="Nodes are c-head and c-wn1"):
        Node(LAB, name)


@pytest.mark.parametrize(("destination", "address"), [("c-head", "192.168.56.210"), ("192.168.56.99", "192.168.56.99")])
def test_ssh_reaches_every_destination_from_inside_the_namespace(tmp_path, destination, address):
    config = tmp_path / "config"
    config.write_text(access.ssh_config(LAB, [Node(LAB, "c-head")]))
    settings = system.run("ssh", "-G", "-F", config, destination).splitlines()
    assert f"hostname {address}" in settings
    assert "proxycommand nsenter --net=/run/netns/pool-lab-unit nc -n %h %p" in settings


def test_labs_do_not_share_ssh_connections():
    first, second = (access.inventory(Lab(name), [])["all"]["vars"]["ansible_control_path_dir"] for name in "ab")
    assert first != second


def test_cgroups_are_made_below_the_callers_own():
    hybrid = "4:memory:/job/7\n3:blkio:/\n1:name=systemd:/\n0::/session\n"
    assert cgroups.own_groups(hybrid, hybrid=True) == [
        Path("/sys/fs/cgroup/unified/session"),
        Path("/sys/fs/cgroup/memory/job/7"),
        Path("/sys/fs/cgroup/systemd"),
    ]
    assert cgroups.own_groups("0::/a:b\n", hybrid=False) == [Path("/sys/fs/cgroup/a:b")]


def test_missing_programs_are_named_by_package(tmp_path):
    done = subprocess.run(
        [sys.executable, CHECKOUT / "lab/lab.py", "status"], env={"PATH": str(tmp_path)}, capture_output=True, text=True
    )
    assert done.returncode == 1
    assert ("apt-get install dpkg-dev iproute2 mmdebstrap" if os.geteuid() == 0 else "Run it with sudo") in done.stderr


def test_other_users_are_told_to_use_sudo(monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    with pytest.raises(LabError, match="Run it with sudo"):
        system.require_root()
