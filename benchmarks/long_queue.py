#!/usr/bin/env python3
"""A personal pool with a million idle jobs: its memory, and how it answers meanwhile."""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from pools import Pool, until

CLUSTER = 20_000
IDLE = f"""
executable = /bin/echo
arguments = sample $(Process)
output = idle.$(Cluster).$(Process).out
log = idle.log
requirements = TARGET.HasNothing
queue {CLUSTER}
"""


def seconds(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def typical(action: Callable[[], object]) -> str:
    return f"{statistics.median(seconds(action) for _ in range(5)) * 1000:.0f} ms"


def measure(pool: Pool, count: int) -> None:
    def one_job() -> None:
        pool.run("condor_wait", "job.log", pool.submit("executable = /bin/true"))

    def is_whole() -> bool:
        return f"{count} idle" in pool.out("condor_q", "-totals", check=False)

    def memory() -> str:
        return f"{sum(process.memory_full_info().pss for process in pool.processes()) / 1e6:.0f} MB"

    print(f"submitting {count:,} jobs: {seconds(lambda: [pool.submit(IDLE) for _ in range(count // CLUSTER)]):.0f} s")
    assert is_whole()
    print("memory of all daemons:", memory())
    print("condor_q -totals:", typical(is_whole))
    print("condor_q:", typical(lambda: pool.run("condor_q")))
    print("condor_q -constraint:", typical(lambda: pool.run("condor_q", "-con", "ProcId == 7", "-af", "Out")))
    print("one job, from submit to finished:", typical(one_job))
    began, during = time.perf_counter(), []
    with subprocess.Popen(["condor_q", "-nobatch"], env=pool.env, stdout=subprocess.DEVNULL) as listing:
        while listing.poll() is None:
            during.append(seconds(one_job) * 1000)
    print(f"condor_q -nobatch: {time.perf_counter() - began:.0f} s, while {len(during)} jobs ran one after another")
    print(f"  each of those: {statistics.median(during):.0f} ms, at worst {max(during):.0f} ms")
    pool.kill("condor_schedd")
    print(f"restart after SIGKILL: {seconds(lambda: until(is_whole, 300)):.1f} s; memory then: {memory()}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="?", type=int, default=1_000_000, help=f"a multiple of {CLUSTER}")
    with tempfile.TemporaryDirectory() as root:
        pool = Pool(Path(root), "MAX_JOBS_PER_OWNER = 100000000\nPOLLING_INTERVAL = 5\nPERIODIC_EXPR_INTERVAL = 60")
        pool.start()
        try:
            measure(pool, parser.parse_args().jobs)
        finally:
            pool.stop()
    return 0


if __name__ == "__main__":
    sys.exit(main())
