from collections import Counter

import pytest
from simulation.pool import USERS, SimPool

from pool_daemons.analysis.diagnosis import refusal
from pool_daemons.classad import Ad
from pool_daemons.wire.requests import Selection

SMALL = {"RequestCpus": 1, "RequestMemory": 128, "JobMaterializeLimit": 1000}
ADA, GUEST = USERS


def run(broken, count, seconds, attributes=None):
    pool = SimPool(seed=1)
    for host in broken:
        pool.startds[host].is_broken = True
    pool.world.after(5, pool.submit, count, ADA, SMALL | (attributes or {}), [seconds])
    pool.world.run_until(10)
    pool.calm(6000)
    return pool, list(pool.schedd.disk.store.history(Selection(), "", forwards=True))


@pytest.mark.parametrize("seconds", [0.001, 1, 100])
def test_a_broken_worker_does_not_swallow_the_queue(seconds):
    pool, history = run(["worker0"], 200, seconds)
    assert Counter(job.lookup("exitcode") for job in history)[1] <= 30
    slot = pool.startds["worker0"].core.slots.roots["slot1@worker0"].ad
    assert slot["SetAsideFor"] == "ada"
    assert "in a row failed on worker0" in refusal(slot, Ad({"Owner": "ada"}))


def test_it_still_takes_other_users_jobs():
    pool, _ = run(["worker0"], 200, 1)
    pool.startds["worker0"].is_broken = False
    pool.submit(3, GUEST, SMALL | {"Requirements": ('TARGET.Machine == "worker0"',)}, [1])
    pool.world.run_until(pool.world.time + 30)
    assert not list(pool.schedd.core.queue)


def test_jobs_that_fail_everywhere_set_nothing_aside():
    pool, history = run(["worker0", "worker1", "worker2"], 200, 1)
    assert len(history) == 200 and not pool.schedd.core.suspects.bans


def test_a_retry_prefers_another_machine():
    retry_once = {"OnExitRemove": ("NumJobCompletions > 1 || ExitCode =?= 0",), "Rank": ('Machine == "worker0"',)}
    _, history = run(["worker0"], 3, 1, retry_once)
    assert [(job.lookup("numjobstarts"), job.lookup("exitcode")) for job in history] == [(2, 0)] * 3
