#!/usr/bin/env python3
"""Times the move of a standard job between two lab hosts, by way of the submit host and of a checkpoint server.

The figure is how long the job stands still, by its own clock. Run it as root.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from labs import Lab

BUDGET_SECONDS = {500: 10}
MOVES = 3
PROGRAM = r"""
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_REALTIME, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

static unsigned long word(size_t index) {
    unsigned long mixed = (index + 1) * 0x9e3779b97f4a7c15;
    return (mixed ^ mixed >> 31) * 0xbf58476d1ce4e5b9;
}

int main(int count, char **words) {
    size_t size = atol(words[1]) << 17;
    unsigned long *heap = malloc(size * 8);
    for (size_t index = 0; index < size; index++)
        heap[index] = word(index);
    char host[256], last[256];
    gethostname(last, sizeof last);
    setlinebuf(stdout);
    puts("ready");
    double seen = now(), longest = 0;
    for (int moves = atoi(words[2]); moves; usleep(5000)) {
        gethostname(host, sizeof host);
        double time = now();
        longest = time - seen > longest ? time - seen : longest;
        seen = time;
        if (strcmp(host, last))
            printf("%.2f\n", longest), longest = 0, moves--, strcpy(last, host);
    }
    for (size_t index = 0; index < size; index++)
        if (heap[index] != word(index))
            return 1;
    return 0;
}
"""
JOB = """\
executable = heap
arguments = {megabytes} {moves}
request_memory = {megabytes} + 100
requirements = LastRemoteHost is undefined || splitSlotName(LastRemoteHost)[1] != Machine
output = heap.out
log = heap.log
queue
"""


def install(lab: Lab, scratch: Path, with_server: bool) -> None:
    settings = {"pool_config": {"USE_CKPT_SERVER": str(with_server), "PERIODIC_CHECKPOINT": "false"}}
    hosts = dict.fromkeys(["c-wn1", "c-wn2"], settings)
    extra = scratch / "server.json"
    extra.write_text(json.dumps({"all": {"hosts": hosts, "children": {"checkpoint": {"hosts": {"c-head": None}}}}}))
    lab.site("-i", extra)


def pauses(lab: Lab, megabytes: int) -> list[float]:
    submission = JOB.format(megabytes=megabytes, moves=MOVES).encode()
    job = lab.as_user("condor_submit -terse", submission).split()[0]
    for lines in range(1, MOVES + 1):
        while len(lab.as_user(f"condor_tail {job} 2>/dev/null || true").split()) < lines:
            time.sleep(1)
        lab.as_user(f"condor_vacate_job {job}")
    lab.as_user(f"condor_wait heap.log {job}")
    if lab.as_user(f"condor_history {job} -af ExitCode NumRestarts").split() != ["0", str(MOVES)]:
        sys.exit(f"job {job} did not keep its memory")
    return [float(line) for line in lab.as_user("cat heap.out").split()[1:]]


def measure(lab: Lab, scratch: Path, sizes: list[int]) -> bool:
    (scratch / "heap.c").write_text(PROGRAM)
    relink = [str(Path(sys.executable).with_name("condor_compile")), "cc", "-O2", "-o", "heap", "heap.c"]
    subprocess.run(relink, cwd=scratch, check=True)
    passed = True
    print("by way of    heap MB  median s  worst s", flush=True)
    for route in ("submit host", "server"):
        install(lab, scratch, route == "server")
        lab.as_user("cat > heap && chmod +x heap", (scratch / "heap").read_bytes())
        for megabytes in sizes:
            seconds = pauses(lab, megabytes)
            passed &= (in_budget := max(seconds) < BUDGET_SECONDS.get(megabytes, float("inf")))
            figures = f"{megabytes:7}  {statistics.median(seconds):8.2f}  {max(seconds):7.2f}"
            print(f"{route:11}  {figures}  {'' if in_budget else 'MISSED'}", flush=True)
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("megabytes", nargs="*", type=int, default=[1, 500], help="heap sizes (default: 1 500)")
    sizes, lab = parser.parse_args().megabytes, Lab("migration")
    try:
        lab.order("up")
        with tempfile.TemporaryDirectory() as scratch:
            return 0 if measure(lab, Path(scratch), sizes) else 1
    finally:
        lab.order("down")


if __name__ == "__main__":
    sys.exit(main())
