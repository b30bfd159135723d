"""Runs jobs on a lab while daemons are killed, hosts lose power and links are cut. See docs/faults.md."""

import argparse
import random
import statistics
import sys
import time

from storm_parts.audit import EVICTED, Audit
from storm_parts.faults import EVERY_KIND, KILLS, Fault, Saboteur, plan
from storm_parts.hosts import Hosts
from storm_parts.work import Work

BACKLOG = 200  # jobs; without a limit the faults would be over long before the work
UNDER_WAY_SECONDS = 0.2  # a start this soon after a fault was decided before it


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    option, kinds = parser.add_argument, [*dict.fromkeys(kind.what for kind in EVERY_KIND), *map(str, EVERY_KIND)]
    option("--jobs", type=int, default=10_000, help="not counting a probe or so for each fault")
    option("--faults", type=int, default=200, help="each follows its share of the jobs")
    option("--seed", type=int, default=1, help="fixes the jobs and the order of faults, but not what each interrupts")
    option("--workers", type=int, default=3, help="besides the head, which is the manager and the submit host")
    option("--only", nargs="+", default=[], choices=kinds, metavar="KIND", help="such as schedd or 'power of the head'")
    option("--longest-outage", type=float, default=105, metavar="SECONDS", help="of power or of a link")
    option("--within", type=float, metavar="SECONDS", help="fail if a new job takes longer to start after a kill")
    option("--lab", default="faults", help="it is left running")
    option("--installed", action="store_true", help="an earlier run has installed the pool there")
    options = parser.parse_args()
    if not options.jobs >= options.faults >= 1 or options.workers < 2:
        parser.error("it takes two workers, a fault, and at least as many jobs as faults")
    return options


def queue_delay(fault: Fault, audit: Audit, submitted: set[str]) -> float | None:
    """Until a job that was already waiting starts, on the worker if that was struck. None if others took them all."""
    starts = [audit.starts[job] for job in submitted & audit.starts.keys() if EVICTED not in audit.stories[job]]
    since = fault.at + UNDER_WAY_SECONDS
    later = [at for at, worker in starts if at > since and (fault.kind.on_head or worker == fault.worker)]
    return min(later) - fault.at if later else None


def summary(delays: list[float]) -> str:
    return f"{statistics.median(delays):8.2f}{max(delays):8.2f}" if delays else f"{'-':>8}" * 2


def report(faults: list[Fault], audit: Audit, batches: list[tuple[float, list[str]]]) -> float:
    """Returns a new job's longest delay after a kill. A waiting job's also counts busy slots and later faults."""
    print(f"\n{'seconds until a start':<31}{'a new job':>16}{'a waiting job':>16}")
    print(f"{'fault':<25}{'count':>6}" + f"{'median':>8}{'worst':>8}" * 2)
    worst = 0.0
    for kind in EVERY_KIND:
        struck = [fault for fault in faults if fault.kind == kind]
        probed = [fault for fault in struck if fault.probe_started]
        new = [fault.probe_started - fault.at for fault in probed]
        queued = [queue_delay(f, audit, {job for at, jobs in batches if at < f.at for job in jobs}) for f in probed]
        waiting = [delay for delay in queued if delay is not None]
        print(f"{kind!s:<25}{len(struck):>6}{summary(new)}{summary(waiting)}")
        worst = max([worst, *new]) if kind in KILLS else worst
    return worst


def main() -> int:
    options = parse_options()
    hosts, chance = Hosts(options.lab, options.workers), random.Random(options.seed)
    if not options.installed:
        print("Installing the pool", flush=True)
        hosts.install()
    work = Work(hosts, chance)
    saboteur = Saboteur(hosts, work, chance, options.longest_outage)
    for worker in hosts.workers:
        work.probe(worker)
    began, batches = time.monotonic(), []
    for number, kind in enumerate(plan(chance, options.faults, options.only)):
        work.wait_until_queued(BACKLOG)
        jobs = work.batch(len(range(number, options.jobs, options.faults)))
        batches.append((time.time(), jobs))
        time.sleep(chance.uniform(0, 0.3))
        saboteur.strike(kind)
    saboteur.finish()
    work.wait_until_done()
    seconds = time.monotonic() - began
    audit = Audit(hosts, work)
    worst = report(saboteur.faults, audit, batches)
    if options.within and worst > options.within:
        audit.problems.append(f"after a kill, jobs took {worst:.2f} s to start again")
    evictions = sum(story.count(EVICTED) for story in audit.stories.values())
    print(f"\n{len(audit.jobs)} jobs, {len(saboteur.faults)} faults and {evictions} lost runs in {seconds:.0f} s")
    print(*audit.problems[:50], f"{len(audit.problems)} problem(s)", sep="\n")
    return bool(audit.problems)


if __name__ == "__main__":
    sys.exit(main())
