"""Runs mixed jobs through an eight-slot pool, and shows what each process holds along the way.

Usage: soak.py [JOBS]     The default is 200,000. A row is printed after every 20,000.

The first row and every tenth are repeated after a rest in which the daemons do their chores of each minute.
"""

import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from bad_days.soaking import DAEMONS, SoakedPool

NAMES = [*DAEMONS, "procd", "shadow", "starter"]
CLUSTERS_OF_A_KIND, CLUSTER_SIZE = 2, 125
ROW_JOBS, REST_SECONDS = 20_000, 65


def cell(private: int, descriptors: int, objects: int) -> str:
    return f"{private / 2**20:.1f}, {descriptors}" + (f", {objects:,}" if objects else "")


def row(pool: SoakedPool, label: str, started: float) -> None:
    census = pool.census()
    total = cell(sum(census[name][0] for name in NAMES), sum(census[name][1] for name in NAMES), 0)
    cells = " | ".join(cell(*census[name]) for name in NAMES)
    print(f"| {pool.jobs:,}{label} | {time.monotonic() - started:.0f} | {total} | {cells} |", flush=True)


def main(jobs: int) -> None:
    print("Private MiB, descriptors, objects\n")
    print("| jobs | seconds | all |", " | ".join(NAMES), "|\n" + "|---" * (len(NAMES) + 3) + "|")
    with tempfile.TemporaryDirectory() as root:
        pool, started = SoakedPool(Path(root)), time.monotonic()
        pool.start()
        try:
            for number, goal in enumerate(range(ROW_JOBS, jobs + ROW_JOBS, ROW_JOBS), 1):
                while pool.jobs < min(goal, jobs):
                    pool.round(CLUSTERS_OF_A_KIND, CLUSTER_SIZE)
                row(pool, "", started)
                if number == 1 or number % 10 == 0:
                    time.sleep(REST_SECONDS)
                    row(pool, ", rested", started)
        finally:
            pool.stop()


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 200_000)
