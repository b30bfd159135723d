#!/usr/bin/env python3
"""Times site.yml on the container lab: a first install on bare hosts, then an unchanged rerun. Run it as root."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
LAB = "benchmark"
BUDGET_SECONDS = {3: (120, 45)}


def lab(*arguments: str) -> None:
    subprocess.run([CHECKOUT / "lab/lab.py", "--lab", LAB, *arguments], check=True, stdout=subprocess.DEVNULL)


def site(cache: str) -> tuple[float, int]:
    """The seconds that a run took, and how many changes it made."""
    command = [sys.executable, "-m", "ansible", "playbook", "-i", f"/var/lib/pool-lab/{LAB}/inventory", "site.yml"]
    environment = os.environ | {"XDG_CACHE_HOME": cache}
    started = time.monotonic()
    run = subprocess.run(
        command, cwd=CHECKOUT, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    seconds = time.monotonic() - started
    if run.returncode:
        sys.exit(run.stdout + run.stderr)
    return seconds, sum(map(int, re.findall(r"changed=(\d+)", run.stdout)))


def measure(hosts: int) -> bool:
    load = os.getloadavg()[0]
    try:
        lab("up", "--workers", str(hosts - 1))
        with tempfile.TemporaryDirectory() as empty_cache:  # so the first run includes fetching the wheels
            first, _ = site(empty_cache)
            rerun, changed = site(empty_cache)
    finally:
        lab("down")
    first_budget, rerun_budget = BUDGET_SECONDS.get(hosts, (first, rerun))
    passed = first <= first_budget and rerun <= rerun_budget and not changed
    print(
        f"{hosts:5}  {first:11.0f} s  {rerun:3.0f} s  {changed:7}  {load:11.1f}  {'' if passed else 'MISSED'}",
        flush=True,
    )
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("hosts", nargs="*", type=int, default=[3, 10], help="pool sizes (default: 3 10)")
    sizes = parser.parse_args().hosts
    print("hosts  first install  rerun  changed  load before", flush=True)
    results = [measure(hosts) for hosts in sizes]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
