"""The user's side: batches of jobs with files going both ways, and probes that show when the pool works again."""

import random
import time

from storm_parts.hosts import HEAD, USER, Hosts

DIRECTORY = "storm"
PATIENCE_SECONDS = 300
INPUT_BYTES = {"small": 4096, "large": 3 << 20}  # the large one is more than a stream may have in flight
SECONDS = {0.0: 30, 0.2: 40, 0.6: 28, 5.0: 2}  # how long jobs take, with weights

# The first line ties a result to the run whose standard output came back.
PROGRAM = """#!/bin/sh
line="$1 $2 $(date +%s.%N) $(cat /etc/hostname)"
echo "$line"
sleep "$3"
{ echo "$line"; cat "$2"; } > "$1.result"
"""
COMMON = """executable = job.sh
arguments = $(Cluster).$(Process) $(data) $(seconds)
should_transfer_files = yes
transfer_input_files = $(data)
output = $(Cluster).$(Process).out
job_lease_duration = 20
"""


class Work:
    def __init__(self, hosts: Hosts, chance: random.Random) -> None:
        self.hosts, self.chance = hosts, chance
        self.acknowledged: set[str] = set()
        hosts.wait_for_boot(HEAD)
        inputs = "\n".join(f"head -c {size} /dev/urandom > {name}" for name, size in INPUT_BYTES.items())
        hosts.run(HEAD, f"condor_rm -all || true; rm -rf {DIRECTORY}; mkdir {DIRECTORY}", as_user=True)
        self.shell(f"cat > job.sh <<'END'\n{PROGRAM}END\nchmod +x job.sh\n{inputs}")

    def shell(self, script: str) -> str:
        return self.hosts.run(HEAD, f"cd {DIRECTORY}\n{script}", as_user=True)

    def submit(self, description: str) -> list[str]:
        """Tries until the schedd answers. An attempt that failed may have left jobs too, which must end like any."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            try:
                first, _, last = self.shell(f"condor_submit -terse - <<'END'\n{COMMON}{description}\nEND").split()
                break
            except RuntimeError:
                if time.monotonic() > deadline or not self.acknowledged:  # the first comes before any fault
                    raise
                time.sleep(0.05)
        jobs = [f"{first.partition('.')[0]}.{proc}" for proc in range(int(last.partition(".")[2]) + 1)]
        self.acknowledged.update(jobs)
        return jobs

    def batch(self, count: int) -> list[str]:
        inputs = self.chance.choices(list(INPUT_BYTES), [199, 1], k=count)
        seconds = self.chance.choices(list(SECONDS), list(SECONDS.values()), k=count)
        rows = "".join(f"{data}, {length}\n" for data, length in zip(inputs, seconds, strict=True))
        return self.submit(f"log = batches.log\nrequest_memory = 256\nqueue data, seconds from (\n{rows})")

    def probe(self, worker: str) -> float:
        """When a job submitted now starts there. Its accounting group has no claim, so it needs every daemon."""
        [job] = self.submit(
            f'requirements = Machine == "{worker}.lab.test"\naccounting_group = {USER}\nrequest_memory = 32\n'
            "log = $(Cluster).log\ndata = small\nseconds = 0\nqueue"
        )
        printed = self.shell(f"condor_wait -wait {PATIENCE_SECONDS} {job.partition('.')[0]}.log >&2; cat {job}.out")
        return float(printed.split()[2])

    def wait_until_queued(self, most: int) -> None:
        """Raises if no job ends for a long time."""
        least, since = None, time.monotonic()
        while (left := len(self.shell("condor_q -af ClusterId").split())) > most:
            if left != least:
                least, since = left, time.monotonic()
            elif time.monotonic() - since > PATIENCE_SECONDS:
                raise RuntimeError(f"jobs are stuck:\n{self.shell('condor_q -nobatch | head -20')}")
            time.sleep(0.3)

    def wait_until_done(self) -> None:
        self.wait_until_queued(0)
        self.shell(f"condor_wait -wait {PATIENCE_SECONDS} batches.log || true")
