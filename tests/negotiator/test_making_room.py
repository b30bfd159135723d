"""Claims asked back, room reserved and jobs evicted."""

import pytest
from negotiator.model import FOREVER, SCHEDD, Feed, Pool, expr, job_ad, slot_ad

from pool_daemons.wire.matching import HandBack

OWN_GROUP_FIRST = expr('10 * (TARGET.Workgroup =?= "optics")')
BY_PRIORITY = "PRIORITY_HALFLIFE = 100\nPREEMPTION_REQUIREMENTS = RemoteUserPrio > TARGET.SubmitterUserPrio * 1.2\n"


@pytest.fixture(params=["static", "machine"])
def add_slots(request):
    return getattr(Pool, request.param)


def test_a_lone_users_claims_are_left_alone(add_slots):
    pool = Pool()
    add_slots(pool, "m", 8)
    pool.submit("a", requirements="false")
    pool.submit("a", 400, seconds=(1, 2))
    pool.submit("a", 400, seconds=(1, 2), priority=-1, memory=256)
    pool.run(60)
    assert (pool.said["Match"], pool.said["HandBack"]) == (8, 0)


def test_a_newcomer_gets_a_share_as_jobs_end_and_then_nothing_changes_hands(add_slots):
    pool = Pool()
    add_slots(pool, "m", 8)
    first = pool.submit("a", 9999, seconds=(1, 2))
    pool.run(3).submit("b", 9999, seconds=(1, 2))
    assert pool.run(2).cores() == {"a": 4, "b": 4} and not first.evictions
    matches = pool.run(5).said["Match"]
    assert pool.run(100).said["Match"] == matches


def test_one_slot_is_not_kept_by_whoever_came_first():
    pool = Pool()
    pool.static("m", 1)
    pool.submit("a", 9999, seconds=0.5)
    late = pool.run(1).submit("b", seconds=1)
    assert pool.run(0.5) and late.started == 1


def test_a_newcomer_does_not_wait_for_the_longest_jobs():
    pool = Pool()
    pool.machine("m", 64)
    pool.submit("a", 1, seconds=30)
    pool.submit("a", 9999, seconds=FOREVER)
    late = pool.run(1).submit("b")
    assert pool.run(30) and late.started == 1


def test_only_claims_that_the_waiting_job_could_use_are_asked_back():
    pool = Pool()
    pool.static("usable", 2)
    pool.static("other", 2)
    pool.submit("a", 99)
    pool.run(1).submit("b", requirements='TARGET.Machine == "usable"')
    assert {lease.ad["Machine"] for lease in pool.run().leases.values() if lease.asked} == {"usable"}


def test_a_returning_schedd_is_asked_again():
    feed = Feed()
    claimed = {"State": "Claimed", "PublicClaimId": "c", "AccountingGroup": "b@test", "RemoteScheddName": SCHEDD}
    feed.slot("s@m", **slot_ad("m", **claimed))
    for _ in range(2):
        feed.want(job_ad())
        assert feed.decide() == [HandBack(["c"])]
        assert feed.decide(after=60) == []
        feed.core.schedd_lost("link")


@pytest.mark.parametrize(("user", "cpus"), [("b", 1), ("a", 4), ("b", 4)])
def test_idle_claims_are_handed_back_at_once(user, cpus):
    pool = Pool()
    pool.machine("m", 4)
    pool.submit("a", 4, seconds=1, keep_idle=True)
    waiting = pool.run(100).submit(user, cpus=cpus)
    assert len(pool.leases) == 4
    pool.run()
    assert waiting.started == 1 and len(pool.leases) == 5 - cpus


def test_a_claim_that_falls_idle_goes_to_a_job_already_waiting():
    pool = Pool()
    pool.core.ledger.account("b@test").factor = 1e9
    pool.machine("m", 1)
    pool.submit("a", seconds=2, keep_idle=True)
    waiting = pool.run(1).submit("b")
    assert pool.run(1) and waiting.started == 1


def test_an_urgent_large_job_goes_before_its_owners_small_ones():
    pool = Pool()
    pool.machine("m", 4)
    small = pool.submit("a", 99, seconds=(3, 5))
    large = pool.run(1).submit("a", cpus=4, priority=1)
    pool.run(4)
    assert (large.started, small.started) == (1, 4)


def test_an_older_large_job_is_not_starved_by_newer_small_ones():
    pool = Pool()
    pool.machine("m", 4)
    pool.submit("a", 4, seconds=(50, 100))
    large = pool.run(1).submit("a", cpus=4, seconds=1)
    pool.submit("a", 9999, seconds=(50, 100))
    assert pool.run(400) and large.started == 1


