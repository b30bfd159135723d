"""Inventories and surveys to plan from."""

from pool_daemons.installer import inventory
from pool_daemons.installer.plan import Planner

GROUPS = {"manager": ["head"], "submit": ["head"], "execute": ["wn1", "wn2"]}
ADDRESSES = {"head": "192.0.2.10", "wn1": "192.0.2.11", "wn2": "192.0.2.12"}


def read(groups=GROUPS, everywhere=None, **by_host):
    names = {name for hosts in groups.values() for name in hosts}
    return inventory.read(groups, {name: (everywhere or {}) | by_host.get(name, {}) for name in names})


def survey(name, **changes):
    return {
        "system_ids": ["debian"],
        "system_version": "12",
        "architecture": "x86_64",
        "glibc": "2.36",
        "cpus": 2,
        "python": {"version": "3.11", "has_venv": True},
        "has_systemd": True,
        "has_mailer": False,
        "engine": "",
        "jobs_of_other_engine": 0,
        "has_htcondor": False,
        "has_java": False,
        "has_checkpoints": False,
        "has_authority": False,
        "packages": [],
        "steps": ["check_services"],
        "web_releases": [],
        "hostname": name,
        "machine_id": f"id-{name}",
        "boot_id": f"boot-{name}",
        "ssh_keys": [f"ssh-ed25519 KEY{name}"],
        "uids": {"root": 0},
        "gids": {"root": 0},
        "addresses": [ADDRESSES[name]],
        "routed_address": None,
        "clock_offset": [-1, 1],
        "foreign_path": "",
        "free_mib": 10_000,
        "port_error": "",
        "free_port": 9619,
        "installed_as": "",
        "release": "",
        "releases": [],
        "running": False,
        "record": [],
    } | changes


def plan(hosts=None, purpose="install", selected=None, **changes):
    """Each keyword holds changes to that host's survey, or None if the host does not answer."""
    hosts = hosts or read()
    surveys = {
        host.name: survey(host.name, **changes.get(host.name, {}))
        for host in hosts
        if changes.get(host.name, {}) is not None
    }
    return Planner(purpose, hosts, surveys, selected or [host.name for host in hosts], "new").plan()


def installed(**changes):
    """Survey changes that describe the pool after a first run."""
    pool = {name: {"installed_as": name, "running": True, "release": "old", "releases": ["old"]} for name in ADDRESSES}
    pool["head"] |= {"record": plan()["record"], "has_authority": True}
    return pool | {name: change and pool[name] | change for name, change in changes.items()}
