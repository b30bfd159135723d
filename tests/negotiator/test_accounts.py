"""The accounts as administrators see and change them, and on disk."""

import pytest
from negotiator.model import START, Pool

from pool_daemons.errors import PoolError
from pool_daemons.negotiator.priorities import accounting_ads, change_account
from pool_daemons.negotiator.store import encode_accounts, read_accounts, write_durably
from pool_daemons.wire.requests import SetPriority

CONFIG = "PRIORITY_HALFLIFE = 100\nGROUP_NAMES = Red\nGROUP_QUOTA_DYNAMIC_Red = 0.5\nGROUP_PRIO_FACTOR_Red = 10"


@pytest.fixture
def pool():
    """One half-life after a user took two claims of two cores."""
    pool = Pool(CONFIG)
    pool.machine("m", 8)
    pool.submit("red.a", 2, cpus=2)
    return pool.run(100)


def listed(pool):
    return {ad["Name"]: dict(ad.items()) for ad in accounting_ads(pool.core.ledger, pool.now)}


def change(pool, *request):
    change_account(pool.core.ledger, SetPriority(*request), pool.now)


def test_the_listing_shows_users_and_groups(pool):
    use = {"ResourcesUsed": 2, "WeightedResourcesUsed": 4, "AccumulatedUsage": 200, "WeightedAccumulatedUsage": 400}
    use |= {"BeginUsageTime": START, "LastUsageTime": START + 100, "AccountingGroup": "Red", "PriorityFactor": 10}
    group, user = listed(pool).values()
    assert user.items() >= (use | {"Name": "red.a@test", "IsAccountingGroup": False, "Priority": 22.5}).items()
    assert group.items() >= (use | {"IsAccountingGroup": True, "ConfigQuota": 0.5, "EffectiveQuota": 4}).items()


def test_each_kind_of_change(pool):
    change(pool, "factor", "red.a@test", 100)
    change(pool, "priority", "red.a@test", 7)
    change(pool, "factor", "new@test", 5)
    assert (listed(pool)["red.a@test"]["Priority"], listed(pool)["new@test"]["Priority"]) == (700, 2.5)
    change(pool, "reset_usage", "red.a@test")
    assert [ad["AccumulatedUsage"] for ad in listed(pool).values()] == [200, 0, 0]
    change(pool, "reset_all")
    assert listed(pool)["Red"]["AccumulatedUsage"] == 0
    change(pool, "delete", "new@test")
    change(pool, "delete", "red.a@test")
    _, user = listed(pool.run(100)).values()
    assert (user["Priority"], user["AccumulatedUsage"]) == (22.5, 200)


@pytest.mark.parametrize(
    ("request_", "clue"),
    [
        (("factor", "a", 5), "user@domain"),
        (("factor", "a@test", 0), "from 1 to"),
        (("priority", "a@test", float("nan")), "cannot be a real priority"),
        (("delete", "red.b@test"), "Did you mean red.a@test"),
    ],
)
def test_a_bad_change_changes_nothing(pool, request_, clue):
    before = listed(pool)
    with pytest.raises(PoolError, match=clue):
        change(pool, *request_)
    assert listed(pool) == before


def test_accounts_outlast_a_restart_and_go_on_fading(pool, tmp_path):
    path = tmp_path / "accounts.json"
    assert read_accounts(path) == {}
    change(pool, "factor", "red.a@test", 1000)
    write_durably(path, encode_accounts(pool.core.ledger.accounts))
    restarted = Pool(CONFIG, accounts=read_accounts(path))
    user = listed(restarted.run(200))["red.a@test"]
    assert (user["Priority"], user["ResourcesUsed"], user["AccumulatedUsage"]) == (1125, 0, 200)


@pytest.mark.parametrize(
    ("content", "clue"),
    [
        (b'{"format": 2, "ledgers": []}', "has format 2"),
        (b'{"format": 1, "accounts": {"a@b": {"priority": "x"}}}', "damaged"),
        (b"", "damaged"),
    ],
)
def test_a_file_that_cannot_be_read_is_refused_untouched(tmp_path, content, clue):
    path = tmp_path / "accounts.json"
    path.write_bytes(content)
    with pytest.raises(PoolError, match=clue):
        read_accounts(path)
    assert path.read_bytes() == content
