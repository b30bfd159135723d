"""Single events in, Matches out."""

import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from negotiator.model import LINK, SCHEDD, START, Feed, expr, job_ad, policy, slot_ad

from pool_daemons.classad import Ad, is_true
from pool_daemons.negotiator import market
from pool_daemons.negotiator.core import Matchmaker, Policy
from pool_daemons.wire.matching import AdChange, Advertise, Declined, Demand, Demands, Match, Significant


@pytest.fixture
def feed():
    return Feed()


@pytest.fixture
def judged(monkeypatch):
    """One entry for each pair of ads that has been evaluated."""
    pairs, judge = [], market.judge
    monkeypatch.setattr(market, "judge", lambda *pair: pairs.append(pair) or judge(*pair))
    return pairs


def test_a_job_is_matched_once_its_schedd_has_regrouped():
    core = Matchmaker(Policy(), "run7")
    core.advertise(Advertise([AdChange("Machine", "s@m", slot_ad("m", START=expr('TARGET.Dept == "law"')))]))
    core.demands(LINK, Demands(SCHEDD, [Demand(1, 1, 0, (1, 0), job_ad(Dept="law"), "a@test")]))
    [(_, told)] = core.decide(START)
    assert "dept" in told.names and "requestcpus" not in told.names
    assert core.decide(START) == []
    core.regrouped(LINK)
    assert core.decide(START) == [(LINK, Match(1, "run7#1", "s@m", "<m>"))]


def test_a_slot_that_reads_more_of_jobs_makes_schedds_regroup(feed):
    feed.want(job_ad())
    feed.decide()
    feed.slot("s@m", **slot_ad("m", START=expr("Welcome"), Welcome=expr("Site =!= 3")))
    [(_, told)] = feed.core.decide(feed.now)
    assert isinstance(told, Significant) and "site" in told.names
    feed.slot("s@m", Welcome=expr("Floor =!= 3"))
    assert feed.core.decide(feed.now) == []
    feed.core.regrouped(LINK)
    [(_, told)] = feed.core.decide(feed.now)
    assert "floor" in told.names


def test_the_defaults_are_those_of_the_knobs():
    assert policy() == Policy()


def test_both_requirements_must_hold(feed):
    feed.slot("shut@m", **slot_ad("m", START=False, Tag=1))
    feed.slot("other@m", **slot_ad("m", Tag=2))
    feed.slot("drained@m", **slot_ad("m", Tag=1, State="Drained"))
    feed.slot("owner@m", **slot_ad("m", Tag=1, State="Owner"))
    feed.want(job_ad(requirements="TARGET.Tag == 1"), idle=9)
    assert feed.offered() == ["owner@m"]
    feed.slot("shut@m", START=True)
    assert feed.offered() == ["shut@m"]


def test_matches_on_their_way_are_not_sent_twice(feed):
    feed.slot("p@m", **slot_ad("m", 8, partitionable=True))
    group = feed.want(job_ad(), idle=3)
    assert len(feed.offered()) == 3
    feed.recount(group, idle=2, answered=1)
    assert feed.offered() == []
    feed.recount(group, idle=2, answered=3)
    assert len(feed.offered()) == 2


def test_pending_matches_are_deducted_until_settled(feed):
    feed.slot("p@m", **slot_ad("m", 4, partitionable=True))
    feed.want(job_ad(cpus=2), idle=9)
    first, second = feed.decide()
    feed.slot("p@m", Disk=1 << 29)
    feed.slot("p@m", Cpus=2, settled=[first.claim])
    assert feed.offered() == []
    feed.core.declined(LINK, Declined(second.claim))
    assert feed.offered() == ["p@m"]


def test_requests_are_rounded_up_as_the_startd_rounds_them(feed):
    feed.slot("p@m", **slot_ad("m", 8, memory=620, partitionable=True))
    feed.want(job_ad(memory=129), idle=9)
    assert len(feed.offered()) == 2  # 256 each
    feed.want(job_ad(memory=100), idle=9)
    assert len(feed.offered()) == 1  # the last 108


def test_a_match_that_nobody_answers_runs_out(feed):
    feed.slot("s@m", **slot_ad("m"))
    feed.want(job_ad(), idle=2)
    assert feed.offered() == ["s@m"]
    assert feed.offered(after=29) == []
    assert feed.core.next_wake() == START + 30
    assert feed.offered(after=1) == ["s@m"]


