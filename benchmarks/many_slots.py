#!/usr/bin/env python3
"""One real collector, negotiator and schedd, with many users and many simulated execute hosts. Run it as root."""

import argparse
import shutil
import statistics
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import psutil
from played_hosts import name_of

from pool_daemons.jobs.status import IDLE, RUNNING
from pool_daemons.keys import authority

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from hosts import Host
from pools import until

CORES = 50
SETTINGS = "CONDOR_HOST = 127.0.0.1\nBIND_ALL_INTERFACES = false\nPOOL_SHARED_DIRECTORIES =\nJAVA =\n"
JOBS = """executable = /bin/sleep
transfer_executable = false
should_transfer_files = NO
arguments = $RANDOM_INTEGER({shortest}, {longest})
log = log
queue {count}
"""
DAEMONS = ("collector", "negotiator", "schedd")


def start(head: Host, hosts: int) -> subprocess.Popen[bytes]:
    head.write("condor_config", (head.files / "condor_config").read_text() + SETTINGS)
    authority.create(head.keys)
    head.enroll(head.keys, ["manager", "submit"])
    for name in map(name_of, range(hosts)):
        authority.enroll(head.keys, head.files / "played" / name, name, ["execute"])
    head.start()
    shutil.copy(Path(__file__).with_name("played_hosts.py"), head.files)
    arguments = ["/srv/played_hosts.py", "/srv/condor_config", "/srv/played", hosts, CORES]
    generator = subprocess.Popen(head.command("root", sys.executable, *arguments))
    until(lambda: len(head.attempt("root", "condor_status", "-af", "Name").stdout.split()) == hosts, 300)
    return generator


def measure(head: Host, users: list[str], slots: int, job_seconds: int, generator: psutil.Process) -> None:
    def running() -> int:
        return int(head.run("root", "condor_q", "-totals").rpartition(" running")[0].split()[-1])

    def ended() -> int:
        return sum((head.files / "home" / user / "log").read_bytes().count(b"\n005 (") for user in users)

    count = 6 * slots // len(users)
    for user in users:
        head.write(
            f"home/{user}/job.sub",
            JOBS.format(shortest=job_seconds // 2, longest=job_seconds * 3 // 2, count=count),
            user,
        )
    began = time.monotonic()
    for user in users:
        head.run(user, "condor_submit", "job.sub")
    print(f"{len(users)} users submitted {count} jobs each in {time.monotonic() - began:.0f} s")
    until(lambda: running() >= 0.99 * slots, 600)
    print(f"99% of {slots:,} slots were busy {time.monotonic() - began:.0f} s after the first submit")
    time.sleep(job_seconds * 1.5)  # until the first users' head start has worn off

    own = {process.cmdline()[0].strip(): process for process in psutil.Process(head.master.pid).children()}
    watched = {name: own[f"condor_{name}"] for name in DAEMONS} | {"generator": generator}
    began, before, samples = time.monotonic(), ended(), []
    for process in watched.values():
        process.cpu_percent()
    while time.monotonic() - began < job_seconds:
        asked = time.monotonic()
        samples.append((running(), time.monotonic() - asked))
        time.sleep(2)
    rate = (ended() - before) / (time.monotonic() - began)
    print(
        f"then {rate:.0f} jobs ended a second, with {statistics.mean(n for n, _ in samples) / slots:.1%} of slots busy"
    )
    for name, process in watched.items():
        print(f"  {name}: {process.cpu_percent():.0f}% of a core, {process.memory_full_info().pss / 1e6:.0f} MB")
    waiting, busy = (
        Counter(head.run("root", "condor_q", "-allusers", "-con", f"JobStatus == {status}", "-af", "Owner").split())
        for status in (IDLE, RUNNING)
    )
    shares = [busy[user] for user in waiting]
    print(f"  slots for each of the {len(shares)} users who still wait: {min(shares)} to {max(shares)}")
    print(f"  condor_q -totals: {statistics.median(seconds for _, seconds in samples) * 1000:.0f} ms")
    began = time.monotonic()
    head.run("root", "condor_status")
    print(f"  condor_status: {time.monotonic() - began:.2f} s")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--slots", type=int, default=10_000, help=f"a multiple of {CORES}")
    parser.add_argument("--users", type=int, default=100)
    parser.add_argument("--seconds", type=int, default=60, help="how long a job runs on average")
    options = parser.parse_args()
    accounts = {f"user{number}": 2000 + number for number in range(options.users)}
    head = Host("head.pool.test", "127.0.0.1", ", ".join(DAEMONS), **accounts)
    try:
        with start(head, options.slots // CORES) as generator:
            try:
                measure(head, list(accounts), options.slots, options.seconds, psutil.Process(generator.pid))
            finally:
                generator.kill()
    finally:
        head.stop()
        head.holder.communicate("")
    return 0


if __name__ == "__main__":
    sys.exit(main())
