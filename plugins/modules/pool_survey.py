"""Everything that the installer needs to know of a host, in one task that changes nothing."""

from __future__ import annotations

import grp
import json
import os
import platform
import pwd
import re
import shutil
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from typing import Any

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.pool_host import BEGIN, installed_engine, is_whole, read_text, ssh_host_keys

SEARCH_PATH = "/usr/local/sbin:/usr/sbin:/usr/bin:/sbin:/bin"
ASK_PYTHON = "import importlib.util as u, sys; print(sys.version_info[1], bool(u.find_spec('ensurepip')))"
FOUND_FIRST = ["/etc/condor/condor_config", "/usr/local/etc/condor_config", "~condor/condor_config"]


def output(program: str, *arguments: str) -> str:
    """What the program prints, or "" if it is not installed."""
    path = shutil.which(program, path=SEARCH_PATH)
    return subprocess.run([path, *arguments], capture_output=True, text=True).stdout if path else ""


def system() -> dict[str, Any]:
    release = dict(re.findall(r'^(\w+)="?([^"\n]*)', read_text("/etc/os-release"), re.MULTILINE))
    return {
        "system_ids": [release.get("ID", platform.system()), *release.get("ID_LIKE", "").split()],
        "system_version": release.get("VERSION_ID", ""),
        "architecture": platform.machine() if sys.maxsize > 2**32 else f"32-bit {platform.machine()}",
        "glibc": platform.libc_ver()[1],
        "cpus": os.cpu_count(),
        "has_systemd": os.path.isdir("/run/systemd/system"),
        "has_mailer": os.path.exists("/usr/bin/mail"),
        "has_java": os.path.exists("/usr/bin/java"),
        "has_cloud_init": os.path.isdir("/etc/cloud/cloud.cfg.d"),
        "hostname": socket.gethostname(),
        "machine_id": read_text("/etc/machine-id").strip(),
        "boot_id": read_text("/proc/sys/kernel/random/boot_id").strip(),
        "ssh_keys": ssh_host_keys(),
        "uids": {user.pw_name: user.pw_uid for user in pwd.getpwall()},
        "gids": {group.gr_name: group.gr_gid for group in grp.getgrall()},
        "time": time.time(),
    }


def python() -> dict[str, Any] | None:
    for name in ["python3", *sorted(path.name for path in Path("/usr/bin").glob("python3.[1-9][0-9]"))]:
        minor, has_venv = output(name, "-I", "-c", ASK_PYTHON).split() or ("0", "False")
        if int(minor) >= 11:
            return {"version": f"3.{minor}", "has_venv": has_venv == "True"}
    return None


def installed(packages: list[str]) -> list[str]:
    """Those of `packages` that the host has."""
    if not packages:
        return []
    listing = output("dpkg-query", "--show", "--showformat=${db:Status-Status} ${Package}\n", "--", *packages)
    listing += output("rpm", "--query", "--queryformat=installed %{NAME}\n", "--", *packages)
    return re.findall(r"^installed (\S+)$", listing, re.MULTILINE)


def network() -> dict[str, Any]:
    links = json.loads(output("ip", "-json", "-4", "address", "show", "scope", "global") or "[]")
    addresses = [address for link in links for address in link.get("addr_info", []) if "local" in address]
    routes = json.loads(output("ip", "-json", "-4", "route", "show", "default") or "[]")
    routed = [link for link in links if routes and link.get("ifname") == routes[0].get("dev")]
    return {
        "addresses": [address["local"] for address in addresses],
        "routed_address": next((address.get("local") for link in routed for address in link["addr_info"]), None),
        # firewalld and ufw keep their rules in nftables too, unless they are set to the old iptables.
        "has_firewall": "hook input" in output("nft", "list", "chains")
        or output("systemctl", "is-active", "firewalld").strip() == "active"
        or "ENABLED=yes" in read_text("/etc/ufw/ufw.conf"),
    }


def setting(path: Path, knob: str) -> str:
    return next(iter(re.findall(rf"^{knob} = (\S+)", read_text(path), re.MULTILINE)), "")


