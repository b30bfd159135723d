"""Just enough of a schedd and of startds to drive the matchmaker through its messages, on a made-up clock."""

import heapq
import itertools
import random
from collections import Counter

from pool_daemons.classad import Ad, as_number, evaluate, is_true, parse, to_wire
from pool_daemons.config import from_text
from pool_daemons.negotiator.core import Matchmaker, Policy
from pool_daemons.wire.matching import AdChange, Advertise, Declined, Demand, Demands, HandBack, Match, Significant

LINK = "link"
SCHEDD = "head.test"
START = 1_000_000.0
FOREVER = float("inf")
FITS = "TARGET.RequestCpus <= MY.Cpus && TARGET.RequestMemory <= MY.Memory"


def expr(text):
    return to_wire(parse(text))


def policy(text=""):
    return Policy.from_config(from_text(text))


def slot_ad(machine, cpus=1, memory=None, partitionable=False, slot_id=1, **extra):
    memory = memory or 1024 * cpus
    ad = {
        "Machine": machine,
        "MyAddress": f"<{machine}>",
        "SlotID": slot_id,
        "State": "Unclaimed",
        "Activity": "Idle",
        "Cpus": cpus,
        "Memory": memory,
        "Disk": 1 << 30,
        "TotalSlotCpus": cpus,
        "TotalSlotMemory": memory,
        "TotalSlotDisk": 1 << 30,
        "MachineResources": "Cpus Memory Disk",
        "SlotWeight": expr("Cpus"),
        "START": True,
        "WithinResourceLimits": expr(FITS),
        "Requirements": expr("START && WithinResourceLimits"),
        "Rank": 0.0,
    }
    return ad | ({"PartitionableSlot": True} if partitionable else {}) | extra


def job_ad(cpus=1, memory=128, requirements="true", **extra):
    return {
        "Requirements": expr(requirements),
        "RequestCpus": cpus,
        "RequestMemory": memory,
        "RequestDisk": 1,
    } | extra


class Feed:
    """Hands the matchmaker single events, and answers nothing but Significant."""

    def __init__(self, config="", **options):
        self.core = Matchmaker(policy(config), **options)
        self.now = START
        self.numbers = itertools.count(1)

    def slot(self, name, settled=(), **attributes):
        self.core.advertise(Advertise([AdChange("Machine", name, attributes)], list(settled)))

    def want(self, ad, idle=1, user="a@test", priority=0):
        number = next(self.numbers)
        self.core.demands(LINK, Demands(SCHEDD, [Demand(number, idle, 0, (number, 0), ad, user, priority)]))
        return number

    def recount(self, number, idle, answered):
        self.core.demands(LINK, Demands(SCHEDD, [Demand(number, idle, answered, (number, 0))]))

    def decide(self, after=0.0):
        self.now += after
        said = []
        while True:
            for link, message in self.core.decide(self.now):
                if isinstance(message, Significant):
                    self.core.regrouped(link)
                    return said + self.decide()
                said.append(message)
            if self.core.next_wake() != self.now:
                return said

    def offered(self, after=0.0):
        return [message.slot for message in self.decide(after) if isinstance(message, Match)]


class Batch:
    """One cluster of identical jobs."""

    def __init__(self, cluster, user, count, seconds, ad, priority, keep_idle):
        self.cluster, self.user, self.idle, self.seconds = cluster, user, count, seconds
        self.wire, self.ad, self.priority, self.keep_idle = ad, Ad.from_wire(ad), priority, keep_idle
        self.group = None
        self.answered = self.started = self.evictions = 0
        self.first_start = None
        self.longest_gap = 0.0


class Lease:
    def __init__(self, claim, parent, name, batch, ad):
        self.claim, self.parent, self.name, self.batch, self.ad = claim, parent, name, batch, ad
        self.running = self.asked = False
        self.run = 0


