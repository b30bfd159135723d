"""Listing the queue and its history. Each listing ends with an ad whose Owner is 0."""

import time
from collections.abc import Callable

from pool_daemons.cedar.projection import Projection, requested_names
from pool_daemons.cedar.selection import selection_for
from pool_daemons.cedar.visit import Visit
from pool_daemons.classad import WireAd
from pool_daemons.errors import PoolError
from pool_daemons.jobs.status import COMPLETED, HELD, IDLE, REMOVED, RUNNING, SUSPENDED, TRANSFERRING_OUTPUT
from pool_daemons.wire.cedar.values import Attributes
from pool_daemons.wire.requests import ClusterAds, QueryBatches, QueryHistory, QueryJobs, QueueTotals, Selection

TOTALS = {
    "Idle": [IDLE],
    "Running": [RUNNING, TRANSFERRING_OUTPUT],
    "Removed": [REMOVED],
    "Completed": [COMPLETED],
    "Held": [HELD],
    "Suspended": [SUSPENDED],
}
GROUPINGS = ("QueryDefaultAutocluster", "ProjectionIsGroupBy", "NoProcAds")
MOST_HISTORY_IDS = 200  # they become one SQL condition, whose depth is limited


def refusal(error: PoolError) -> WireAd:
    return {"Owner": 0, "ErrorCode": 1, "ErrorString": str(error)}


async def query_jobs(visit: Visit) -> None:
    request = (await visit.channel.receive()).ad()
    try:
        visit.channel.send(summary(await list_jobs(visit, request), "MyJobs" in request))
    except PoolError as error:
        visit.channel.send(refusal(error))


async def list_jobs(visit: Visit, request: Attributes) -> QueueTotals:
    if any(map(request.flag, GROUPINGS)):
        raise PoolError("this pool does not list jobs by autocluster, group or factory", "List the jobs themselves.")
    channel, constraint = visit.channel, request.source("Requirements")
    selection = selection_for(constraint)
    if "MyJobs" in request and visit.caller.user:
        selection.mine = True
    elif "MyJobs" in request and "Me" in request:
        constraint = f"({constraint or 'true'}) && Owner == {request.source('Me')}"
    query: QueryJobs | QueryBatches = QueryBatches(selection, constraint, totals_only=True)
    if not request.flag("SummaryOnly"):
        query = QueryJobs(constraint, limit=request.integer("LimitResults", -1), selection=selection, by_cluster=True)
    extra: WireAd = {"ServerTime": int(time.time())} if request.integer("SendServerTime", 1) else {}
    projection, last_cluster = Projection(requested_names(request), channel.writer, extra), None
    wants_clusters = request.flag("IncludeClusterAd")
    async for reply in (await visit.schedd()).stream(query):
        if isinstance(reply, QueueTotals):
            totals = reply
            continue
        assert isinstance(reply, ClusterAds)
        for shared, jobs in reply.clusters:
            if wants_clusters and shared["ClusterId"] != last_cluster:
                channel.send_bytes(projection.ad(shared))
                last_cluster = shared["ClusterId"]
            for ad in projection.jobs(shared, jobs):
                if channel.send_bytes(ad):
                    await channel.flush()
    return totals


def summary(totals: QueueTotals, with_mine: bool) -> WireAd:
    ad: WireAd = {"Owner": 0, "ErrorCode": 0, "MyType": "Summary", "ServerTime": int(time.time())}
    scopes = {"": totals.matched, "Allusers": totals.everyone}
    if with_mine:
        scopes["My"], ad["MyName"] = totals.mine, totals.user
    for prefix, counts in scopes.items():
        ad[f"{prefix}Jobs"] = sum(counts)
        ad |= {prefix + name: sum(counts[status] for status in statuses) for name, statuses in TOTALS.items()}
    return ad


async def query_history(visit: Visit) -> None:
    """The tools ask for a message for each ad; the bindings, for one that holds them all."""
    channel = visit.channel
    request = (await channel.receive()).ad()
    if is_streamed := request.flag("StreamResults"):
        channel.send({"Owner": 1, "StreamResults": True})
    try:
        count = await list_history(visit, request, lambda ad: channel.send_bytes(ad, ends=is_streamed))
        channel.send({"Owner": 0, "NumJobMatches": count, "MalformedAds": False})
    except PoolError as error:
        channel.send(refusal(error))


async def list_history(visit: Visit, request: Attributes, send: Callable[[bytes], bool]) -> int:
    if request.text("HistoryRecordSource").upper() not in ("", "JOB"):
        raise PoolError("this pool keeps a history of whole jobs only, and none of their runs or of daemons")
    forwards, constraint = request.flag("HistoryReadForwards"), request.source("Requirements") or "true"
    stops = await stopping_points(visit, request, forwards)
    constraint = " || ".join([f"({constraint})", *(f"ClusterId == {c} && ProcId == {p}" for c, p in stops)])
    selection = selection_for(constraint)
    query = QueryHistory(
        constraint,
        limit=request.integer("NumJobMatches") or None,
        selection=selection if len(selection.ids) <= MOST_HISTORY_IDS else Selection(),
        forwards=forwards,
    )
    projection, count = Projection(requested_names(request), visit.channel.writer), 0
    async for shared, jobs in (await visit.schedd()).clusters(query):
        for own, ad in zip(jobs, projection.jobs(shared, jobs), strict=True):
            if (shared["ClusterId"], own["ProcId"]) in stops:
                return count
            count += 1
            if send(ad):
                await visit.channel.flush()
    return count


async def stopping_points(visit: Visit, request: Attributes, forwards: bool) -> list[tuple[object, ...]]:
    """The first job that meets Since, and the first past ScanLimit."""

    async def nth(constraint: str, place: int) -> list[tuple[object, ...]]:
        query = QueryHistory(constraint, ["ClusterId", "ProcId"], limit=place + 1, forwards=forwards)
        return [tuple(row) for row in (await (await visit.schedd()).rows(query))[place:]]

    since, most = request.source("Since"), request.integer("ScanLimit", -1)
    return (await nth(since, 0) if since else []) + (await nth("", most) if most > 0 else [])
