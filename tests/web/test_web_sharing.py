"""The cache that viewers share, and the charts' readings."""

import asyncio
import threading

import pytest

from pool_daemons.errors import PoolError
from pool_daemons.web import cache
from pool_daemons.web.trends import POINTS, Series


def test_many_viewers_cause_one_query(monkeypatch):
    monkeypatch.setattr(cache, "FRESH_SECONDS", 100)
    asked = []

    async def view():
        shared = cache.Cache()
        viewers = [shared.get("a", "key", lambda: asked.append(1) or 7) for _ in range(201)]
        return [*await asyncio.gather(*viewers[1:]), await viewers[0]]

    assert asyncio.run(view()) == [7] * 201
    assert asked == [1]


def test_a_hung_daemon_gets_few_queries_and_holds_up_no_other(monkeypatch):
    release, asked = threading.Event(), []

    async def view():
        shared = cache.Cache()
        monkeypatch.setattr(cache, "PATIENCE_SECONDS", 0.05)
        viewers = [shared.get("a", key, lambda: asked.append(1) or release.wait()) for key in range(100)]
        errors = await asyncio.gather(*viewers, return_exceptions=True)
        monkeypatch.setattr(cache, "PATIENCE_SECONDS", 60)
        return [error.cause for error in errors], await shared.get("b", 0, lambda: 7)

    causes, other = asyncio.run(view())
    release.set()
    assert sum("has not answered" in cause for cause in causes) == cache.MAX_WAITING
    assert sum("too many queries" in cause for cause in causes) == 100 - cache.MAX_WAITING
    assert other == 7 and len(asked) <= cache.AT_ONCE


def test_a_failure_replaces_the_last_answer(monkeypatch):
    monkeypatch.setattr(cache, "FRESH_SECONDS", 0)
    monkeypatch.setattr(cache, "RENEWAL_WAIT_SECONDS", 60)

    def fail():
        raise PoolError("gone")

    async def view():
        shared = cache.Cache()
        await shared.get("a", 0, lambda: 7)
        await shared.get("a", 0, fail)

    with pytest.raises(PoolError, match="gone"):
        asyncio.run(view())


def test_a_chart_shows_means_and_leaves_a_gap_where_the_pool_was_silent():
    series = Series(POINTS * 10)
    for now, count in (0, 2), (5, 4), (10, 1), (30, 2):
        series.add(now, [count])
    chart = series.chart(0, 35)
    assert (chart.peak, chart.top, chart.seconds) == (3, 4, 40)
    assert chart.line == "M0.0 250L250.0 750L500.0 750M750.0 500L1000.0 500"
    assert series.chart(0, POINTS * 20) is None
