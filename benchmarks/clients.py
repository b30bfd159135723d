#!/usr/bin/env python3
"""Times HTCondor's own tools against a personal pool of ours, and against one of HTCondor's. Not for root."""

import argparse
import contextlib
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

CONFIG = """\
LOCAL_DIR = {root}
LOG = $(LOCAL_DIR)
SPOOL = $(LOCAL_DIR)
LOCK = $(LOCAL_DIR)
RUN = $(LOCAL_DIR)
EXECUTE = $(LOCAL_DIR)
CONDOR_HOST = 127.0.0.1:{port}
NETWORK_INTERFACE = 127.0.0.1
BIND_ALL_INTERFACES = false
DAEMON_LIST = MASTER, COLLECTOR, SCHEDD
ALLOW_READ = 127.0.0.1
ALLOW_WRITE = 127.0.0.1
ALLOW_DAEMON = 127.0.0.1
MAX_JOBS_PER_OWNER = 1000000
"""
JOBS = "executable = /bin/true\narguments = $(Process)\noutput = /dev/null\nqueue {}\n"
SUBMITTED = 10_000
LISTINGS = (["condor_q"], ["condor_q", "-nobatch"], ["condor_q", "-af", "ProcId"], ["condor_q", "5.5"])

Cost = tuple[float, float]  # seconds that the command took, and processor seconds that the daemons spent on it


class Pool:
    def __init__(self, tools: Path, root: Path, master: subprocess.Popen[bytes], environment: dict[str, str]) -> None:
        self.tools, self.root, self.master, self.environment = tools, root, master, environment

    def succeeds(self, name: str, *arguments: str) -> bool:
        command, quiet = [str(self.tools / name), *arguments], subprocess.DEVNULL
        return not subprocess.run(command, cwd=self.root, env=self.environment, stdout=quiet, stderr=quiet).returncode

    def processor_seconds(self) -> float:
        master = psutil.Process(self.master.pid)
        return sum(sum(process.cpu_times()[:4]) for process in (master, *master.children()))

    def cost(self, *command: str) -> Cost:
        spent, started = self.processor_seconds(), time.monotonic()
        if not self.succeeds(*command):
            sys.exit(f"{' '.join(command)} failed")
        return time.monotonic() - started, self.processor_seconds() - spent


@contextlib.contextmanager
def running(daemons: Path, tools: Path) -> Iterator[Pool]:
    with tempfile.TemporaryDirectory() as root:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        site = daemons.parent / "site.conf"  # tells an HTCondor outside /usr where its programs are
        config = Path(root, "condor_config")
        config.write_text((site.read_text() if site.exists() else "") + CONFIG.format(root=root, port=port))
        environment = os.environ | {"CONDOR_CONFIG": str(config)}
        master = subprocess.Popen([daemons / "condor_master", "-f"], env=environment, cwd=root)
        try:
            pool = Pool(tools, Path(root), master, environment)
            while not pool.succeeds("condor_q"):
                if master.poll() is not None:
                    sys.exit(f"{daemons}/condor_master did not start")
                time.sleep(0.2)
            yield pool
        finally:
            master.send_signal(signal.SIGQUIT)
            master.wait()


def measure(pool: Pool, queued: int) -> dict[str, Cost]:
    costs = {"condor_q, empty": min(pool.cost("condor_q") for _ in range(5))}
    for size, times in ((1, 4), (SUBMITTED, queued // SUBMITTED)):
        (pool.root / "jobs.sub").write_text(JOBS.format(size))
        costs[f"condor_submit, {size:,}"] = min(pool.cost("condor_submit", "jobs.sub") for _ in range(times))
    for command in LISTINGS:
        costs[f"{' '.join(command)}, {queued:,}"] = min(pool.cost(*command) for _ in range(2))
    return costs | {f"condor_rm -all, {queued:,}": pool.cost("condor_rm", "-all")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tools", type=Path, help="the directory of HTCondor's condor_q")
    parser.add_argument("--htcondor", type=Path, help="the directory of HTCondor's condor_master, to compare with")
    parser.add_argument("--jobs", type=int, default=100_000, help=f"how many to list; at least {SUBMITTED:,}")
    arguments = parser.parse_args()
    results = {}
    for name, daemons in {"pool-daemons": Path(sys.executable).parent, "HTCondor": arguments.htcondor}.items():
        if daemons:
            with running(daemons, arguments.tools) as pool:
                results[name] = measure(pool, max(arguments.jobs, SUBMITTED))
    print(f"{'command, jobs':32}", *(f"{name:>14} {'daemons CPU':>12}" for name in results))
    for case in results["pool-daemons"]:
        print(f"{case:32}", *("{:12.3f} s {:10.2f} s".format(*costs[case]) for costs in results.values()))


if __name__ == "__main__":
    main()
