#!/usr/bin/env python3
"""Short jobs on a lab's system pool, over TLS, under their own account and in cgroups, beside a personal pool.

Both have eight slots and run the same submit files. Run it as root.
"""

import json
import statistics
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from labs import CHECKOUT, Lab

sys.path.insert(0, str(CHECKOUT / "tests"))

from pools import Pool

JOBS, RUNS = 2000, 3
SLOTS = {"NUM_CPUS": 8, "MEMORY": 8192, "POLLING_INTERVAL": 5}
COMMON = f"executable = /bin/echo\ntransfer_executable = false\narguments = $(Process)\nlog = log\nn = {JOBS}\n"
KINDS = {
    # The hosts share no files, so the output stays in the worker's own /dev/null.
    "in place": "should_transfer_files = NO\nrequirements = TARGET.FileSystemDomain =!= undefined\ninitialdir = /tmp",
    "output sent back": "should_transfer_files = YES\noutput = out.$(Process)",
}
TIMING = """set -e; cd "$(mktemp -d)"; cat > job.sub; began=$(date +%s.%N)
condor_submit job.sub -append "log = $PWD/log" >/dev/null; condor_wait log >/dev/null
echo "$began" "$(date +%s.%N)" "$(grep -c "return value 0" log)"; rm -r "$PWD"
"""


def rate(run: Callable[[str, str], str], kind: str) -> float:
    began, ended, succeeded = run(TIMING, f"{COMMON}{KINDS[kind]}\nqueue $(n)\n").split()
    assert int(succeeded) == JOBS
    return JOBS / (float(ended) - float(began))


def rates(run: Callable[[str, str], str]) -> list[float]:
    return [statistics.median(rate(run, kind) for _ in range(RUNS)) for kind in KINDS]


def personal_rates() -> list[float]:
    with tempfile.TemporaryDirectory() as root:
        pool = Pool(Path(root), "\n".join(f"{name} = {value}" for name, value in SLOTS.items()))
        pool.start()
        try:
            return rates(lambda script, stdin: str(pool.out("sh", "-c", script, stdin=stdin)))
        finally:
            pool.stop()


def system_rates() -> list[float]:
    lab = Lab("rate")
    try:
        lab.order("up", "--workers", "1")
        lab.site("-e", json.dumps({"pool_config": SLOTS}))
        print(lab.shell("c-wn1", 'grep -o "Jobs are confined.*" "$(condor_config_val STARTD_LOG)" | tail -1'))
        return rates(lambda script, stdin: lab.as_user(script, stdin.encode()))
    finally:
        lab.order("down")


def main() -> int:
    rows = list(zip(KINDS, personal_rates(), system_rates(), strict=True))
    print(f"{JOBS} jobs          personal  system  ratio")
    for kind, personal, system in rows:
        verdict = "" if system >= personal / 2 else "MISSED"
        print(f"{kind:17} {personal:6.0f}/s {system:5.0f}/s  {system / personal:5.2f}  {verdict}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
