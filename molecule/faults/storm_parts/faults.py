"""Killing daemons, pulling plugs and cutting links, one after another while jobs run."""

import random
import time
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import NamedTuple

from storm_parts.hosts import HEAD, Hosts
from storm_parts.work import Work

POWER, LINK = "power", "link"
OUTAGES = {POWER: ("kill", "up"), LINK: ("cut", "mend")}  # lab.py's commands to begin and to end each
# Unnoticed, noticed by the link's silence, and past the jobs' lease and its margin.
WORKER_OUTAGE_SECONDS = {2: 6, 8: 2, 40: 1, 105: 1}
HEAD_OUTAGE_SECONDS = {2: 3, 8: 2, 55: 1}  # the last is long enough for workers to kill their jobs


class Kind(NamedTuple):
    what: str  # a daemon, POWER or LINK
    on_head: bool

    def __str__(self) -> str:
        return f"{self.what} of {'the head' if self.on_head else 'a worker'}"


KILLS = [Kind(name, True) for name in ("master", "procd", "collector", "negotiator", "schedd", "shadow")]
KILLS += [Kind(name, False) for name in ("master", "procd", "startd", "starter")]
EVERY_KIND = KILLS + [Kind(what, on_head) for what in OUTAGES for on_head in (True, False)]
# Over a long run, four faults in five are kills.
ROUND = EVERY_KIND + KILLS * 2 + [Kind(what, False) for what in OUTAGES] * 2


class Fault(NamedTuple):
    kind: Kind
    worker: str  # that was struck, or else probed
    at: float  # of a kill, or when the head was back
    probe_started: float  # 0 for a worker's outage, which nothing waits for


def plan(chance: random.Random, count: int, only: list[str]) -> list[Kind]:
    """Each kind comes up before any comes twice."""
    kinds = [kind for kind in ROUND if not only or kind.what in only or str(kind) in only]
    distinct = list(dict.fromkeys(kinds))
    planned = chance.sample(distinct, len(distinct))
    while len(planned) < count:
        planned += chance.sample(kinds, len(kinds))
    return planned[:count]


class Saboteur:
    """Workers' outages go on while other faults strike the rest. One worker is always left."""

    def __init__(self, hosts: Hosts, work: Work, chance: random.Random, longest_outage: float) -> None:
        self.hosts, self.work, self.chance, self.longest_outage = hosts, work, chance, longest_outage
        self.faults: list[Fault] = []
        self.background = ThreadPoolExecutor()
        self.away: dict[str, Future[float]] = {}

    def strike(self, kind: Kind) -> None:
        self.welcome_back()
        if kind.what in OUTAGES and not kind.on_head and len(self.away) == len(self.hosts.workers) - 1:
            wait(self.away.values(), return_when=FIRST_COMPLETED)
            self.welcome_back()
        present = [worker for worker in self.hosts.workers if worker not in self.away]
        worker = present[int(self.chance.random() * len(present))]
        lengths = HEAD_OUTAGE_SECONDS if kind.on_head else WORKER_OUTAGE_SECONDS
        seconds = min(self.chance.choices(list(lengths), list(lengths.values()))[0], self.longest_outage)
        if kind.what not in OUTAGES:
            self.record(kind, worker, self.kill(kind.what, HEAD if kind.on_head else worker))
        elif kind.on_head:
            self.record(kind, worker, self.interrupt(kind.what, HEAD, seconds))
            for other in present:  # so that the next kill's time is its own
                self.work.probe(other)
        else:
            print(f"{time.strftime('%T')} {kind}: {worker} is away for {seconds} s", flush=True)
            self.faults.append(Fault(kind, worker, time.time(), 0))
            self.away[worker] = self.background.submit(self.interrupt, kind.what, worker, seconds)

    def welcome_back(self) -> None:
        for worker in [worker for worker, outage in self.away.items() if outage.done()]:
            self.away.pop(worker).result()
            self.work.probe(worker)

    def finish(self) -> None:
        wait(self.away.values())
        self.welcome_back()

    def kill(self, daemon: str, host: str) -> float:
        """A helper exists only once a job has needed it, so this waits for one."""
        script = f"""for _ in $(seq 1200); do pid=$(pgrep --oldest --full '^condor_{daemon}') && break; sleep 0.05; done
            date +%s.%N
            kill -KILL "$pid"
        """
        return float(self.hosts.run(host, script))

    def interrupt(self, what: str, host: str, seconds: float) -> float:
        begin, end = OUTAGES[what]
        self.hosts.hang_up(host)
        self.hosts.lab(begin, host)
        time.sleep(seconds)
        self.hosts.lab(end, host)
        self.hosts.wait_for_boot(host)
        return time.time()

    def record(self, kind: Kind, worker: str, at: float) -> None:
        self.faults.append(fault := Fault(kind, worker, at, self.work.probe(worker)))
        clock = time.strftime("%T", time.localtime(at))
        print(f"{clock} {kind}: a new job started on {worker} after {fault.probe_started - at:.2f} s", flush=True)
