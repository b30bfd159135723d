"""Seeded runs of many half-lives, with queues that never empty."""

import random

import pytest
from negotiator.model import Pool

HALF_LIFE = "PRIORITY_HALFLIFE = 300\n"
ENDLESS = 10**9
SEEDS = [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 6))]


def shares(pool, seconds=3000):
    pool.run(1200).core_seconds.clear()
    total = pool.run(seconds).core_seconds.total()
    return {user: used / total for user, used in pool.core_seconds.items()}


def machines(pool, count, cpus):
    for number in range(count):
        pool.machine(f"m{number}", cpus)


@pytest.mark.parametrize("seed", SEEDS)
def test_shares_follow_the_priorities(seed):
    """Use is in inverse proportion to factor times past use, so it settles at the inverse square root of the factor."""
    pool = Pool(HALF_LIFE, seed)
    machines(pool, 3, 8)
    for user, factor, seconds in (("a", 1000, (20, 40)), ("b", 4000, (50, 250)), ("c", 9000, (10, 90))):
        pool.core.ledger.account(f"{user}@test").factor = factor
        pool.submit(user, ENDLESS, seconds)
        pool.run(100)
    found = shares(pool)
    assert found == pytest.approx({"a": 6 / 11, "b": 3 / 11, "c": 2 / 11}, rel=0.05)
    ledger = pool.core.ledger
    products = [found[user] * ledger.priority(ledger.submitter(f"{user}@test"), pool.now) for user in found]
    assert max(products) < 1.15 * min(products)


@pytest.mark.parametrize("seed", SEEDS)
def test_shares_follow_the_quotas_with_an_idle_groups_as_surplus(seed):
    quotas = {"red": 0.5, "blue": 0.25, "idle": 0.25, "red.x": 0.75, "red.y": 0.25}
    lines = [f"GROUP_QUOTA_DYNAMIC_{name} = {quota}\n" for name, quota in quotas.items()]
    pool = Pool(f"{HALF_LIFE}GROUP_NAMES = {' '.join(quotas)}\nGROUP_ACCEPT_SURPLUS = true\n{''.join(lines)}", seed)
    machines(pool, 3, 8)
    for user in ("blue.a", "blue.b", "red.x.c", "red.y.d"):
        pool.submit(user, ENDLESS, (30, 150))
        pool.run(100)
    assert shares(pool) == pytest.approx(
        {"blue.a": 1 / 6, "blue.b": 1 / 6, "red.x.c": 1 / 2, "red.y.d": 1 / 6}, rel=0.05
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_more_submitters_than_slots_take_turns(seed):
    pool = Pool(HALF_LIFE, seed)
    pool.static("m", 4)
    for user in "abcde":
        pool.submit(user, ENDLESS, (5, 25))
    assert shares(pool) == pytest.approx(dict.fromkeys("abcde", 0.2), rel=0.05)


@pytest.mark.parametrize("seed", SEEDS)
def test_large_jobs_get_their_share_beside_small_ones(seed):
    pool = Pool(HALF_LIFE, seed)
    machines(pool, 6, 8)
    pool.submit("small", ENDLESS, (50, 150))
    pool.run(100).submit("large", ENDLESS, (50, 150), cpus=8)
    assert shares(pool) == pytest.approx({"small": 0.5, "large": 0.5}, rel=0.05)
    assert pool.core_seconds.total() > 0.95 * 48 * 3000


@pytest.mark.parametrize("seed", SEEDS)
def test_nobody_starves_and_nothing_is_left_charged(seed):
    draw = random.Random(seed)
    pool = Pool(HALF_LIFE + "LICENCE_LIMIT = 3", seed)
    machines(pool, 2, 8)
    pool.static("desk", 3)
    for user in "abcdef":
        limits = draw.choice(["", "", "licence"])
        size = {"cpus": draw.choice([1, 1, 2, 3, 8]), "memory": draw.choice([128, 1024, 4096])}
        pool.submit(user, ENDLESS, (10, 100), keep_idle=draw.random() < 0.5, ConcurrencyLimits=limits, **size)
        pool.run(draw.uniform(0, 200))
    pool.run(4000)
    assert max(max(batch.longest_gap, pool.now - batch.last_start) for batch in pool.batches) < 1500
    for batch in pool.batches:
        batch.idle, batch.keep_idle = 0, False
        pool.report(batch)
    ledger = pool.run(200).core.ledger
    assert not pool.leases and not ledger.limits_in_use and pool.core.next_wake() is None
    assert {(each.slots, each.weight, each.coming) for each in ledger.submitters.values()} == {(0, 0, 0)}
