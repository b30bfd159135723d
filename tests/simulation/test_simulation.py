"""SIMULATION_SEEDS=FIRST:LAST runs other seeds, or replays one."""

import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from simulation.manager import NEGOTIATOR
from simulation.pool import USERS, SimPool
from simulation.storms import simulate, storm
from simulation.world import EPOCH

from pool_daemons.negotiator.policy import Policy
from pool_daemons.negotiator.priorities import change_account
from pool_daemons.wire.requests import SetPriority

if chosen := os.environ.get("SIMULATION_SEEDS"):
    first, last = map(int, chosen.split(":"))
    SEEDS = list(range(first, last + 1))
else:
    SEEDS = [*range(1, 21), *(pytest.param(seed, marks=[pytest.mark.slow, pytest.mark.ci]) for seed in range(21, 301))]


@pytest.mark.parametrize("seed", SEEDS)
def test_every_job_ends_once_whatever_fails(seed):
    simulate(seed)


def test_a_seed_replays_exactly_in_another_process():
    script = "from simulation.storms import simulate; print(*simulate(7).world.journal, sep='\\n')"
    replay = subprocess.run(
        [sys.executable, "-c", script], cwd=Path(__file__).parents[1], capture_output=True, text=True
    )
    assert replay.stdout.splitlines() == simulate(7).world.journal


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_without_faults_each_job_runs_once(seed):
    pool = SimPool(seed)
    storm(pool, submits=20, acts=0, faults=0)
    pool.calm()
    pool.check()
    assert pool.witness.starts == {(host, job): 1 for host, disk in pool.disks.items() for job in disk.accepted}


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_a_thousand_hosts():
    pool = SimPool(seed=1, hosts=1000)
    all_at_once = {"JobMaterializeLimit": 3000}  # left to chance, they might run two at a time
    pool.world.after(1, pool.submit, 3000, USERS[0], all_at_once, [0.001, 1, 10, 150])
    storm(pool, faults=100)
    pool.calm()
    pool.check()
    assert len(pool.schedd.disk.accepted) >= 3000


@pytest.mark.parametrize(("factor", "promised"), [(1000, 1 / 2), (4000, 2 / 3)])
def test_reused_claims_still_give_each_user_the_promised_share(factor, promised):
    """Usage settles where it is inversely proportional to itself times the factor."""
    pool = SimPool(seed=3)
    matchmaker = pool.daemons[NEGOTIATOR].core
    matchmaker.configure(Policy(half_life=60))
    change_account(matchmaker.ledger, SetPriority("factor", "guest@test", factor), EPOCH)
    steady = {"RequestCpus": 1, "RequestMemory": 128, "JobPrio": 0, "JobMaterializeLimit": 40}
    for start, user in zip((1, 50), USERS, strict=True):
        pool.world.after(start, pool.submit, 1500, user, steady, [5, 10, 15])
    cores = Counter()  # not jobs, since a static slot has two
    for moment in range(400, 1200):
        pool.world.run_until(moment)
        for run in (run for startd in pool.startds.values() for run in startd.running.values()):
            cores[run.job.lookup("owner")] += run.claim.slot.ad["Cpus"]
    assert cores["ada"] / cores.total() == pytest.approx(promised, rel=0.05)