@pytest.mark.parametrize("settled_first", [False, True])
def test_a_slot_that_refused_is_left_alone_for_ever_longer(feed, settled_first):
    feed.slot("s@m", **slot_ad("m"))
    group = feed.want(job_ad())
    [match] = feed.decide()
    for answered, pause in enumerate((0.25, 0.5, 1), start=1):
        if settled_first:
            feed.slot("s@m", settled=[match.claim])
            assert feed.decide() == []
        feed.core.declined(LINK, Declined(match.claim, failed=True))
        feed.recount(group, idle=1, answered=answered)
        assert feed.decide() == []
        assert feed.core.next_wake() == feed.now + pause
        [match] = feed.decide(after=pause)


def test_a_refusal_sends_the_job_to_another_slot_at_once(feed):
    for name in ("a@m", "b@m"):
        feed.slot(name, **slot_ad("m"))
    group = feed.want(job_ad())
    [match] = feed.decide()
    feed.core.declined(LINK, Declined(match.claim, failed=True))
    feed.recount(group, idle=1, answered=1)
    assert (match.slot, feed.offered()) == ("a@m", ["b@m"])


def test_a_jobs_rank_beats_the_tightest_fit(feed):
    feed.slot("small@s", **slot_ad("s", 2, partitionable=True))
    feed.slot("large@l", **slot_ad("l", 64, partitionable=True))
    feed.want(job_ad(Rank=expr('TARGET.Machine == "l"')))
    feed.want(job_ad())
    assert feed.offered() == ["large@l", "small@s"]


def test_the_pools_ranks_come_before_and_after_the_jobs():
    feed = Feed("NEGOTIATOR_PRE_JOB_RANK = MY.A\nNEGOTIATOR_POST_JOB_RANK = MY.C")
    combinations = ["".join(digits) for digits in itertools.product("01", repeat=3)]
    for name in combinations:
        feed.slot(name, **slot_ad("m", **dict(zip("ABC", map(int, name), strict=True))))
    feed.want(job_ad(Rank=expr("TARGET.B")), idle=8)
    assert feed.offered() == combinations[::-1]


def test_the_pools_last_rank_may_read_the_job():
    feed = Feed("NEGOTIATOR_POST_JOB_RANK = MY.Site == TARGET.Home")
    for site in "abc":
        feed.slot(site, **slot_ad("m", Site=site))
    feed.want(job_ad(Home="b"))
    assert feed.offered() == ["b"]


def test_a_submitters_jobs_go_by_priority_then_age_and_hopeless_ones_block_nobody(feed):
    feed.want(job_ad(requirements="false"), priority=9)
    old, new, urgent = feed.want(job_ad(A=1)), feed.want(job_ad(A=2)), feed.want(job_ad(A=3), priority=5)
    feed.slot("p@m", **slot_ad("m", 8, partitionable=True))
    assert [match.group for match in feed.decide()] == [urgent, old, new]


def test_custom_resources_are_counted_and_gpus_told_apart(feed):
    enough = "countMatches(TARGET.RequireGPUs, MY.AvailableGPUs) >= TARGET.RequestGPUs"
    for name, capability in (("old", 6), ("new", 9)):
        gpus = {"GPUs": 2, "AvailableGPUs": expr("{G0, G1}"), "MachineResources": "Cpus Memory Disk GPUs"}
        gpus |= {"G0": expr(f"[Capability = {capability}]"), "G1": expr(f"[Capability = {capability}]")}
        feed.slot(name, **slot_ad(name, 8, partitionable=True, START=expr(enough), **gpus))
    feed.want(job_ad(RequestGPUs=1, RequireGPUs=expr("Capability > 8")), idle=5)
    assert feed.offered() == ["new", "new"]


@pytest.mark.parametrize("side", ["job", "slot"])
def test_expressions_that_mention_the_time_are_tried_again(feed, side):
    later = f"time() >= {int(START) + 12}"
    feed.slot("s@m", **slot_ad("m", START=expr(later if side == "slot" else "true")))
    feed.want(job_ad(requirements=later if side == "job" else "true"))
    while not feed.offered():
        assert feed.now < START + 12
        feed.now = feed.core.next_wake()
    assert START + 12 <= feed.now <= START + 17


def test_names_built_while_evaluating_are_found(feed):
    feed.slot("a", **slot_ad("m", Tag7=0))
    feed.slot("b", **slot_ad("m", Tag7=0))
    feed.want(job_ad(requirements='eval(strcat("TARGET.Tag", 7)) == 1'))
    assert feed.offered() == []
    feed.slot("b", Tag7=1)
    assert feed.offered() == ["b"]


