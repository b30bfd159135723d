#!/usr/bin/env python3
"""Times jobs through a one-node Slurm beside plain sbatch, and condor_qsub's arrays and dependencies. Needs root."""

import contextlib
import io
import os
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from pools import until
from slurm_site import LOCAL, REMOTE, SlurmSite

MIB = 1 << 20


def row(site: SlurmSite, label: str, work: Callable[[], object]) -> None:
    def cpu_seconds() -> float:
        daemons = site.processes("condor_schedd") + site.processes("condor_gridmanager")
        return sum(sum(process.cpu_times()[:2]) for process in daemons)

    site.new_directory()
    cpu, started = cpu_seconds(), time.monotonic()
    work()
    print(f"{label:52} {time.monotonic() - started:8.2f} {cpu_seconds() - cpu:8.2f}", file=sys.__stdout__, flush=True)
    site.clear_queue()


def plain_sbatch(site: SlurmSite, count: int) -> None:
    site.run("sh", "-c", f"for job in $(seq {count}); do sbatch --quiet --wrap true; done")
    until(lambda: not site.out("squeue", "--noheader"), 600)


def forward(site: SlurmSite, resource: str, count: int, mebibytes: int = 0) -> None:
    (site.work / "in").write_bytes(os.urandom(MIB) * mebibytes)
    text = f"universe = grid\ngrid_resource = {resource}\nexecutable = /bin/cat\ntransfer_executable = false"
    job = site.submit(f"{text}\ninput = in\noutput = out.$(Process)\nqueue {count}")
    until(lambda: len(job.events(5)) == count, 600)
    assert (site.work / "out.0").stat().st_size == mebibytes * MIB


def qsub(site: SlurmSite, *words: str) -> str:
    return str(site.out("condor_qsub", "--mem=10", "--output=/dev/null", "--wrap=true", *words).strip())


def chain(site: SlurmSite, length: int) -> None:
    last = first = qsub(site, "--hold")
    for _ in range(length - 1):
        last = qsub(site, f"--dependency=afterok:{last}", "--condor=log = log")
    site.run("condor_release", first)
    site.run("condor_wait", "log", last)


def paired_arrays(site: SlurmSite, size: int) -> None:
    first = qsub(site, "--hold", f"--array=1-{size}")
    qsub(site, f"--array=1-{size}", f"--dependency=aftercorr:{first}")
    site.run("condor_rm", first)
    assert not site.out("condor_q", "-af", "ProcId")


def main() -> None:
    print(f"{'':52} {'seconds':>8} {'CPU':>8}  (of the schedd and gridmanager)")
    defaults = "GRIDMANAGER_JOB_PROBE_INTERVAL = 30\nGRIDMANAGER_GAHP_CALL_TIMEOUT = 60\n"
    with contextlib.redirect_stdout(io.StringIO()), SlurmSite(defaults) as site:
        for count in (1, 200):
            row(site, f"{count} job(s), plain sbatch", partial(plain_sbatch, site, count))
            row(site, f"{count} job(s), grid universe", partial(forward, site, LOCAL, count))
            row(site, f"{count} job(s), grid universe over SSH", partial(forward, site, REMOTE, count))
        row(site, "128 MiB there and back over SSH", partial(forward, site, REMOTE, 1, 128))
        for size in (1, 2000, 20000):
            row(site, f"condor_qsub, an array of {size}", partial(qsub, site, "--hold", f"--array=1-{size}"))
        row(site, "condor_qsub, submit and run a chain of 20", partial(chain, site, 20))
        for size in (1000, 10000):
            row(site, f"two arrays of {size} with aftercorr, removed", partial(paired_arrays, site, size))


if __name__ == "__main__":
    main()
