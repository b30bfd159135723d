"""Runs mixed jobs through an eight-slot pool, and shows what each process holds along the way.

Usage: soak.py [JOBS]     The default is 200,000. A row is printed after each tenth.
"""

import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from bad_days.soaking import DAEMONS, SoakedPool

NAMES = [*DAEMONS, "procd", "shadow", "starter"]
CLUSTERS_OF_A_KIND, CLUSTER_SIZE = 2, 125


def cell(private: int, descriptors: int, objects: int) -> str:
    return f"{private / 2**20:.1f}, {descriptors}" + (f", {objects:,}" if objects else "")


def main(jobs: int) -> None:
    print("Private MiB, descriptors, objects\n")
    print("| jobs | seconds |", " | ".join(NAMES), "|\n" + "|---" * (len(NAMES) + 2) + "|")
    with tempfile.TemporaryDirectory() as root:
        pool, started = SoakedPool(Path(root)), time.monotonic()
        pool.start()
        try:
            for tenth in range(1, 11):
                while pool.jobs < jobs * tenth / 10:
                    pool.round(CLUSTERS_OF_A_KIND, min(CLUSTER_SIZE, jobs // 160))
                census = pool.census()
                cells = " | ".join(cell(*census[name]) for name in NAMES)
                print(f"| {pool.jobs:,} | {time.monotonic() - started:.0f} | {cells} |", flush=True)
        finally:
            pool.stop()


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 200_000)
