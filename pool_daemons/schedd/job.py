"""Jobs in memory. A cluster holds what its jobs share; each job holds only its differences, ready to store or send."""

from __future__ import annotations

import sys
from collections import deque
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from pool_daemons.classad import Ad, Stored, WireAd, WireValue, parse
from pool_daemons.jobs import values
from pool_daemons.jobs.attributes import ATTRIBUTES
from pool_daemons.jobs.status import IDLE, STATUS_COUNT, VANILLA

if TYPE_CHECKING:
    from pool_daemons.schedd.groups import Group
    from pool_daemons.schedd.runs import Run

SPELLINGS = {name.lower(): name for name in ATTRIBUTES}
HIDDEN = ("undefined",)  # covers an attribute of the shared ad


class Cluster:
    __slots__ = ("ad", "cache", "counts", "id", "jobs", "latent", "owner", "size", "spellings", "uid", "universe")

    def __init__(self, number: int, uid: int, ad: Ad, size: int = 0) -> None:
        self.id = number
        self.uid = uid
        self.ad = ad  # never changes
        self.size = size
        self.owner = values.text(ad, "owner")
        self.universe = values.integer(ad, "jobuniverse", VANILLA)
        self.spellings = SPELLINGS  # of the names in the jobs' differences; copied before it grows
        self.jobs: dict[int, Job] = {}
        self.latent: deque[Job] | None = None  # accepted, but kept out of the queue by max_materialize
        self.counts = [0] * STATUS_COUNT
        self.cache: dict[object, Any] = {}  # what others work out from the shared ad

    def respelled(self, attributes: Mapping[str, WireValue]) -> WireAd:
        """With each name as this cluster's jobs spell it."""
        spelled = {}
        for name, value in attributes.items():
            key = name.lower()
            if key not in self.spellings:
                self.spellings = dict(SPELLINGS) if self.spellings is SPELLINGS else self.spellings
                self.spellings[key] = sys.intern(name)
            spelled[self.spellings[key]] = value
        return spelled


class Job:
    __slots__ = ("cluster", "group", "own", "proc", "run", "size", "status")

    def __init__(self, cluster: Cluster, proc: int, own: WireAd, size: int = 0) -> None:
        self.cluster = cluster
        self.proc = proc
        self.own = own
        self.size = size  # of its differences, when last submitted, edited or loaded
        self.group: Group | None = None
        self.run: Run | None = None
        status = self.lookup("jobstatus")
        self.status = status if type(status) is int else IDLE

    def lookup(self, key: str) -> Stored | None:
        cluster = self.cluster
        value = self.own.get(cluster.spellings.get(key, ""))
        if value is None:
            found = cluster.ad.lookup(key)
            return self._derived(key) if found is None else found
        if type(value) is tuple:
            return None if value == HIDDEN else parse(value[0])
        return value  # type: ignore[return-value]

    def _derived(self, key: str) -> Stored | None:
        return self.proc if key == "procid" else self.global_id if key == "globaljobid" else None

    @property
    def global_id(self) -> str:
        return f"{self.cluster.ad.lookup('scheddname')}#{self}#{self.cluster.ad.lookup('qdate')}"

    def differences(self) -> WireAd:
        return self.own | {"ProcId": self.proc, "GlobalJobId": self.global_id}

    def to_wire(self) -> WireAd:
        cluster = self.cluster
        if "wire" not in cluster.cache:
            cluster.cache["wire"] = {SPELLINGS.get(k.lower(), k): v for k, v in cluster.ad.to_wire().items()}
        shared: WireAd = cluster.cache["wire"]
        if cluster.spellings is not SPELLINGS:
            shared = {cluster.spellings.get(name.lower(), name): value for name, value in shared.items()}
        return {name: value for name, value in (shared | self.differences()).items() if value != HIDDEN}

    def unset(self, *names: str) -> None:
        for name in names:
            if self.cluster.ad.lookup(name.lower()) is None:
                self.own.pop(name, None)
            else:
                self.own[name] = HIDDEN

    def count(self, name: str, amount: float = 1) -> None:
        self.own[name] = values.number(self, name.lower()) + amount

    def __lt__(self, other: Job) -> bool:
        return self.proc < other.proc if self.cluster is other.cluster else self.cluster.id < other.cluster.id

    def __str__(self) -> str:
        return f"{self.cluster.id}.{self.proc}"
