"""What must be true once the storm is over, judged from the user's files, the history and the hosts."""

import re
import subprocess
import tarfile
from collections import Counter, defaultdict
from typing import NamedTuple

from storm_parts.hosts import HEAD, USER, Hosts
from storm_parts.work import DIRECTORY, INPUT_BYTES, Work

EVENT = re.compile(r"(\d{3}) \((\d+)\.(\d+)\.\d+\) ")
SUBMITTED, EXECUTING, EVICTED, TERMINATED, ABORTED, HELD = 0, 1, 4, 5, 9, 12
SCRATCH_DIRECTORIES = "find $(condor_config_val EXECUTE) -mindepth 2 -maxdepth 2 -name 'dir_*'"
BUGS = "grep -r -h -A 30 -e 'on a bug' -e Traceback $(condor_config_val LOG) | head -60"


class Start(NamedTuple):
    at: float
    worker: str


class Audit:
    def __init__(self, hosts: Hosts, work: Work) -> None:
        self.problems: list[str] = []
        self.starts: dict[str, Start] = {}  # of the runs that counted
        self.stories: dict[str, list[int]] = defaultdict(list)
        self.files = fetch_files(hosts)
        self.inputs = {name: self.files.pop(name) for name in ("job.sh", *INPUT_BYTES)}
        for name in [name for name in self.files if name.endswith(".log")]:
            self.read_log(name)
        first = min(int(job.partition(".")[0]) for job in work.acknowledged)
        listing = work.shell(f"condor_history -constraint 'ClusterId >= {first}' -af:j JobStatus ExitCode")
        records = [line.partition(" ")[::2] for line in listing.splitlines()]
        counts, endings = Counter(job for job, _ in records), dict(records)
        self.jobs = work.acknowledged | counts.keys() | self.stories.keys()
        for job in sorted(self.jobs):
            if counts[job] != 1 or endings[job] != "4 0":
                self.problems.append(f"{job} has {counts[job]} history records, with status {endings.get(job)}")
            self.check_story(job)
            self.check_outputs(job)
        self.problems += [f"{name} was left in the user's directory" for name in self.files]
        self.problems += [f"still queued: {line}" for line in work.shell("condor_q -af:j JobStatus").splitlines()]
        for host in HEAD, *hosts.workers:
            self.problems += [f"{host} still has {path}" for path in hosts.run(host, SCRATCH_DIRECTORIES).split()]
            if bugs := hosts.run(host, BUGS):
                self.problems.append(f"a daemon on {host} met a bug:\n{bugs}")

    def read_log(self, name: str) -> None:
        *events, rest = self.files.pop(name).decode(errors="replace").split("\n...\n")
        for event in events + [rest] * bool(rest):
            if (found := EVENT.match(event)) and event is not rest:
                self.stories[f"{int(found[2])}.{int(found[3])}"].append(int(found[1]))
            else:
                self.problems.append(f"{name} has a damaged event: {event[:80]!r}")

    def check_story(self, job: str) -> None:
        story = self.stories[job]
        decisive = [code for code in story if code in (SUBMITTED, TERMINATED, ABORTED, HELD)]
        if decisive != [SUBMITTED, TERMINATED] or decisive != [story[0], story[-1]] or EXECUTING not in story:
            self.problems.append(f"the log of {job} has the events {story}")

    def check_outputs(self, job: str) -> None:
        printed, result = self.files.pop(f"{job}.out", b""), self.files.pop(f"{job}.result", b"")
        words = printed.decode(errors="replace").split()
        if len(words) == 4 and words[0] == job and result == printed + self.inputs.get(words[1], b"?"):
            self.starts[job] = Start(float(words[2]), words[3].partition(".")[0])
        else:
            self.problems.append(f"{job} printed {printed[:80]!r}, and its result begins {result[:80]!r}")


def fetch_files(hosts: Hosts) -> dict[str, bytes]:
    command = [*hosts.ssh(HEAD), f"tar -C ~{USER}/{DIRECTORY} -c ."]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE) as tar,
        tarfile.open(fileobj=tar.stdout, mode="r|") as archive,
    ):
        return {entry.name[2:]: file.read() for entry in archive if (file := archive.extractfile(entry))}
