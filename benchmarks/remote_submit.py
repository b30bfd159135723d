#!/usr/bin/env python3
"""Times an outsider's commands through the gateway, beside the same ones run on the submit host. Run it as root.

It uses the tests' site: a laptop, a gateway and a worker, each in its own network namespace on this machine.
"""

import os
import statistics
import sys
import time
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from gateway.gateway_site import GATE, running_site
from pools import until

REPEATS = 3
MIB = 1 << 20
# Jobs, and the MiB that each job's one shared input holds and that it gives back.
CASES = [(1, 0), (1, 256), (1000, 0)]
SCRIPT = "#!/bin/sh\nexec cat input\n"


def timed(host: Any, user: str, *argv: object) -> float:
    started = time.monotonic()
    host.run(user, *argv)
    return time.monotonic() - started


def round_trip(host: Any, user: str, jobs: int, submit: list[str], where: list[str]) -> list[float]:
    host.write(f"home/{user}/job.sh", SCRIPT, user)
    lines = "executable = job.sh\ntransfer_input_files = input\noutput = out$(Process)\nlog = log"
    host.write(f"home/{user}/job.sub", f"{lines}\nrequest_memory = 400\nqueue {jobs}\n", user)
    seconds = [timed(host, user, "condor_submit", *submit, "job.sub"), timed(host, user, "condor_q", *where)]
    until(
        lambda: not host.run(user, "condor_q", *where, "-constraint", "JobStatus != 4", "-limit", "1", "-af", "ProcId"),
        600,
    )
    seconds += [timed(host, user, "condor_wait", "log"), timed(host, user, "condor_transfer_data", *where, "-all")]
    host.run(user, "sh", "-c", f"cmp input out{jobs - 1} && rm out* log")
    host.run(user, "condor_rm", *where, "-all")
    return seconds


def measure(site: Any) -> None:
    site.issue("one", "ada@example.org")
    ways = [
        ("the laptop", site.laptop, "one", ["-remote", GATE], ["-name", GATE]),
        ("the host", site.gate, "ada", ["-spool"], []),
    ]
    for jobs, size in CASES:
        for name, host, user, submit, where in ways:
            (host.files / f"home/{user}/input").write_bytes(os.urandom(MIB) * size + b"end\n")
            runs = [round_trip(host, user, jobs, submit, where) for _ in range(REPEATS if jobs == 1 else 1)]
            medians = " ".join(f"{statistics.median(step):8.3f}" for step in zip(*runs, strict=True))
            print(f"{jobs:5} {size:4}  {name:12} {medians}", flush=True)


def main() -> None:
    print(f"{'jobs':>5} {'MiB':>4}  {'from':12} {'submit':>8} {'q':>8} {'wait':>8} {'fetch':>8}   (median seconds)")
    with running_site() as site:
        measure(site)
        print(f"Load average: {os.getloadavg()[0]:.1f}", flush=True)
        sys.stdout = None  # closing a host prints its logs


if __name__ == "__main__":
    main()