def test_a_small_job_uses_room_that_a_large_one_does_not_need():
    pool = Pool()
    pool.machine("m", 4)
    pool.submit("a", cpus=3)
    pool.run(1).submit("b", cpus=2)
    small = pool.run(1).submit("a")
    assert pool.run() and small.started == 1


def test_cores_do_not_stay_idle_behind_jobs_that_never_end():
    pool = Pool()
    pool.machine("m", 8)
    pool.submit("a", 2, seconds=FOREVER)
    pool.submit("a", 99999, seconds=(20, 40))
    pool.run(1).submit("b", cpus=8)
    pool.run(3000)
    assert pool.core_seconds["a"] > 0.99 * 8 * 3000


def test_a_reservation_ends_with_its_job():
    pool = Pool()
    pool.machine("m", 4)
    pool.submit("a", 3)
    large = pool.run(1).submit("b", cpus=4)
    small = pool.run(1).submit("a")
    assert pool.run() and small.started == 0
    large.idle = 0
    pool.report(large)
    assert pool.run() and small.started == 1


def test_a_machine_evicts_a_guest_for_its_own_group_and_does_not_give_the_slot_back(add_slots):
    pool = Pool()
    add_slots(pool, "m", 2, Rank=OWN_GROUP_FIRST)
    guests = pool.submit("guest", 2)
    pool.run(1).submit("member", 99, seconds=(1, 2), Workgroup="optics")
    assert pool.run().cores() == {"member": 2}
    assert pool.run(60).cores() == {"member": 2} and guests.evictions == 2


def test_nobody_is_evicted_while_a_slot_is_free_or_preemption_is_off(add_slots):
    for config, cores in (("", 2), ("NEGOTIATOR_CONSIDER_PREEMPTION = false", 1)):
        pool = Pool(config)
        add_slots(pool, "m", cores, Rank=OWN_GROUP_FIRST)
        guest = pool.submit("guest")
        pool.run(1).submit("member", Workgroup="optics")
        assert pool.run(60) and guest.evictions == 0


def test_only_as_many_jobs_are_evicted_as_make_the_room():
    pool = Pool()
    pool.machine("m", 8, Rank=OWN_GROUP_FIRST)
    guests = pool.submit("guest", 7)
    pool.run(1).submit("member", cpus=4, Workgroup="optics")
    assert pool.run().cores() == {"guest": 4, "member": 4} and guests.evictions == 3


def test_one_large_eviction_serves_several_small_jobs():
    pool = Pool()
    pool.machine("m", 8, Rank=OWN_GROUP_FIRST)
    guests = pool.submit("guest", 2, cpus=4)
    pool.run(1).submit("member", 4, Workgroup="optics")
    assert pool.run().cores() == {"guest": 4, "member": 4} and guests.evictions == 1


def test_a_better_priority_evicts_up_to_its_share_and_only_if_allowed(add_slots):
    for config, expected in (("PRIORITY_HALFLIFE = 100", {"a": 8}), (BY_PRIORITY, {"a": 2, "b": 6})):
        pool = Pool(config)
        add_slots(pool, "m", 8)
        pool.submit("a", 8)
        pool.run(20).submit("b", 8)  # by now a's priority is three times b's
        assert pool.run().cores() == expected


def test_preemption_rank_chooses_the_victim():
    pool = Pool(BY_PRIORITY + "PREEMPTION_RANK = MY.SlotID == 3")
    pool.static("m", 4)
    pool.submit("a", 4)
    late = pool.run(50).submit("b")
    assert [lease.name for lease in pool.run().running(late)] == ["slot3@m"]


def test_priority_never_evicts_a_job_that_the_machine_prefers():
    pool = Pool(BY_PRIORITY)
    pool.static("m", 4, Rank=OWN_GROUP_FIRST)
    pool.submit("member", 4, Workgroup="optics")
    pool.run(500).submit("guest", 4)
    assert pool.run(60).cores() == {"member": 4}


def test_an_eviction_under_way_is_not_repeated():
    feed = Feed()
    claimed = {"State": "Claimed", "Activity": "Busy", "PublicClaimId": "c", "AccountingGroup": "b@test"}
    feed.slot("s@m", **slot_ad("m", Rank=OWN_GROUP_FIRST, CurrentRank=0.0, **claimed))
    feed.want(job_ad(Workgroup="optics"), idle=5)
    assert [match.preempts for match in feed.decide()] == [["c"]]
    assert feed.decide(after=10) == []
    feed.slot("s@m", Activity="Retiring")
    assert feed.decide(after=100) == []
