"""The negotiator among the real daemons."""

import pytest
from pools import EVICTED, EXECUTING, until

SHORT_JOBS = "executable = /bin/sleep\narguments = 0.1\n"


def cores_held(pool):
    rows = pool.rows("condor_userprio", "-allusers", "-af", "Name", "WeightedResourcesUsed")
    return {name.partition("@")[0]: float(cores) for name, cores in rows if "@" in name and float(cores)}


def test_factors_divide_the_pool_and_outlast_a_crash(start_pool):
    pool = start_pool("START = false")
    pool.run("condor_userprio", "-setfactor", "a@test", 3000)
    pool.kill("condor_negotiator")
    jobs = [pool.submit_script("await never", f"accounting_group_user = {user}\nqueue 4") for user in "ab"]
    until(lambda: pool.run("condor_userprio", check=False).returncode == 0)
    until(lambda: len(pool.rows("condor_status", "-submitter", "-af", "Name")) == 2)
    pool.configure("START = true")
    pool.run("condor_reconfig")
    until(lambda: sum(len(job.events(EXECUTING)) for job in jobs) == 4)
    assert cores_held(pool) == {"a": 1, "b": 3}


@pytest.mark.slow
@pytest.mark.parametrize("large", ["accounting_group_user = other", "priority = 1"])
def test_a_whole_machine_job_gets_past_a_stream_of_small_ones(start_pool, large):
    pool = start_pool()
    small = pool.submit(SHORT_JOBS + "queue 5000")
    small.event(EXECUTING, 8)
    pool.submit(f"executable = /bin/true\nrequest_cpus = 4\n{large}").wait()
    started = len(small.events(EXECUTING))
    small.event(EXECUTING, started + 8)
    assert started < 500 and not small.events(EVICTED)


@pytest.mark.slow
def test_idle_claims_go_to_a_job_that_needs_them(start_pool):
    pool = start_pool()
    pool.submit("executable = /bin/true\nkeep_claim_idle = 3600\nqueue 4").wait()
    assert cores_held(pool)
    pool.submit("executable = /bin/true\nrequest_cpus = 4").wait()


@pytest.mark.slow
def test_rank_evicts_just_enough_from_a_partitionable_slot(start_pool):
    pool = start_pool("RANK = TARGET.Member =?= true")
    guests = pool.submit_script("await never", "accounting_group_user = guest\nqueue 4")
    guests.event(EXECUTING, 4)
    members = pool.submit_script("await never", "accounting_group_user = member\n+Member = true\nqueue 3")
    members.event(EXECUTING, 3)
    assert cores_held(pool) == {"guest": 1, "member": 3} and len(guests.events(EVICTED)) == 3


@pytest.mark.slow
def test_a_better_priority_evicts(start_pool):
    pool = start_pool("PREEMPTION_REQUIREMENTS = RemoteUserPrio > 1.2 * TARGET.SubmitterUserPrio")
    pool.run("condor_userprio", "-setfactor", "a@test", 3000)
    first = pool.submit_script("await never", "accounting_group_user = a\nqueue 4")
    first.event(EXECUTING, 4)
    pool.submit_script("await never", "accounting_group_user = b\nqueue 4").event(EXECUTING, 3)
    assert cores_held(pool) == {"a": 1, "b": 3} and len(first.events(EVICTED)) == 3


@pytest.mark.slow
@pytest.mark.parametrize("daemon", ["condor_negotiator", "condor_collector"])
def test_quotas_and_limits_hold_across_a_restart(start_pool, daemon):
    pool = start_pool("GROUP_NAMES = g\nGROUP_QUOTA_DYNAMIC_g = 0.5\nDB_LIMIT = 1")
    pool.submit_script("await never", "accounting_group = g\naccounting_group_user = a\nqueue 4").event(EXECUTING, 2)
    pool.submit_script("await never", "accounting_group_user = b\nconcurrency_limits = db\nqueue 4").event(EXECUTING)
    pool.kill(daemon)
    pool.submit("executable = /bin/true").wait()
    until(lambda: cores_held(pool) == {"g.a": 2, "b": 1})


def test_one_cluster_may_be_charged_to_several_submitters(start_pool):
    pool = start_pool("START = false")
    pool.submit("executable = /bin/true\naccounting_group_user = $(who)\nqueue who in a, b, b")
    pool.submit("executable = /bin/true\naccounting_group_user = a\nqueue 3")
    wanted = [["a@test", "4"], ["b@test", "2"]]
    until(lambda: sorted(pool.rows("condor_status", "-submitter", "-af", "Name", "IdleJobs")) == wanted)
