import asyncio
import random

import pytest

from pool_daemons.classad import Ad
from pool_daemons.daemon.listing import constraint_test
from pool_daemons.schedd.job import HIDDEN, Cluster, Job
from pool_daemons.schedd.sieve import Sieve

VALUES = [0, 1, 2, 7, "a", "A", True, 1.0, -0.0, HIDDEN, ("B + 1",), ("ProcId",)]
CLAUSES = [
    *("JobStatus == 1", "JobStatus == 5"),
    *("A == 1", "A =?= 1", "A % 2 == 1", "A > B", "A is undefined", 'B == "a"', "MY.C", "TARGET.A is undefined"),
    *("ProcId < 9", "ClusterId == 2", "A / 2 == 0.5", 'eval("A") == 1', "isBoolean(A)", "true", "A == 1 || C == 2"),
]


def cluster_of(number, chance):
    shared = {name: chance.choice(VALUES) for name in "ABC" if chance.random() < 0.7}
    cluster = Cluster(number, 1, Ad.from_wire({**shared, "ClusterId": number, "JobStatus": 1}))
    pools = {
        name: chance.choice([VALUES[:4], VALUES[:6], VALUES]) for name in chance.sample("AbC", chance.randint(0, 3))
    }
    for proc in range(40):
        own = {name: chance.choice(values) for name, values in pools.items() if chance.random() < 0.8}
        own |= {"JobStatus": 5} if number % 2 and proc % 3 else {}
        job = cluster.jobs[proc] = Job(cluster, proc, cluster.respelled(own))
        cluster.counts[job.status] += 1
    return cluster


@pytest.mark.parametrize("seed", range(10))
def test_the_sieve_never_loses_a_match(seed):
    chance, ruled_out = random.Random(seed), 0
    for _ in range(30):
        constraint = " && ".join(f"({clause})" for clause in chance.sample(CLAUSES, chance.randint(1, 3)))
        sieve, test = Sieve(None, constraint, lambda *_: True), constraint_test(constraint)
        for cluster in (cluster_of(number, chance) for number in range(5)):
            likely = asyncio.run(sieve.jobs(cluster, None))
            assert list(filter(test, likely)) == list(filter(test, cluster.jobs.values())), constraint
            ruled_out += len(cluster.jobs) - len(likely)
    assert ruled_out > 1000


def test_it_does_not_look_at_what_the_caller_may_not_see():
    cluster = cluster_of(1, random.Random(1))
    assert len(asyncio.run(Sieve(None, "A == 12345", lambda _, key: key != "a").jobs(cluster, None))) == 40
