"""What the matchmaker waits for may never come, and its clock may be set back meanwhile."""

import pytest
from negotiator.model import LINK, SCHEDD, Feed, job_ad, slot_ad

from pool_daemons.negotiator.matches import DOUBT_SECONDS, PENDING_SECONDS
from pool_daemons.negotiator.shapes import FIRST_PAUSE
from pool_daemons.negotiator.visits import REMINDER_SECONDS
from pool_daemons.wire.matching import AdChange, Advertise, Declined, Demands, Visit

LOSSES = {
    "schedd": lambda core: core.schedd_lost(LINK),
    "collector": lambda core: core.collector_lost(),
    "startd": lambda core: core.advertise(Advertise([AdChange("Machine", "s@m", gone=True)])),
}


@pytest.fixture
def feed():
    feed = Feed()
    feed.slot("s@m", **slot_ad("m"))
    feed.want(job_ad())
    [feed.match] = feed.decide()
    return feed


@pytest.mark.parametrize("daemon", LOSSES)
def test_a_match_that_died_with_a_daemon_soon_frees_its_slot(feed, daemon):
    LOSSES[daemon](feed.core)
    feed.slot("s@m", **slot_ad("m"))
    feed.want(job_ad())
    assert feed.offered() == []
    assert feed.core.next_wake() == feed.now + DOUBT_SECONDS
    assert feed.offered(after=DOUBT_SECONDS) == ["s@m"]


def test_another_schedd_that_leaves_casts_no_doubt(feed):
    feed.core.schedd_lost("other")
    feed.want(job_ad())
    assert feed.offered() == feed.offered(after=PENDING_SECONDS - 1) == []


@pytest.mark.parametrize(("is_refused", "seconds"), [(False, PENDING_SECONDS), (True, FIRST_PAUSE)])
def test_no_wait_grows_when_the_clock_is_set_back(feed, is_refused, seconds):
    if is_refused:
        feed.core.declined(LINK, Declined(feed.match.claim, failed=True))
    feed.want(job_ad())
    assert feed.offered() == []
    assert feed.offered(after=-3600) + feed.offered(after=seconds) == ["s@m"]


def test_a_schedd_is_sent_to_a_startd_for_as_long_as_that_awaits_it():
    feed = Feed()
    feed.core.demands(LINK, Demands(SCHEDD, []))
    ad = slot_ad("m", AwaitedSchedds=f"other,{SCHEDD}")
    feed.slot("s@m", **ad)
    feed.decide()
    assert feed.decide(after=REMINDER_SECONDS) == [Visit(ad["MyAddress"])]
    feed.slot("s@m", AwaitedSchedds="other")
    assert feed.decide(after=REMINDER_SECONDS) == []
    feed.core.advertise(Advertise([AdChange("Machine", "s@m", dropped=["AwaitedSchedds"])]))
    assert feed.decide(after=REMINDER_SECONDS) == []
    assert feed.core.next_wake() is None
