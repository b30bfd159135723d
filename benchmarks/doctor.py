#!/usr/bin/env python3
"""Times poolctl doctor: on this host, over SSH to many names of one loopback sshd, and judging large pools."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1] / "tests"
sys.path[:0] = [str(TESTS), str(TESTS / "doctor")]

from healthy import HealthyPool  # noqa: E402
from pools import BIN, Pool  # noqa: E402
from ssh_server import SshServer  # noqa: E402


def show(what: str, started: float) -> None:
    print(f"{what:32} {time.monotonic() - started:7.2f} s", flush=True)


def this_host(pool: Pool) -> None:
    started = time.monotonic()
    pool.run("poolctl", "doctor")
    show("this host", started)


def over_ssh(pool: Pool, server: SshServer, hosts: int) -> None:
    """Every host's share of the work falls on this machine too, which a real pool spreads out."""
    (installed := pool.root / "etc/condor_config").parent.mkdir(exist_ok=True)
    installed.write_text(f"{pool.config.read_text()}RELEASE_DIR = {BIN.parent}\n")
    (inventory := pool.root / "hosts.ini").write_text(
        f"[manager]\nh1\n[submit]\nh1\n[execute]\nh[1:{hosts}]\n[all:vars]\nansible_host=box\nansible_become=false\n"
        f"pool_dir={pool.root}\nansible_ssh_common_args=-F {server.config}\n"
    )
    started = time.monotonic()
    done = subprocess.run([BIN / "poolctl", "doctor", "-i", inventory], capture_output=True, text=True)
    show(f"{hosts} hosts over SSH", started)
    if done.stderr or "H19" in done.stdout:
        sys.exit(done.stdout + done.stderr)


def judging(hosts: int) -> None:
    pool = HealthyPool(workers=hosts - 1)
    started = time.monotonic()
    findings = pool.judge()
    show(f"judging the facts of {hosts} hosts", started)
    if findings:
        sys.exit(str(findings[0]))


def main() -> None:
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryDirectory() as keys, SshServer(Path(keys)) as server:
        pool = Pool(Path(home))
        pool.start()
        try:
            this_host(pool)
            for hosts in 3, 20:
                over_ssh(pool, server, hosts)
        finally:
            pool.stop()
    for hosts in 10, 100, 1000:
        judging(hosts)


if __name__ == "__main__":
    main()
