"""Holding, releasing and removing jobs, and the like."""

from collections import Counter
from typing import Any

from pool_daemons.cedar.selection import JobId, selection_for
from pool_daemons.cedar.visit import Visit
from pool_daemons.classad import WireAd
from pool_daemons.commands.job_ids import job_id
from pool_daemons.errors import PoolError
from pool_daemons.jobs.status import HELD, RUNNING, SUSPENDED
from pool_daemons.wire.cedar.values import Attributes
from pool_daemons.wire.requests import Act, Acted, QueryJobs, QueueTotals, Selection

ACTIONS: dict[int, Any] = {
    1: "hold",
    2: "release",
    3: "remove",
    4: "force_remove",
    5: "vacate",
    6: "vacate_fast",
    8: "suspend",
    9: "continue",
}
REASONS = ("HoldReason", "ReleaseReason", "RemoveReason")
ERROR, SUCCESS, NOT_FOUND, BAD_STATUS, ALREADY_DONE, DENIED, OVER_LIMIT = RESULTS = range(7)
VERDICTS = {"changed": SUCCESS, "denied": DENIED, "unsuitable": BAD_STATUS}
GOALS = {"hold": HELD, "suspend": SUSPENDED, "continue": RUNNING}
FOR_EACH_JOB = 1  # an ActionResultType; the other is totals


async def act_on_jobs(visit: Visit) -> None:
    """HTCondor waits for the client's go-ahead before it commits. Clients always give it, so we have acted by then."""
    channel = visit.channel
    request = (await channel.receive()).ad()
    reply: WireAd = {name: request.integer(name) for name in ("JobAction", "ActionResultType")}
    queued = await queue_length(visit)  # with no jobs at all, the tools do not count finding none as a failure
    try:
        results = await act(visit, request)
    except PoolError as error:
        visit.note(str(error))
        results, reply = {}, reply | {"ErrorCode": 1, "ErrorString": str(error)}
    totals = Counter(results.values()) + Counter({ERROR: int("ErrorCode" in reply)})
    reply |= {f"result_total_{result}": totals[result] for result in RESULTS}
    if reply["ActionResultType"] == FOR_EACH_JOB:
        reply |= {f"job_{cluster}_{proc}": result for (cluster, proc), result in results.items()}
    channel.send(reply | {"ActionResult": int(totals[SUCCESS] > 0), "TotalJobAds": queued})
    if totals[SUCCESS]:
        await channel.receive()
        channel.send(1)


async def queue_length(visit: Visit) -> int:
    replies = (await visit.schedd()).stream(QueryJobs(limit=0))
    return sum([sum(reply.everyone) async for reply in replies if isinstance(reply, QueueTotals)])


async def act(visit: Visit, request: Attributes) -> dict[JobId, int]:
    action, constraint = ACTIONS.get(request.integer("JobAction")), request.source("ActionConstraint")
    if action is None:
        raise PoolError(f"this pool has no job action numbered {request.integer('JobAction')}")
    ids = [job for word in request.words("ActionIds") if (job := job_id(word))]
    if not ids and not constraint:  # to the schedd that would mean every job
        raise PoolError("the request names no jobs")
    reason = next(filter(None, map(request.text, REASONS)), "").partition(" (by user ")[0]  # the schedd says who
    selection = Selection(ids) if ids else selection_for(constraint)
    order = Act(action, selection, constraint, reason, request.integer("HoldReasonSubCode"), itemize=True)
    acted = await (await visit.schedd()).ask(order, Acted)
    results = dict.fromkeys(ids, NOT_FOUND)
    for cluster, proc, verdict, status in acted.jobs:
        if verdict != "unsuitable":
            results[cluster, proc] = VERDICTS[verdict]
        elif ids:  # a constraint is taken to mean only the jobs that the action suits
            results[cluster, proc] = ALREADY_DONE if GOALS.get(action) == status else BAD_STATUS
    return results
