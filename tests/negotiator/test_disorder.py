"""Events in any order, late, repeated or never, as faults elsewhere in the pool produce them."""

import itertools
import random

import pytest
from negotiator.model import START, expr, job_ad, policy, slot_ad

from pool_daemons.negotiator.core import Matchmaker
from pool_daemons.wire.matching import AdChange, Advertise, Declined, Demand, Demands, Match, Significant

COMMON = "DB_LIMIT = 2\nPRIORITY_HALFLIFE = 50\nPREEMPTION_REQUIREMENTS = true\n"
POLICIES = [policy(COMMON), policy(COMMON + "GROUP_NAMES = g\nGROUP_QUOTA_g = 3")]
USERS = ("a@test", "g.b@test", "g.c@test")
LINKS = ("one", "two")


class Disorder:
    def __init__(self, seed):
        self.draw = random.Random(seed)
        self.numbers = itertools.count(1)
        ticks = itertools.count()
        self.core = Matchmaker(POLICIES[0], stopwatch=lambda: next(ticks) / 500)
        self.now = START
        self.groups = {link: {} for link in LINKS}  # each has its idle count, and the Matches received and answered
        self.matches = {}

    def step(self):
        usual = [self.machine, self.claim, self.claim, self.claim, self.job, self.demand, self.recount, self.answer]
        rare = [self.core.collector_lost, self.lose_schedd, self.reload]
        self.draw.choice(rare if self.draw.random() < 0.02 else usual)()
        if self.draw.random() < 0.6:
            self.decide(self.draw.choice([0, 0, 0, 0.3, 6]))

    def decide(self, after):
        self.now += after
        for link, message in self.core.decide(self.now):
            if isinstance(message, Significant):
                self.core.regrouped(link)
            elif isinstance(message, Match):
                assert message.claim not in self.matches
                self.matches[message.claim] = link
                counts = self.groups[link][message.group]
                counts["received"] += 1
                assert counts["received"] - counts["answered"] <= counts["idle"]
        wake = self.core.next_wake()
        assert wake is None or wake >= self.now

    def tell(self, name, ad, gone=False):
        self.core.advertise(Advertise([AdChange("Machine", name, ad, gone=gone)]))

    def machine(self):
        name = self.draw.choice("xyz")
        ad = slot_ad(name, 4, partitionable=True, Rank=expr("TARGET.Liked")) | {"Cpus": self.draw.randint(0, 4)}
        self.tell(name, ad, gone=self.draw.random() < 0.1)

    def claim(self):
        machine, dynamic = self.draw.choice("xyz"), self.draw.random() < 0.8
        ad = slot_ad(machine, self.draw.randint(1, 2), DynamicSlot=dynamic, State="Claimed", Activity="Busy")
        ad["PublicClaimId"] = self.draw.choice([*list(self.matches)[-3:], f"old{next(self.numbers)}"])
        ad |= {"AccountingGroup": self.draw.choice(USERS), "RemoteScheddName": self.draw.choice(LINKS)}
        ad |= {"ConcurrencyLimits": self.draw.choice(["", "", "", "db"]), "CurrentRank": self.draw.randint(0, 1)}
        self.tell(f"{machine}{self.draw.randint(1, 4)}", ad, gone=self.draw.random() < 0.35)

    def job(self):
        ad = self.draw.choice([{"Activity": "Idle"}, {"Activity": "Busy", "JobId": f"{next(self.numbers)}.0"}])
        self.tell(f"{self.draw.choice('xyz')}{self.draw.randint(1, 4)}", ad)

    def demand(self):
        link, number, idle = self.draw.choice(LINKS), next(self.numbers), self.draw.randint(1, 3)
        requirements = self.draw.choice(["true", "time() % 2 == 0", 'TARGET.Machine == "x"'])
        limits, liked = self.draw.choice(["", "db", "db:2"]), self.draw.randint(0, 1)
        ad = job_ad(self.draw.randint(1, 4), 128, requirements, ConcurrencyLimits=limits, Liked=liked)
        self.groups[link][number] = {"idle": idle, "received": 0, "answered": 0}
        demand = Demand(number, idle, 0, (number, 0), ad, self.draw.choice(USERS), self.draw.randint(0, 1))
        self.core.demands(link, Demands(link, [demand]))

    def recount(self):
        link = self.draw.choice(LINKS)
        if self.groups[link]:
            number, counts = self.draw.choice(list(self.groups[link].items()))
            counts.update(idle=self.draw.choice([0, 0, 1, 2]), answered=counts["received"])
            self.core.demands(link, Demands(link, [Demand(number, counts["idle"], counts["answered"], (number, 0))]))
            if not counts["idle"]:
                del self.groups[link][number]

    def answer(self):
        for claim, link in list(self.matches.items())[-3:]:
            if self.draw.random() < 0.5:
                self.core.advertise(Advertise([], [claim]))
            if self.draw.random() < 0.3:
                self.core.declined(link, Declined(claim, self.draw.random() < 0.5))

    def lose_schedd(self):
        link = self.draw.choice(LINKS)
        self.core.schedd_lost(link)
        self.groups[link].clear()

    def reload(self):
        self.core.configure(self.draw.choice(POLICIES))


@pytest.mark.parametrize("seed", [0, 1, 2, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(3, 20))])
def test_no_group_gets_more_than_it_asked_for_and_the_books_balance(seed):
    pool = Disorder(seed)
    for _ in range(800):
        pool.step()
    assert len(pool.matches) > 10
    core = pool.core
    for link in LINKS:
        core.schedd_lost(link)
    core.collector_lost()
    core.advertise(Advertise([]))
    for _ in range(3):
        pool.decide(after=100)
    ledger = core.ledger
    holders = [holder for each in ledger.submitters.values() for holder in (each, *each.path)]
    assert {(holder.slots, holder.weight, holder.coming) for holder in holders} == {(0, 0, 0)}
    assert not any(account.slots for account in ledger.accounts.values())
    assert not ledger.limits_in_use and not ledger.set_aside and core.next_wake() is None
