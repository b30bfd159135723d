"""A short scenario is run again for each step of each daemon and helper, with one fault at that step.

SIMULATION_STEP=N replays one step.
"""

import os

import pytest
from simulation.manager import COLLECTOR, NEGOTIATOR
from simulation.pool import RELINKED, SELF_CHECKPOINTING, USERS, SimPool, parallel
from simulation.storms import cut_link, cut_power, inflict, kill, reset_connections
from simulation.world import NOTICE_SECONDS

from pool_daemons.negotiator.visits import REMINDER_SECONDS

ADA, GUEST = USERS
FIXED = {"ShouldTransferFiles": "YES", "RequestCpus": 1, "RequestMemory": 128, "JobPrio": 0, "KeepClaimIdle": 0}
FIXED |= {"JobLeaseDuration": 20, "JobMaterializeLimit": 100}
JOB_SECONDS = 0.2
BEGIN = 0.1
# A killed daemon is back at once. An absent host stays away until its leases have run out.
OUTAGES = {kill: 0.05, reset_connections: 1, cut_power: 3, cut_link: 110}
RECOVERY_SECONDS = 3  # of simulated time


def plain_jobs(pool):
    pool.submit(3, ADA, FIXED | {"JobMaterializeLimit": 2}, [JOB_SECONDS])
    pool.submit(1, GUEST, FIXED | {"ShouldTransferFiles": "NO", "RequestCpus": 2}, [JOB_SECONDS], host=1)


def checkpoints(pool):
    def steer(action):
        core = pool.schedd.core
        pool.schedd.later(0, pool.schedd.feed, lambda: [core.actions.steer(job, action) for job in list(core.queue)])

    pool.submit(1, ADA, FIXED | SELF_CHECKPOINTING | {"RequestCpus": 2}, [JOB_SECONDS])
    pool.submit(1, ADA, FIXED | RELINKED, [2 * JOB_SECONDS])
    pool.world.after(0.5 * JOB_SECONDS, steer, "checkpoint")
    pool.world.after(1.7 * JOB_SECONDS, steer, "vacate")


def rival_gangs(pool):
    """The pool has four cores, so neither can start while the other holds two."""
    for host, user in enumerate(USERS):
        files = {"ShouldTransferFiles": "YES" if host else "NO"}
        pool.submit(1, user, FIXED | files | parallel(3, waits=not host), [JOB_SECONDS], host)


def play(scenario):
    pool = SimPool(seed=1, hosts=2, cpus=2)
    pool.world.lateness = 0
    pool.world.after(BEGIN, scenario, pool)
    return pool


def finish(pool):
    """Returns when the last job ended."""
    pool.world.run_until(BEGIN)
    pool.world.run_until(1000, pool.is_empty)
    ended = pool.world.time
    pool.world.run_until(ended + 2)
    return ended


HELPERS = ["shadow@submit0", "starter@worker0", "starter@worker1"]
DAEMONS = [COLLECTOR, NEGOTIATOR, "schedd@submit0", "schedd@submit1", "startd@worker0", "startd@worker1"]


def cases():
    for scenario in plain_jobs, checkpoints, rival_gangs:
        for fault in OUTAGES:
            for name in DAEMONS + HELPERS * (fault is kill):
                marks = [pytest.mark.slow] + [pytest.mark.ci] * (fault is kill)
                is_quick = fault is kill and scenario is plain_jobs
                yield pytest.param(scenario, fault, name, marks=[] if is_quick else marks)


@pytest.mark.timeout(900)
@pytest.mark.parametrize(("scenario", "fault", "name"), list(cases()))
def test_a_fault_at_any_step(scenario, fault, name):
    undisturbed = play(scenario)
    usual = finish(undisturbed)
    undisturbed.check()
    steps = range(1, undisturbed.world.steps[name] + 1)
    assert steps
    for step in [int(os.environ["SIMULATION_STEP"])] if "SIMULATION_STEP" in os.environ else steps:
        pool = play(scenario)
        pool.world.traps[name, step] = lambda pool=pool: inflict(pool, fault, name, OUTAGES[fault])
        with pool.explained(f"this test with SIMULATION_STEP={step}"):
            ended = finish(pool)
            assert not pool.world.traps
            if fault is kill:
                assert ended < usual + RECOVERY_SECONDS
            pool.calm(afterwards=OUTAGES[fault] + REMINDER_SECONDS + NOTICE_SECONDS * (fault is not kill))
            pool.check()
            assert not pool.schedd.disk.saved, "a checkpoint was left in the spool"


def test_a_starter_that_dies_with_many_jobs_arriving_does_not_close_its_host():
    pool = SimPool(seed=1, hosts=1, cpus=8)
    pool.world.lateness = 0
    pool.world.after(BEGIN, pool.submit, 8, ADA, FIXED, [JOB_SECONDS])
    startd = pool.startds["worker0"]
    pool.world.run_until(1, lambda: sum(run.stage == "preparing" for run in startd.core.runs.by_scratch.values()) > 5)
    assert sum(run.stage == "preparing" for run in startd.core.runs.by_scratch.values()) > 5
    startd.acting = startd.core.runs.starters["ada"]
    startd.kill_helper()
    assert finish(pool) < RECOVERY_SECONDS
    pool.check()
