#!/usr/bin/env python3
"""Times `poolctl lint` on many small files and a very large one of each kind, and what it adds to condor_submit."""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

POOLCTL = Path(sys.executable).with_name("poolctl")
BUDGET_SECONDS = 3
SUBMIT_BUDGET_MS = 2
JOB = """\
executable = run.sh
arguments = "--seed $(Process) --label 'run {n}'"
transfer_input_files = data.txt
output = out.{n}.$(Process)
error = err.{n}.$(Process)
log = jobs.log
request_memory = {memory}MB
request_disk = 1GB
requirements = OpSys == "LINUX" && (HasScratch || Rack == {n})
+Project = "study{n}"
queue {count}
"""
# What condor_submit has loaded by then, and then the checks' own import and their run on one file.
ADDED = """
import os, time
from pool_daemons import config
from pool_daemons.submit import Submission
def submit(inspect):
    submission = Submission(open("job.sub").read(), "job.sub", config.load("SUBMIT"), os.getcwd())
    submission.inspect = inspect
    list(submission.clusters(lambda: 1))
def checked(job, first):
    started = time.process_time()
    from pool_daemons.lint.job_checks import JobChecks
    JobChecks().warn(job, first)
    print((time.process_time() - started) * 1000)
submit(checked)
"""


def submit_files(size: int) -> dict[str, str]:
    return {f"job{n}.sub": JOB.format(n=n, memory=100 + n, count=10 ** (n % 4)) for n in range(size)}


def submit_rows(size: int) -> dict[str, str]:
    rows = "".join(f"sample{n}, {n}\n" for n in range(size))
    return {"job.sub": JOB.format(n=0, memory=100, count=f"1000 name, seed from (\n{rows})")}


def submit_statements(size: int) -> dict[str, str]:
    return {"job.sub": "executable = run.sh\n" + "".join(f"output = out{n}\nqueue\n" for n in range(size // 2))}


def configuration(size: int) -> dict[str, str]:
    lines = (f'ROOM_{n} = ClockMin > {n}\nSLOT{n}_START = $(ROOM_{n}) && Owner != "u{n}"\n' for n in range(size // 2))
    return {"condor_config": "".join(lines)}


def dag(size: int) -> dict[str, str]:
    nodes = (f'JOB n{n} node.sub\nVARS n{n} seed="{n}"\nPARENT n{n // 2} CHILD n{n}\n' for n in range(1, size // 3))
    return {"flow.dag": "JOB n0 node.sub\n" + "".join(nodes), "node.sub": JOB.format(n=0, memory=100, count=1)}


def inventory(size: int) -> dict[str, str]:
    hosts = "".join(f"node{n} ansible_host=10.0.{n // 250}.{n % 250 + 2}\n" for n in range(size))
    return {"hosts.ini": f"[manager]\nhead ansible_host=10.0.0.1\n[submit]\nhead\n[execute]\n{hosts}"}


CASES: list[tuple[str, Callable[[int], dict[str, str]], tuple[int, ...]]] = [
    ("submit files", submit_files, (1, 1000)),
    ("rows of one queue statement", submit_rows, (20_000, 200_000)),
    ("lines of one submit file", submit_statements, (2000, 20_000)),
    ("lines of one configuration", configuration, (10_000, 100_000)),
    ("lines of one DAG", dag, (30_000, 300_000)),
    ("hosts of one inventory", inventory, (200, 2000)),
]


def run(files: dict[str, str], *command: str | Path) -> tuple[float, float, str]:
    """Seconds by the clock and of CPU, and what was printed."""
    with tempfile.TemporaryDirectory() as directory:
        for name, text in (files | {"run.sh": "#!/bin/sh\n", "data.txt": ""}).items():
            Path(directory, name).write_text(text)
        environment = os.environ | {"CONDOR_CONFIG": "ONLY_ENV"}
        started, before = time.monotonic(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        done = subprocess.run(command, cwd=directory, env=environment, capture_output=True, text=True)
        seconds, cpu = time.monotonic() - started, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    if done.returncode > 1 or "Traceback" in done.stderr:
        sys.exit(done.stderr)
    return seconds, cpu, done.stdout


def main() -> int:
    argparse.ArgumentParser(description=__doc__).parse_args()
    missed = False
    print(f"{'input':38} {'seconds':>7} {'of CPU':>7} {'findings':>8}")
    for name, make, sizes in CASES:
        for size in sizes:
            seconds, cpu, printed = run(make(size), POOLCTL, "lint", ".")
            is_late = make is submit_files and seconds > BUDGET_SECONDS
            missed |= is_late
            row = f"{size:7,} {name:30} {seconds:7.2f} {cpu:7.2f} {len(printed.splitlines()):8}"
            print(row + "  MISSED" * is_late, flush=True)
    job = {"job.sub": JOB.format(n=0, memory=100, count=10)}
    added = sorted(float(run(job, sys.executable, "-c", ADDED)[2]) for _ in range(9))[4]
    print(f"added to condor_submit: {added:.2f} ms of CPU" + "  MISSED" * (added > SUBMIT_BUDGET_MS))
    return int(missed or added > SUBMIT_BUDGET_MS)


if __name__ == "__main__":
    sys.exit(main())
