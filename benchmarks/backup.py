"""Times `poolctl backup` and `restore` on a personal pool, and `poolctl lint` on inventories, at several sizes."""

import os
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from pools import Pool

# Queued jobs, spooled files, and the size of each in KiB.
SIZES = [(10, 10, 4), (10_000, 2_000, 4), (100_000, 20_000, 4), (10, 5, 100 * 1024)]
HOSTS = [10, 100, 1000]


def seconds(pool: Pool, *words: str) -> float:
    started = time.monotonic()
    pool.run("poolctl", *words)
    return time.monotonic() - started


def backups() -> None:
    print("| jobs | spooled files | MiB | backup | restore |\n|---|---|---|---|---|")
    for jobs, files, kibibytes in SIZES:
        with tempfile.TemporaryDirectory() as root:
            pool = Pool(Path(root), f"MAX_JOBS_PER_SUBMISSION = {jobs}")
            pool.start()
            try:
                pool.write("job.sub", f"executable = /bin/true\nhold = true\nqueue {jobs}\n")
                pool.run("condor_submit", "job.sub")
                for number in range(files):
                    path = Path(root, "spool/users/someone", str(number // 100), str(number))
                    path.parent.mkdir(parents=True, exist_ok=True)
                    path.write_bytes(os.urandom(1024) * kibibytes)
                taken = seconds(pool, "backup", "saved")
            finally:
                pool.stop()
            restored = seconds(pool, "restore", "saved", "--replace-queue")
            mebibytes = (pool.work / "saved").stat().st_size / 2**20
            print(f"| {jobs} | {files} | {mebibytes:.0f} | {taken:.1f} s | {restored:.1f} s |")


def inventories() -> None:
    print("\n| hosts | lint |\n|---|---|")
    for hosts in HOSTS:
        with tempfile.TemporaryDirectory() as root:
            pool = Pool(Path(root))
            workers = "".join(f"wn{n} pool_address=10.0.{n // 200}.{n % 200 + 1}\n" for n in range(hosts))
            pool.write("hosts.ini", f"[manager]\nhead\n[submit]\nhead\n[execute]\n{workers}")
            pool.write("group_vars/all.yml", "pool_config: {NUM_CPUS: 4}\npool_users: [{name: user1}]\n")
            print(f"| {hosts} | {seconds(pool, 'lint', 'hosts.ini'):.1f} s |")


if __name__ == "__main__":
    backups()
    inventories()