def test_an_attribute_that_does_not_parse_spoils_only_its_own_matches(feed):
    feed.slot("s@m", **slot_ad("m", Junk=("1 +",)))
    feed.want(job_ad() | {"Requirements": ("((",)})
    good = feed.want(job_ad())
    assert [match.group for match in feed.decide()] == [good]


def test_lost_peers_take_their_jobs_and_slots_with_them(feed):
    feed.slot("s@m", **slot_ad("m"))
    feed.core.collector_lost()
    feed.want(job_ad())
    assert feed.offered() == []
    feed.core.schedd_lost(LINK)
    feed.slot("s@m", **slot_ad("m"))
    assert feed.offered() == []
    assert feed.core.next_wake() is None


def test_look_alike_slots_are_judged_once(feed, judged):
    for number in range(200):
        feed.slot(f"s{number}", **slot_ad(f"m{number}", slot_id=number, KFlops=number))
    feed.want(job_ad(), idle=150)
    assert feed.offered() == [f"s{number}" for number in range(199, 49, -1)]
    assert len(judged) == 1


def test_equalities_are_answered_from_the_index(feed, judged):
    for number in range(100):
        feed.slot(f"s{number}", **slot_ad("m", Arch="X", Dataset=f"set{number}"))
    for number in range(99, 400):
        feed.want(job_ad(requirements=f'TARGET.Arch == "X" && TARGET.Dataset == "SET{number}"'))
    assert feed.offered() == ["s99"]
    feed.slot("s0", Dataset="set250")
    assert feed.offered() == ["s0"]
    assert len(judged) == 2


def test_changes_that_cannot_matter_cause_no_evaluation(feed, judged):
    feed.slot("s@m", **slot_ad("m"))
    group = feed.want(job_ad(requirements="TARGET.Memory > 9000"), idle=50)
    for step in range(20):
        feed.slot("s@m", LoadAvg=step / 10)
        feed.recount(group, idle=50 - step, answered=0)
        assert feed.decide(after=1) == []
    assert len(judged) == 1


def test_a_costly_expression_holds_up_nobody_else(judged):
    def stopwatch():
        return 0.05 * sum("costly" in job for job, _, _ in judged)

    feed = Feed(stopwatch=stopwatch)
    feed.core.ledger.account("b@test").factor = 1e6
    for number in range(100):
        feed.slot(f"s{number}", **slot_ad("m", Serial=number))
    feed.want(job_ad())
    feed.decide()
    feed.want(job_ad(requirements="TARGET.Serial % 100 > 98", Costly=True), user="a@test")
    quick = feed.want(job_ad(), user="b@test")
    while not (said := feed.core.decide(feed.now)):
        assert feed.core.next_wake() == feed.now
    assert [match.group for _, match in said] == [quick] and stopwatch() <= 0.2
    assert feed.offered() == ["s99"]


VALUES = st.sampled_from([1, 1.0, True, 0, 2, "a", "A", "b", expr("Base + 0"), expr("TARGET.Own"), None])
CLAUSES = st.sampled_from(
    [f"{side}{name} {test}" for side in ("TARGET.", "") for name in "XY" for test in ("== 1", "=?= 1", '== "a"', "> 0")]
)


@settings(derandomize=True, deadline=None, max_examples=80)
@given(
    st.lists(
        st.tuples(st.integers(0, 3), VALUES, VALUES, st.integers(1, 2))
        | st.tuples(st.lists(CLAUSES, min_size=1, max_size=2), st.integers(1, 2)),
        max_size=14,
    )
)
def test_caches_and_index_agree_with_plain_evaluation(steps):
    feed, free, waiting = Feed(), {}, {}
    for number, step in enumerate(steps):
        if len(step) == 2:
            ad = job_ad(requirements=" && ".join(step[0]), Own=step[1])
            waiting[feed.want(ad)] = Ad.from_wire(ad)
        else:
            place, x, y, base = step
            name = list(free)[place] if place < len(free) else f"s{number}"
            values = {key: value for key, value in (("X", x), ("Y", y)) if value is not None}
            ad = slot_ad("m", Base=base, **values)
            free[name] = Ad.from_wire(ad)
            feed.core.advertise(Advertise([AdChange("Machine", name, ad, sorted({"X", "Y"} - values.keys()))]))
        for match in feed.decide():
            assert is_true(waiting.pop(match.group).evaluate("Requirements", free.pop(match.slot)))
        assert not any(
            is_true(job.evaluate("Requirements", slot)) for job in waiting.values() for slot in free.values()
        )
