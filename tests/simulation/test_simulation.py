"""SIMULATION_SEEDS=FIRST:LAST runs other seeds, or replays one."""

import os

import pytest
from simulation.pool import SimPool, simulate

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
    assert pool.starts == dict.fromkeys(pool.accepted, 1)


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_a_thousand_hosts():
    pool = SimPool(seed=1, hosts=1000)
    pool.world.after(1, pool.submit, 3000)
    pool.storm(faults=100)
    pool.calm()
    pool.check()
    assert len(pool.accepted) > 3000
