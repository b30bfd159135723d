"""A worker's word for what it runs is taken, but nothing of it outlasts the worker except the users' averages."""

import random

import pytest
from negotiator.model import Feed, expr, job_ad, slot_ad

from pool_daemons.negotiator.priorities import change_account
from pool_daemons.negotiator.shares import MOST_HEARSAY
from pool_daemons.negotiator.store import encode_accounts, read_accounts
from pool_daemons.wire.matching import AdChange, Advertise
from pool_daemons.wire.requests import SetPriority

ABSURD = [1e308, 1e20, 2**63 - 1, -1e308, -5]


def claimed(machine, number, **attributes):
    claim = {"State": "Claimed", "PublicClaimId": f"{machine}#{number}", "AccountingGroup": "ada@test"}
    return slot_ad(machine, slot_id=number, ConcurrencyLimits="licence") | claim | attributes


@pytest.mark.parametrize("seed", range(20))
def test_the_books_are_right_again_once_a_lying_worker_has_gone(seed, tmp_path):
    chance, feed = random.Random(seed), Feed()
    feed.slot("slot1@honest", **claimed("honest", 1, Cpus=3))
    names = [f"slot{number}@liar" for number in range(4)]
    for number, name in enumerate(names):
        lies = {"Cpus": chance.choice(ABSURD), "ConcurrencyLimits": f"licence:{chance.choice(ABSURD)}"}
        feed.slot(name, **claimed("liar", number, **lies))
        feed.decide(after=100)
        assert feed.core.ledger.submitter("ada@test").weight >= 3
    feed.slot(names[0], AccountingGroup=('"\\377"',))
    feed.decide(after=100)
    feed.core.advertise(Advertise([AdChange("Machine", name, gone=True) for name in names]))
    feed.decide(after=100)
    ledger = feed.core.ledger
    assert (ledger.submitter("ada@test").weight, feed.core.slots.weight, ledger.limits_in_use) == (3, 3, {"licence": 1})
    (tmp_path / "accounts").write_bytes(encode_accounts(ledger.accounts))
    assert read_accounts(tmp_path / "accounts").keys() == ledger.accounts.keys()


def test_made_up_names_do_not_pile_up_or_push_real_accounts_out():
    feed = Feed()
    ledger = feed.core.ledger
    feed.slot("slot1@honest", **claimed("honest", 1, AccountingGroup="running@test"))
    made_up = [f"{number}@test" for number in range(3 * MOST_HEARSAY)]
    for name in ["queued@test", "favoured@test", *made_up, "x" * 100_000]:
        feed.slot("slot1@liar", **claimed("liar", 1, AccountingGroup=name))
        feed.decide(after=1)
    feed.recount(feed.want({"Requirements": False}, user="queued@test"), 0, 0)
    change_account(ledger, SetPriority("factor", "favoured@test", 2), feed.now)
    feed.core.advertise(Advertise([AdChange("Machine", "slot1@liar", gone=True)]))
    ledger.post_all(feed.now)
    kept = {"running@test", "queued@test", "favoured@test", *made_up[-MOST_HEARSAY:]}
    assert ledger.accounts.keys() == kept >= ledger.submitters.keys()
    assert ledger.accounts["queued@test"].slot_seconds == 1 and ledger.accounts["favoured@test"].factor == 2


@pytest.mark.parametrize(("stem", "at_once"), [("Name", 500), ("Long" * 1000, 6)], ids=["many", "long"])
def test_a_machine_may_read_only_so_much_of_jobs(stem, at_once):
    feed = Feed()
    for turn in range(20):
        reads = ", ".join(f"TARGET.{stem}{turn}_{number}" for number in range(at_once))
        feed.slot("slot1@greedy", **slot_ad("greedy", START=expr(f"size({{{reads}}}) > 0")))
        feed.decide()
    vocabulary = feed.core.slots.vocabulary
    assert 3 * at_once <= len(vocabulary.names) <= 4 * at_once + 10
    assert ["slots of greedy get no jobs" in warning for warning in vocabulary.warnings] == [True]
    feed.slot("slot1@modest", **slot_ad("modest", START=expr("TARGET.Welcome")))
    feed.want(job_ad(Welcome=True), idle=2)
    assert feed.offered() == ["slot1@modest"]
    feed.slot("slot1@greedy", START=True)
    assert feed.offered() == ["slot1@greedy"]
