"""Priorities, quotas and concurrency limits."""

import pytest
from negotiator.model import Feed, Pool, job_ad, policy, slot_ad

from pool_daemons.errors import PoolError
from pool_daemons.negotiator.limits import parse_limits

QUOTAS = "GROUP_NAMES = red, blue\nGROUP_QUOTA_red = 6\nGROUP_QUOTA_blue = 2\n"


def filled(config, cpus, **jobs):
    """The cores that each submitter gets when all are waiting as the machine appears."""
    pool = Pool(config)
    for user, count in jobs.items():
        pool.submit(user.replace("__", "."), count)
    pool.machine("m", cpus)
    return pool.run().cores()


def test_free_slots_are_shared_in_inverse_proportion_to_the_factors():
    pool = Pool()
    pool.core.ledger.account("a@test").factor = 3000
    pool.submit("a", 8)
    pool.submit("b", 8)
    pool.static("m", 8)
    assert pool.run().cores() == {"a": 2, "b": 6}


def test_a_share_that_is_not_wanted_goes_to_the_others():
    assert filled("", 12, a=2, b=99, c=99) == {"a": 2, "b": 5, "c": 5}


def test_nice_jobs_take_only_what_is_left():
    assert filled("", 8, a=6, **{"nice-user__a": 9}) == {"a": 6, "nice-user.a": 2}


def test_past_use_counts_and_fades():
    pool = Pool("PRIORITY_HALFLIFE = 100")
    pool.machine("m", 8)
    pool.submit("a", 8, seconds=100)
    ledger = pool.run(100).core.ledger
    assert ledger.priority(ledger.submitter("a@test"), pool.now) == pytest.approx(1000 * (0.5 + 8) / 2)
    assert ledger.priority(ledger.submitter("a@test"), pool.now + 100) == pytest.approx(1000 * (0.5 + 8) / 4)
    assert ledger.priority(ledger.submitter("a@test"), pool.now + 9999) == 500
    pool.submit("a", 8)
    pool.submit("b", 8)
    assert pool.run().cores() == {"a": 1, "b": 7}


@pytest.mark.parametrize(
    ("config", "jobs", "expected"),
    [
        (QUOTAS, {"red__a": 99, "blue__b": 99, "c": 99}, {"red.a": 6, "blue.b": 2, "c": 8}),
        (QUOTAS, {"RED__a": 99, "red__b": 99}, {"RED.a": 3, "red.b": 3}),
        (QUOTAS, {"c": 99}, {"c": 16}),
        (QUOTAS + "GROUP_ACCEPT_SURPLUS = true", {"red__a": 99, "blue__b": 99}, {"red.a": 12, "blue.b": 4}),
        (QUOTAS + "GROUP_ACCEPT_SURPLUS_blue = true", {"red__a": 99, "blue__b": 99}, {"red.a": 6, "blue.b": 10}),
        (QUOTAS + "GROUP_AUTOREGROUP = true\nGROUP_AUTOREGROUP_red = false", {"red__a": 99}, {"red.a": 6}),
        ("GROUP_NAMES = g\nGROUP_QUOTA_DYNAMIC_g = 0.25", {"g__a": 99}, {"g.a": 4}),
        ("GROUP_NAMES = g\nGROUP_QUOTA_DYNAMIC_g = 0.01", {"g__a": 99}, {"g.a": 1}),
        (
            "GROUP_NAMES = g h\nGROUP_QUOTA_DYNAMIC_g = 0.9\nGROUP_QUOTA_DYNAMIC_h = 0.3",
            {"g__a": 99},
            {"g.a": 12},
        ),
        (
            "GROUP_NAMES = g h\nGROUP_QUOTA_g = 24\nGROUP_QUOTA_h = 8\nNEGOTIATOR_ALLOW_QUOTA_OVERSUBSCRIPTION = false",
            {"g__a": 99},
            {"g.a": 12},
        ),
        (
            "GROUP_NAMES = g, g.x, g.y\nGROUP_QUOTA_g = 8\nGROUP_QUOTA_DYNAMIC_g.x = 0.25\n"
            "GROUP_QUOTA_DYNAMIC_g.y = 0.75\nGROUP_ACCEPT_SURPLUS_g.x = true",
            {"g__x__a": 99, "g__y__b": 1},
            {"g.x.a": 7, "g.y.b": 1},
        ),
    ],
)
def test_quotas(config, jobs, expected):
    assert filled(config, 16, **jobs) == expected


def test_a_group_at_its_quota_shares_it_with_a_new_member():
    pool = Pool(QUOTAS)
    pool.machine("m", 16)
    pool.submit("red.a", 999, seconds=(1, 2))
    pool.run(5).submit("red.b", 999, seconds=(1, 2))
    assert pool.run(10).cores() == {"red.a": 3, "red.b": 3}


def test_a_new_quota_takes_effect_on_reload():
    pool = Pool(QUOTAS)
    pool.machine("m", 16)
    pool.submit("blue.a", 99)
    pool.run().core.configure(policy(QUOTAS + "GROUP_QUOTA_blue = 5"))
    assert pool.run().cores() == {"blue.a": 5}


