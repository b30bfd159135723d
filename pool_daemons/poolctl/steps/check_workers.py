"""Verify, from a submit host, that every worker's slots are listed and that a real job comes back from each."""

import contextlib
import re
import shutil
import tempfile
import time
from pathlib import Path

from pool_daemons.classad import Ad, as_number, is_true, parse_ads
from pool_daemons.errors import PoolError
from pool_daemons.poolctl.installation import POLL_SECONDS, Installation, wait_until
from pool_daemons.poolctl.steps import Result

INPUT = "hello-pool"
MEMORY_MIB = 16
SECONDS_BETWEEN_DIAGNOSES = 2
# Naming Arch and OpSys keeps condor_submit from requiring those of the submit host.
SUBMIT_FILE = f"""
executable = /bin/ls
arguments = {INPUT}
transfer_executable = false
transfer_input_files = {INPUT}
should_transfer_files = $(transfer)
when_to_transfer_output = ON_EXIT
request_memory = {MEMORY_MIB}
request_disk = 1MB
requirements = TARGET.Machine == "$(worker)" && TARGET.Arch =!= undefined && TARGET.OpSys =!= undefined
output = $(worker).out
log = $(worker).log
+VerifiesWorker = "$(worker)"
"""


def step(pool: Installation, check: bool, workers: list[str], account: str, transfer: str, seconds: int) -> Result:
    results: dict[str, Result] = {worker: {"problems": []} for worker in workers}
    try:
        wait_until(lambda: all_listed(pool, workers), seconds, pause=0.25)
        slots = pool.slots()
        for worker, result in results.items():
            result["slots"] = len(slots.get(worker, []))
            if not is_complete(slots.get(worker, [])):
                fix = f"Read {pool.config.text('LOG')}/StartLog on it, and CollectorLog on the manager."
                result["problems"].append(PoolError("the collector does not list all its slots", fix))
            elif excuse := reason_to_skip(slots[worker], None):
                result["job"] = excuse
        if ready := [worker for worker, result in results.items() if not result["problems"] and "job" not in result]:
            with tempfile.TemporaryDirectory(prefix="verify-", dir="/tmp" if account else pool.local_dir) as directory:
                jobs = Jobs(pool, account, Path(directory))
                for worker, outcome in jobs.run(ready, transfer, seconds).items():
                    results[worker] |= {"problems": [outcome]} if isinstance(outcome, PoolError) else {"job": outcome}
    except PoolError as error:
        for result in results.values():
            result["problems"].append(PoolError(f"from {pool.config.text('FULL_HOSTNAME')}, {error}"))
    return {"changed": False, "workers": results}


def all_listed(pool: Installation, workers: list[str]) -> bool:
    try:
        slots = pool.slots()
    except PoolError:  # the collector may still be starting
        return False
    return all(is_complete(slots.get(worker, [])) for worker in workers)


def is_complete(slots: list[Ad]) -> bool:
    return bool(slots) and len(slots) >= min(as_number(slot.evaluate("TotalSlots")) for slot in slots)


def reason_to_skip(slots: list[Ad], job: Ad | None) -> str:
    """A test must not displace a job or overrule the owner's policy, and a worker that is in use is not broken."""
    free = [
        slot
        for slot in slots
        if slot.evaluate("State") == "Unclaimed"
        and as_number(slot.evaluate("Cpus")) >= 1
        and as_number(slot.evaluate("Memory")) >= MEMORY_MIB
    ]
    if slots and not free:
        states = {str(slot.evaluate("State")) for slot in slots} - {"Unclaimed"}
        return f"not run: {', '.join(sorted(states))}" if states else ""
    if free and job and not any(is_true(slot.evaluate("Start", job)) for slot in free):
        return "not run: START refuses it"
    return ""


class Jobs:
    def __init__(self, pool: Installation, account: str, directory: Path) -> None:
        self.pool = pool
        self.account = account
        self.directory = directory

    def run(self, workers: list[str], transfer: str, seconds: int) -> dict[str, str | PoolError]:
        (self.directory / INPUT).touch()
        (self.directory / "verify.sub").write_text(f"{SUBMIT_FILE}queue worker in ({' '.join(workers)})\n")
        for path in [*self.directory.iterdir(), self.directory] if self.account else []:
            shutil.chown(path, self.account)
        cluster = self.command("condor_submit", "-terse", f"transfer={transfer}", "verify.sub").partition(".")[0]
        try:
            return self.wait(cluster, workers, seconds)
        finally:
            with contextlib.suppress(PoolError):  # it fails when every job has finished
                self.command("condor_rm", cluster)
                wait_until(lambda: not self.command("condor_q", cluster, "-af", "ProcId").strip(), 10)

    def wait(self, cluster: str, workers: list[str], seconds: int) -> dict[str, str | PoolError]:
        outcomes: dict[str, str | PoolError] = {}
        started = last_diagnosis = time.monotonic()
        while len(outcomes) < len(workers) and time.monotonic() < started + seconds:
            time.sleep(POLL_SECONDS)
            if time.monotonic() > last_diagnosis + SECONDS_BETWEEN_DIAGNOSES:
                outcomes = self.excuses(cluster) | outcomes
                last_diagnosis = time.monotonic()
            outcomes |= {worker: outcome for worker in workers if (outcome := self.outcome(worker))}
        config = self.pool.config
        fix = f"In {config.text('LOG')}, read StartLog on it and SchedLog on {config.text('FULL_HOSTNAME')}."
        late = PoolError(f"the test job did not come back within {seconds} s", fix)
        return {worker: outcomes.get(worker, late) for worker in workers}

    def excuses(self, cluster: str) -> dict[str, str | PoolError]:
        slots = self.pool.slots()
        idle = parse_ads(self.command("condor_q", "-long", "-constraint", f"ClusterId == {cluster} && JobStatus == 1"))
        jobs = {str(job.evaluate("VerifiesWorker")): job for job in idle}
        return {
            worker: excuse for worker, job in jobs.items() if (excuse := reason_to_skip(slots.get(worker, []), job))
        }

    def outcome(self, worker: str) -> str | PoolError | None:
        log_file, output_file = self.directory / f"{worker}.log", self.directory / f"{worker}.out"
        log = log_file.read_text() if log_file.exists() else ""
        if held := re.search(r"^012 .*\n\s*(.*)\n", log, re.MULTILINE):
            return PoolError(f"the test job was held: {held[1]}", "Put that right and run playbooks/verify.yml.")
        if not (ended := re.search(r"^005 .*\n\s*\(\d\) (.*)\n", log, re.MULTILINE)):
            return None
        if "return value 0" in ended[1] and output_file.exists() and output_file.read_text() == f"{INPUT}\n":
            return f"/bin/ls printed {INPUT}"
        return PoolError(f"the test job did not list its input file. {ended[1]}", "Read StartLog on that host.")

    def command(self, command: str, *arguments: str) -> str:
        return self.pool.run(command, *arguments, account=self.account, directory=self.directory)
