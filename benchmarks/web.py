#!/usr/bin/env python3
"""Times each page of `poolctl web` on a real personal pool, small and large, and the schedd while many people watch."""

import argparse
import re
import statistics
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1] / "tests"
sys.path[:0] = [str(TESTS), str(TESTS / "web")]

from pools import Pool, until  # noqa: E402
from web_site import Site  # noqa: E402

from pool_daemons.config import load  # noqa: E402
from pool_daemons.wire.client import connect  # noqa: E402

CONFIG = """
NUM_CPUS = {slots}
MEMORY = {slots} * 1024
SLOT_TYPE_1 = cpus=1
SLOT_TYPE_1_PARTITIONABLE = false
NUM_SLOTS_TYPE_1 = {slots}
START = false
POLLING_INTERVAL = 60
MAX_JOBS_PER_OWNER = 10000000
"""
CLUSTERS = 10
VIEWERS, WATCH_SECONDS, REFRESH_SECONDS = 100, 15, 3


def fill(pool: Pool, jobs: int, batches: int) -> dict[str, str]:
    """As many jobs in history as in the queue, and a DAG a tenth of that size. Returns the pages to time."""
    size = jobs // CLUSTERS
    naming = f"part = $(Process) % {batches // CLUSTERS}\nbatch_name = run$(Cluster)-$INT(part)\n"
    text = f"executable = /bin/true\nlog =\n{naming if batches > CLUSTERS else ''}queue {size}"
    for _ in range(2):
        pool.clear_queue()
        last = [pool.submit(text) for _ in range(CLUSTERS)][-1]
    names = [f"node{number}" for number in range(size)]
    pool.write("node.sub", "executable = /bin/true\nqueue\n")
    nodes = "".join(f"JOB {name} node.sub\n" for name in ["top", *names])
    pool.write("flow.dag", f"{nodes}PARENT top CHILD {' '.join(names)}\n")
    dag = re.findall(r"cluster (\d+)", pool.out("condor_submit_dag", "flow.dag"))[0]
    until(lambda: "top" in pool.out("condor_q", dag, "-af", "DAG_GraphShape"), 120)
    return {
        "overview": "",
        "machines": "machines",
        "a machine": "machine?name=node.test",
        "queue": "queue",
        "queue, last page": f"queue?page={jobs}",
        "jobs": "jobs",
        "jobs, last page": f"jobs?after={last}.{size - 20}",
        "jobs, none match": "jobs?state=held",
        "history": "jobs?state=finished",
        "why a job waits": f"job?id={last}.1",
        "DAGs": "dags",
        "finished DAGs": "dags?state=finished",
        "a DAG": f"dag?id={dag}",
        "shares": "shares",
        "metrics": "metrics",
    }


def milliseconds(site: Site, path: str) -> float:
    """Until the page is whole, if it first says that it is still waiting."""
    began = time.monotonic()
    status, page, _ = site.get(path)
    while "has not answered" in page:
        time.sleep(0.05)
        status, page, _ = site.get(path)
    assert status == 200 and "Cannot read" not in page, page
    return (time.monotonic() - began) * 1000


def watch(pool: Pool, site: Site, paths: list[str]) -> None:
    schedd, done = pool.processes("condor_schedd")[0], threading.Event()
    connection = connect(load("TOOL", pool.env), "schedd")

    def view(number: int) -> list[float]:
        times = []
        time.sleep(number / VIEWERS * REFRESH_SECONDS)
        while not done.is_set():
            times.append(milliseconds(site, paths[number % len(paths)]))
            done.wait(REFRESH_SECONDS)
        return times

    pings, began, spent = [], time.monotonic(), sum(schedd.cpu_times()[:2])
    with ThreadPoolExecutor(VIEWERS) as viewers:
        results = viewers.map(view, range(VIEWERS))
        while (asked := time.monotonic()) < began + WATCH_SECONDS:
            connection.ask({"type": "Ping"})
            pings.append((time.monotonic() - asked) * 1000)
            time.sleep(0.05)
        done.set()
        times = [one for result in results for one in result]
    load_share = (sum(schedd.cpu_times()[:2]) - spent) / WATCH_SECONDS
    print(
        f"{VIEWERS} viewers: a page takes {statistics.median(times):.0f} ms (worst {max(times):.0f}); the schedd uses "
        f"{load_share:.0%} of a core, and answers in {statistics.median(pings):.1f} ms (worst {max(pings):.0f})"
    )


def measure(jobs: int, slots: int, batches: int) -> None:
    print(f"\n{jobs:,} jobs in {batches:,} batches, {slots:,} slots\n{'page':18} {'first ms':>9} {'again ms':>9}")
    with tempfile.TemporaryDirectory() as root:
        pool = Pool(Path(root), CONFIG.format(slots=slots))
        pool.start()
        try:
            pages = fill(pool, jobs, batches)
            with Site(pool) as site:
                for name, path in pages.items():
                    first = milliseconds(site, path)
                    again = statistics.median(milliseconds(site, path) for _ in range(9))
                    print(f"{name:18} {first:9.0f} {again:9.1f}", flush=True)
                for path in pages.values():  # the cache paces a query once it has timed it twice
                    milliseconds(site, path)
                watch(pool, site, list(pages.values()))
        finally:
            pool.stop()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=100_000)
    parser.add_argument("--slots", type=int, default=1000)
    options = parser.parse_args()
    measure(1000, 10, CLUSTERS)
    measure(options.jobs, options.slots, CLUSTERS)
    measure(options.jobs, options.slots, options.jobs // 10)


if __name__ == "__main__":
    main()