def test_a_limit_holds_and_blocks_no_later_job():
    pool = Pool("LICENCE_LIMIT = 5")
    pool.machine("m", 8)
    limited = pool.submit("a", 4, ConcurrencyLimits="Licence:2")
    free = pool.submit("a", 2)
    pool.run()
    assert (limited.started, free.started) == (2, 2)
    assert pool.finish_all(free).said["HandBack"] == 0 and limited.started == 2


def test_a_limit_is_shared_between_submitters():
    pool = Pool("LICENCE_LIMIT = 2")
    pool.machine("m", 8)
    pool.submit("a", 999, seconds=(1, 2), ConcurrencyLimits="licence")
    pool.run(5).submit("b", 999, seconds=(1, 2), ConcurrencyLimits="licence")
    assert pool.run(10).cores() == {"a": 1, "b": 1}


def test_an_idle_claim_gives_up_its_limit():
    pool = Pool("LICENCE_LIMIT = 1")
    pool.machine("m", 8)
    pool.submit("a", seconds=1, keep_idle=True, ConcurrencyLimits="licence")
    pool.run(2).submit("b", ConcurrencyLimits="licence")
    assert pool.run().cores() == {"b": 1}


def test_limits_hold_while_the_collector_is_relearning_the_pool():
    feed = Feed("LICENCE_LIMIT = 1")
    claimed = {"State": "Claimed", "PublicClaimId": "c", "AccountingGroup": "b@test", "ConcurrencyLimits": "licence"}
    feed.slot("s@busy", **slot_ad("busy", **claimed))
    feed.core.collector_lost()
    feed.slot("s@free", **slot_ad("free"))
    feed.want(job_ad(ConcurrencyLimits="licence"))
    assert feed.offered() == feed.offered(after=59) == []
    assert feed.offered(after=1) == ["s@free"]


def test_limits_are_read_from_the_configuration():
    read = policy(
        "DB_LIMIT = 2 * 2\nsw.cad_LIMIT = 1\nCONCURRENCY_LIMIT_DEFAULT = 9\nCONCURRENCY_LIMIT_DEFAULT_SW = 3\n"
        "TYPO_LIMIT = many"
    )
    names = ("db", "sw.cad", "sw.other", "sw", "unnamed", "typo")
    assert [read.limit(name) for name in names] == [4, 1, 3, 9, 9, 0]
    [warning] = read.warnings
    assert "line 5" in warning and "TYPO_LIMIT" in warning


def test_a_job_cannot_count_for_less_than_nothing():
    assert parse_limits("a:-3, B:0.5 c:nan,d:x,b") == (("a", 1), ("b", 1.5), ("c", 1), ("d", 1))


@pytest.mark.parametrize(
    ("config", "clue"),
    [
        ("PRIORITY_HALFLIFE = 0", "more than zero"),
        ("GROUP_NAMES = a.b", "Add a to GROUP_NAMES"),
        ("GROUP_NAMES = a # ours", "# cannot name a group"),
        ("GROUP_QUOTA_DYNAMIC_a = 50\nGROUP_NAMES = a", "between 0 and 1"),
        ("GROUP_QUOTA_a = -1\nGROUP_NAMES = a", "zero or more"),
        ("PREEMPTION_REQUIREMENTS = (", "not an expression"),
    ],
)
def test_bad_settings_are_refused_with_their_line(config, clue):
    with pytest.raises(PoolError, match=f"line 1.*{clue}"):
        policy(config)


def test_a_misspelt_group_is_pointed_out():
    unusable, misspelt = policy("GROUP_NAMES = physics\nGROUP_QUOTA_phisics = 4").warnings
    assert "physics has no quota" in unusable and "Did you mean physics?" in misspelt


@pytest.mark.parametrize(
    ("config", "users", "small", "large"),
    [
        ("GROUP_NAMES = g\nGROUP_QUOTA_g = 4", ("g.a", "g.b"), {}, {"cpus": 4}),
        ("DB_LIMIT = 4", "ab", {"ConcurrencyLimits": "db"}, {"ConcurrencyLimits": "db:4"}),
    ],
)
def test_a_job_that_needs_a_whole_quota_or_limit_is_not_starved(config, users, small, large):
    pool = Pool(config)
    pool.machine("m", 16)
    pool.submit(users[0], 9999, seconds=(20, 40), **small)
    waiting = pool.run(5).submit(users[1], **large)
    assert pool.run(200) and waiting.started == 1


@pytest.mark.parametrize("knob", ["DB_LIMIT", "GROUP_QUOTA_red"])
def test_claims_do_not_carry_on_above_a_lowered_limit_or_quota(knob):
    pool = Pool(QUOTAS)
    pool.machine("m", 16)
    jobs = pool.submit("red.a", 9999, seconds=(1, 2), ConcurrencyLimits="db")
    pool.run(7).core.configure(policy(f"{QUOTAS}{knob} = 2"))
    assert pool.run(2).cores() == {"red.a": 2}
    assert (pool.run(30).said["Match"], jobs.evictions) == (6, 0)
