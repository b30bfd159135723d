"""SIMULATION_SEEDS=FIRST:LAST runs other seeds, or replays one."""

import os
from collections import Counter

import pytest
from simulation.pool import USERS, SimPool, simulate
from simulation.world import EPOCH

from pool_daemons.negotiator.policy import Policy
from pool_daemons.negotiator.priorities import change_account
from pool_daemons.wire.requests import SetPriority

FIRST, LAST = map(int, os.environ.get("SIMULATION_SEEDS", "1:60").split(":"))


@pytest.mark.parametrize("seed", range(FIRST, LAST + 1))
def test_every_job_ends_once_whatever_fails(seed):
    simulate(seed)


def test_a_seed_replays_exactly():
    assert simulate(7).journal == simulate(7).journal


def test_without_faults_each_job_runs_once():
    pool = SimPool(seed=1)
    pool.storm(submits=20, acts=0, faults=0)
    pool.calm()
    pool.check()
    assert +pool.starts == dict.fromkeys(pool.accepted, 1)


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_a_thousand_hosts():
    pool = SimPool(seed=1, hosts=1000)
    pool.world.after(1, pool.submit, 3000)
    pool.storm(faults=100)
    pool.calm()
    pool.check()
    assert len(pool.accepted) > 3000


@pytest.mark.parametrize(("factor", "promised"), [(1000, 1 / 2), (4000, 2 / 3)])
def test_reused_claims_still_give_each_user_the_promised_share(factor, promised):
    """Usage settles where it is inversely proportional to itself times the factor."""
    pool = SimPool(seed=3)
    pool.negotiator.core.configure(Policy(half_life=60))
    change_account(pool.negotiator.core.ledger, SetPriority("factor", "guest@test", factor), EPOCH)
    steady = {"RequestCpus": 1, "RequestMemory": 128, "JobPrio": 0, "JobMaterializeLimit": 40}
    for start, user in zip((1, 50), USERS, strict=True):
        pool.world.after(start, pool.submit, 1500, user, steady, [5, 10, 15])
    pool.world.run_until(400)
    before = Counter(pool.starts)
    pool.world.run_until(1200)
    started = Counter(job.partition(".")[0] for job in pool.starts - before)
    assert started["1"] / started.total() == pytest.approx(promised, rel=0.05)