def installation(pool_dir: Path, personal: bool, wanted_engine: str) -> dict[str, Any]:
    is_ours = (pool_dir / "MANAGED").exists()
    system_config = Path("/etc/condor/condor_config")
    engine = installed_engine(pool_dir)
    foreign = ""
    if not is_ours and pool_dir.exists() and set(os.listdir(pool_dir)) - {"lost+found"}:
        foreign = str(pool_dir)
    elif (
        not personal
        and not (is_ours and "htcondor" in (engine, wanted_engine))  # the file is the package's
        and system_config.exists()
        and system_config.resolve() != (pool_dir / "etc/condor_config").resolve()
    ):
        foreign = str(system_config)
    local_dir = pool_dir / "hosts/config-local"
    releases = [path for path in pool_dir.glob("releases/*") if is_ours and is_whole(path)]
    return {
        "is_ours": is_ours,
        "foreign_path": foreign,
        "engine": engine,
        "jobs_of_other_engine": (our_jobs if wanted_engine == "htcondor" else htcondor_jobs)(local_dir),
        "has_htcondor": os.path.exists("/usr/sbin/condor_master"),
        "has_packaged_spool": os.path.exists("/var/spool/condor/job_queue.log"),
        "free_mib": shutil.disk_usage(next(path for path in [pool_dir, *pool_dir.parents] if path.exists())).free >> 20,
        "installed_as": setting(local_dir / "condor_config.local", "NETWORK_HOSTNAME") if is_ours else "",
        "release": (pool_dir / "current").resolve().name if (pool_dir / "current").is_symlink() else "",
        "releases": [path.name for path in releases],
        "web_releases": [path.name for path in releases if (path / "serves-web").exists()],
        "steps": [path.stem for path in pool_dir.glob("current/lib/*/site-packages/pool_daemons/poolctl/steps/*.py")],
        "commands": [path.name for path in pool_dir.glob("current/bin/*")],
        "running": is_ours and is_running(local_dir, personal),
        "shares_files": setting(pool_dir / "etc/condor_config", "FILESYSTEM_DOMAIN") not in ("", "$(FULL_HOSTNAME)"),
        "has_root_trust": not personal
        and ((pool_dir / "etc/keys/root_trust").exists() or BEGIN in read_text("/root/.ssh/authorized_keys")),
        "has_unit": os.path.exists("/etc/systemd/system/condor.service"),
        "has_web": not personal and os.path.exists("/etc/systemd/system/condor-web.service"),
        "has_checkpoints": any(path.is_file() for path in local_dir.glob("checkpoints/**/*")),
        "has_other_config": any(os.path.exists(os.path.expanduser(path)) for path in FOUND_FIRST),
        "has_authority": (pool_dir / "etc/keys/ca.key").exists(),
        "certificate": read_text(pool_dir / "etc/keys/host.pem"),
        "revoked": read_text(pool_dir / "etc/keys/revoked"),
        "record": json.loads(read_text(pool_dir / "etc/members.json") or "[]"),
    }


def our_jobs(local_dir: Path) -> int:
    """How many jobs the queue holds, whether or not the daemons run; -1 if it cannot be read."""
    database = local_dir / "spool/queue.db"
    if not database.exists():
        return 0
    try:
        with closing(sqlite3.connect(f"{database.as_uri()}?mode=ro", uri=True)) as queue:
            return int(queue.execute("SELECT count(*) FROM jobs").fetchone()[0])
    except sqlite3.Error:
        return -1


def htcondor_jobs(local_dir: Path) -> int:
    """In its transaction log, 101 makes an ad and 102 deletes one. Ads that are not jobs have other keys."""
    log = local_dir / "htcondor-spool/job_queue.log"
    jobs: set[bytes] = set()
    if log.exists():
        with log.open("rb") as lines:
            for line in lines:
                if record := re.match(rb"10([12]) ([1-9]\d*\.\d+)\s", line):
                    (jobs.add if record[1] == b"1" else jobs.discard)(record[2])
    return len(jobs)


def is_running(local_dir: Path, personal: bool) -> bool:
    if not personal:
        state: str = output("systemctl", "is-active", "condor")
        return state.strip() == "active"
    pid: str = read_text(local_dir / "log/InstanceLock").strip()
    return pid.isdigit() and read_text(f"/proc/{pid}/comm").startswith("condor_master")


def bind_error(address: str, port: int) -> str:
    with socket.socket() as listener:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            listener.bind((address, port))
        except OSError as error:
            return str(error.strerror).lower()
    return ""


def port(pool_dir: Path, number: int, address: str, running: bool) -> dict[str, Any]:
    is_our_own = running and setting(pool_dir / "etc/condor_config", "COLLECTOR_HOST").endswith(f":{number}")
    return {
        "port_error": "" if is_our_own else bind_error(address, number),
        "free_port": next(other for other in range(9619, 65536) if not bind_error(address, other)),
    }


def main() -> None:
    module = AnsibleModule(
        {
            "pool_dir": {"type": "path", "required": True},
            "personal": {"type": "bool", "required": True},
            "port": {"type": "int", "required": True},
            "engine": {"type": "str", "required": True},
            "packages": {"type": "list", "elements": "str", "default": []},
        },
        supports_check_mode=True,
    )
    pool_dir, personal = Path(module.params["pool_dir"]), module.params["personal"]
    survey = {**system(), **installation(pool_dir, personal, module.params["engine"]), **network(), "python": python()}
    survey["packages"] = installed(module.params["packages"])
    survey.update(port(pool_dir, module.params["port"], "127.0.0.1" if personal else "", survey["running"]))
    module.exit_json(changed=False, survey=survey)


if __name__ == "__main__":
    main()
