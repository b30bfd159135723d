"""Run as root: prints what a job costs on each of procd's paths. Not a test."""

import os
import tempfile
from pathlib import Path

from conftest import Procd

from pool_daemons.procd import procfs

JOBS = 1000


def cpu_seconds(pid):
    stat = procfs.stat(pid)
    return stat.user_seconds + stat.system_seconds


def milliseconds_per_job(confinement, personal, bystanders):
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        root.chmod(0o755)
        (root / "execute").mkdir()
        procd = Procd(root, confinement, personal=personal)
        try:
            startd = procd.supervise()
            startd.defaults = {"directory": "/", "stdout": os.devnull, "stderr": os.devnull}
            startd.defaults |= {"memory_bytes": 128 << 20, "cpus": 1.0}
            for _ in range(bystanders):
                startd.start("exec sleep 600")
            before = cpu_seconds(procd.process.pid)
            for _ in range(JOBS):
                assert startd.run("/bin/true").status == 0
                startd.set_aside.clear()
            return (cpu_seconds(procd.process.pid) - before) * 1000 / JOBS
        finally:
            procd.stop()


if __name__ == "__main__":
    print("| pool | alone | beside 500 running jobs |\n|---|---|---|")
    for label, confinement, personal in [
        ("personal, process tree", "tree", True),
        ("personal, cgroups", "cgroup", True),
        ("system, cgroups", "cgroup", False),
    ]:
        costs = (f"{milliseconds_per_job(confinement, personal, bystanders):.1f} ms" for bystanders in (0, 500))
        print("|", " | ".join([label, *costs]), "|")