class Pool:
    def __init__(self, config="", seed=0, **options):
        self.core = Matchmaker(policy(config), **options)
        self.random = random.Random(seed)
        self.now = START
        self.slots, self.leases, self.batches, self.groups = {}, {}, [], {}
        self.endings = []
        self.numbers = itertools.count(1)
        self.said = Counter()
        self.core_seconds = Counter()
        self.core.demands(LINK, Demands(SCHEDD, []))

    def machine(self, name, cpus, **extra):
        self.add_slot(f"slot1@{name}", slot_ad(name, cpus, partitionable=True, **extra))

    def static(self, name, count, **extra):
        for number in range(1, count + 1):
            self.add_slot(f"slot{number}@{name}", slot_ad(name, slot_id=number, **extra))

    def add_slot(self, name, ad):
        self.slots[name] = ad
        self.tell(name, ad)

    def submit(self, user, count=1, seconds=FOREVER, priority=0, keep_idle=False, **ad):
        """`seconds` is a number, or a range to draw from."""
        batch = Batch(len(self.batches) + 1, f"{user}@test", count, seconds, job_ad(**ad), priority, keep_idle)
        batch.last_start = self.now
        self.batches.append(batch)
        self.report(batch)
        return batch

    def run(self, seconds=0.0):
        """Time passes, and all that it brings."""
        end = self.now + seconds
        for _ in range(10_000_000):
            while messages := self.core.decide(self.now):
                for _, message in messages:
                    self.said[type(message).__name__] += 1
                    self.obey(message)
            wake = self.core.next_wake()
            upcoming = min(FOREVER if wake is None else wake, self.endings[0][0] if self.endings else FOREVER)
            self.advance(min(upcoming, end))
            if upcoming > end:
                return self
            while self.endings and self.endings[0][0] <= self.now:
                _, run, lease = heapq.heappop(self.endings)
                if lease.run == run and lease.claim in self.leases:
                    self.finish(lease)
        raise AssertionError("the matchmaker never rests")

    def advance(self, to):
        if to > self.now:
            for user, cores in self.cores().items():
                self.core_seconds[user] += cores * (to - self.now)
            self.now = to

    def cores(self):
        used = Counter()
        for lease in self.leases.values():
            if lease.running:
                used[lease.batch.user.partition("@")[0]] += lease.ad["Cpus"]
        return used

    def running(self, batch):
        return [lease for lease in self.leases.values() if lease.batch is batch and lease.running]

    def finish_all(self, batch=None):
        for lease in [lease for lease in self.leases.values() if lease.running and batch in (None, lease.batch)]:
            self.finish(lease)
        return self.run()

    # The schedd

    def report(self, batch):
        if batch.group is None and batch.idle:
            batch.group, batch.answered = next(self.numbers), 0
            self.groups[batch.group] = batch
        if batch.group:
            first = (batch.cluster, batch.started)
            demand = Demand(batch.group, batch.idle, batch.answered, first, batch.wire, batch.user, batch.priority)
            self.core.demands(LINK, Demands(SCHEDD, [demand]))
            if not batch.idle:
                del self.groups[batch.group]
                batch.group = None

    def obey(self, message):
        if isinstance(message, Significant):
            self.core.regrouped(LINK)
        elif isinstance(message, HandBack):
            for lease in filter(None, map(self.leases.get, message.claims)):
                lease.asked = True
                if not lease.running:
                    self.release(lease)
        elif message.group in self.groups:
            self.groups[message.group].answered += 1
            self.claim(message, self.groups[message.group])
        else:
            self.core.declined(LINK, Declined(message.claim))

    def start(self, lease, batch):
        batch.first_start = batch.first_start or self.now
        batch.longest_gap, batch.last_start = max(batch.longest_gap, self.now - batch.last_start), self.now
        rank = as_number(evaluate(Ad.from_wire(lease.ad)["Rank"], None, batch.ad))
        job = {"Activity": "Busy", "JobId": f"{batch.cluster}.{batch.started}", "JobPrio": batch.priority}
        self.tell(lease.name, job | {"CurrentRank": rank})
        batch.idle -= 1
        batch.started += 1
        lease.batch, lease.running, lease.run = batch, True, next(self.numbers)
        seconds = self.random.uniform(*batch.seconds) if isinstance(batch.seconds, tuple) else batch.seconds
        heapq.heappush(self.endings, (self.now + seconds, lease.run, lease))
        self.report(batch)

    def finish(self, lease):
        lease.running = False
        alike = [b for b in self.batches if b.idle and (b.user, b.wire) == (lease.batch.user, lease.batch.wire)]
        if alike and not lease.asked:
            self.start(lease, max(alike, key=lambda batch: batch.priority))
        elif lease.batch.keep_idle and not lease.asked:
            self.tell(lease.name, {"Activity": "Idle"}, dropped=["JobId", "JobPrio"])
        else:
            self.release(lease)

    # The startds

    def tell(self, name, attributes, **rest):
        self.core.advertise(Advertise([AdChange("Machine", name, attributes, **rest)]))

    def claim(self, match, batch):
        for victim in map(self.leases.__getitem__, match.preempts):
            self.release(victim)
            if victim.running:
                victim.batch.idle += 1
                victim.batch.evictions += 1
                self.report(victim.batch)
        parent = self.slots[match.slot]
        offered = Ad.from_wire(parent)
        assert parent["State"] == "Unclaimed"
        assert is_true(offered.evaluate("Requirements", batch.ad, self.now))
        assert is_true(batch.ad.evaluate("Requirements", offered, self.now))
        claimed = {
            "State": "Claimed",
            "PublicClaimId": match.claim,
            "RemoteUser": batch.user,
            "AccountingGroup": batch.user,
            "RemoteScheddName": SCHEDD,
            "ConcurrencyLimits": batch.wire.get("ConcurrencyLimits", ""),
        }
        if parent.get("PartitionableSlot"):
            name = f"slot1_{next(self.numbers)}@{parent['Machine']}"
            part = {"Cpus": batch.wire["RequestCpus"], "Memory": batch.wire["RequestMemory"], "Disk": 1024}
            ad = parent | claimed | part | {"DynamicSlot": True, "PartitionableSlot": False}
            self.resize(match.slot, ad, -1)
        else:
            name, ad = match.slot, parent | claimed
            parent["State"] = "Claimed"
        self.core.advertise(Advertise([AdChange("Machine", name, ad)], [match.claim]))
        self.leases[match.claim] = lease = Lease(match.claim, match.slot, name, batch, ad)
        self.start(lease, batch)

    def resize(self, name, part, sign):
        parent = self.slots[name]
        left = {resource: parent[resource] + sign * part[resource] for resource in ("Cpus", "Memory", "Disk")}
        parent.update(left)
        self.tell(name, left)

    def release(self, lease):
        del self.leases[lease.claim]
        if lease.name != lease.parent:
            self.tell(lease.name, {}, gone=True)
            self.resize(lease.parent, lease.ad, 1)
        else:
            self.slots[lease.name]["State"] = "Unclaimed"
            gone = [*(lease.ad.keys() - self.slots[lease.name].keys()), "JobId", "JobPrio", "CurrentRank"]
            self.tell(lease.name, {"State": "Unclaimed", "Activity": "Idle"}, dropped=gone)
