"""What one host may keep in the collector."""

import random

import pytest
from limits.conftest import capped
from pools import until

from pool_daemons.collector import room
from pool_daemons.collector.core import Directory
from pool_daemons.errors import PoolError
from pool_daemons.jobs.values import LONGEST_IN_SLOT
from pool_daemons.wire.identity import Peer
from pool_daemons.wire.matching import AdChange

MIB = 1 << 20


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    for name, limit in (("MAX_ADS", 100), ("MAX_HOST_BYTES", 4 * MIB), ("MAX_AD_BYTES", MIB)):
        monkeypatch.setattr(room, name, limit)


def advertise(directory, link, number, attributes, host="worker"):
    name = f"slot{number}@{host}"
    ad = {"MyType": "Machine", "Name": name, "Machine": host, "MyAddress": f"<192.0.2.1:9618?alias={host}>"}
    change = AdChange("Machine", name, ad | attributes)
    directory.apply(link, Peer(host, (), frozenset({"execute"})), [change], 0)


BULK = {
    "slots": (lambda turn: (turn, {}), "more than 100 ads"),
    "texts": (lambda turn: (turn, {"Text": "x" * 200_000}), "over 4 MiB"),
    "attributes": (lambda turn: (turn, {f"A{number}": 1 for number in range(2000)}), "over 4 MiB"),
    "expressions": (lambda turn: (turn, {"Sum": (f"{{{turn}{', -A' * 2000}}}",)}), "over 4 MiB"),
    "one slot": (lambda turn: (1, {f"Text{turn}": "x" * 100_000}), "over 1 MiB"),
}


@pytest.mark.parametrize("kind", BULK)
def test_a_full_host_is_refused_until_it_has_made_room_and_no_other_is(kind):
    directory, (bulk, complaint) = Directory(), BULK[kind]
    for _ in range(2):
        with pytest.raises(PoolError, match=complaint):
            for turn in range(200):
                before = directory.snapshot()
                number, attributes = bulk(turn)
                advertise(directory, f"link for {number}", number, attributes)
        assert turn > 5 and directory.snapshot() == before
        advertise(directory, "other", *bulk(0), host="other")
        for link in list(directory.sent_by):
            directory.forget(link)


@pytest.mark.parametrize("seed", range(5))
def test_a_host_within_the_limits_may_change_its_ads_for_ever(seed):
    chance, directory = random.Random(seed), Directory()
    policy = (" || ".join(f"Owner == {number}" for number in range(500)),)
    for _ in range(1000):
        link, number = chance.randrange(3), chance.randrange(10)
        advertise(directory, link, number, {"Text": "x" * chance.randrange(250_000), "START": policy})
        assert directory.find(["Machine"], [f"slot{number}@worker"])
        if chance.random() < 0.02:
            directory.forget(link)


@pytest.mark.slow
@pytest.mark.ci
def test_a_jobs_long_texts_are_cut_in_its_slot(tmp_path):
    names = [f"Copy{number}" for number in range(20)]
    pool = capped(tmp_path, f"STARTD_JOB_ATTRS = {' '.join(names)}")
    pool.start()
    try:
        copies = "".join(f"+{name} = Long\n" for name in names)
        text = f'+Long = "{"x" * 900_000}"\n+ConcurrencyLimits = Long\n{copies}queue 2'
        cluster = pool.submit_script("await go", text)
        sizes = ("-constraint", "JobId =!= undefined", "-af", "size(Copy19)", "size(ConcurrencyLimits)")
        assert until(lambda: pool.rows("condor_status", *sizes))[0] == [str(LONGEST_IN_SLOT)] * 2
        pool.write("go")
        cluster.wait()
    finally:
        pool.stop()
