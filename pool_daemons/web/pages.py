"""What each page shows. Each function gives the variables of the template that has its name."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from pool_daemons.classad import Ad
from pool_daemons.dagman.outline import SHAPE, STATES
from pool_daemons.jobs import status, values
from pool_daemons.web import batches, story
from pool_daemons.web import jobs as job_lists
from pool_daemons.web.graph import Graph, read_graph
from pool_daemons.web.jobs import FINISHED, JobFilter, finished_jobs, queued_jobs
from pool_daemons.web.machines import STATES as SLOT_STATES
from pool_daemons.web.machines import read_machines
from pool_daemons.web.shares import read_shares
from pool_daemons.web.source import Source
from pool_daemons.web.trends import PERIODS
from pool_daemons.web.visit import NotFound, Visit

Variables = dict[str, Any]
OVERVIEW_ROWS, USER_ROWS = 6, 10
QUEUED_NODE_STATES = {status.HELD: "held", status.RUNNING: "running", status.IDLE: "idle"}  # the first found wins


async def overview(visit: Visit) -> Variables:
    source, period = visit.source, visit.choice("period", PERIODS, "hour")
    found, counts = await asyncio.gather(
        visit.attempt("the machines", read_machines(source)), visit.each_schedd(source.job_counts)
    )
    counted_all = not visit.silent_schedds
    queues = (await visit.each_schedd(partial(batches.read_queue, source))).values()
    return {
        "machines": found,
        "counts": counts
        and {name: sum(own[code] for own in counts.values()) for code, name in job_lists.STATES.items()},
        "counted_all": counted_all,
        "period": period,
        "charts": visit.trends.charts(period),
        "users": batches.all_users(queues)[:OVERVIEW_ROWS],
        "batches": visit.page(*batches.all_batches(queues), size=OVERVIEW_ROWS),
    }


async def machines(visit: Visit) -> Variables:
    name, state = visit.text("name").strip(), visit.choice("state", SLOT_STATES)
    found = await visit.attempt("the machines", read_machines(visit.source))
    matching = found.matching(name, state) if found else []
    return {"machines": found, "page": visit.page(matching, len(matching))}


async def machine(visit: Visit) -> Variables:
    name = visit.text("name")
    if not (found := await visit.attempt("the machines", read_machines(visit.source))):
        return {"machine": None}
    if not (named := found.by_name.get(name)):
        raise NotFound(f"no machine named {name!r} is in the pool", "It may be switched off, or cut off.")
    return {"machine": named, "page": visit.page(named.slots, len(named.slots))}


async def queue(visit: Visit) -> Variables:
    queues = (await visit.each_schedd(partial(batches.read_queue, visit.source))).values()
    user = visit.text("user").strip()
    users = [row for row in batches.all_users(queues) if user in ("", row[0])]
    return {
        "users": visit.page(users, len(users), "users", USER_ROWS),
        "batches": visit.page(*batches.all_batches(queues, user)),
    }


async def jobs(visit: Visit, dags_only: bool = False) -> Variables:
    state = visit.choice("state", [*job_lists.STATES.values(), FINISHED])
    user, batch = visit.text("user").strip(), visit.text("batch")
    wanted = JobFilter(user, batch, state, visit.number("cluster"), visit.number("dag"), dags_only)
    if state == FINISHED:
        read = partial(finished_jobs, visit.source, wanted=wanted, page=visit.number("page") or 1)
    else:
        after = visit.job("after") if visit.text("after") else None
        read = partial(queued_jobs, visit.source, wanted=wanted, after=after)
    return {"lists": await visit.each_schedd(read, visit.text("schedd"))}


async def job(visit: Visit) -> Variables:
    if not (found := await look_up(visit)):
        return {"job": None}
    (schedd, ad), *others = found
    facts, why = story.facts_of(ad), None
    if facts["JobStatus"] not in (status.COMPLETED, status.REMOVED):
        why = await visit.attempt("why it waits", story.explain(visit.source, schedd, ad))
    elsewhere = [name for name, _ in others]
    return {"job": facts, "schedd": schedd, "elsewhere": elsewhere, "why": why, "events": story.events_of(facts)}


async def dag(visit: Visit) -> Variables:
    if not (found := await look_up(visit)):
        return {"job": None}
    schedd, ad = found[0]
    if "DAG_NodesTotal" not in ad:
        raise NotFound(f"job {visit.text('id')} is not a DAG")
    graph = await visit.attempt("the graph", graph_of(visit.source, schedd, ad)) if ad.get(SHAPE) else None
    return {"job": story.facts_of(ad), "schedd": schedd, "graph": graph}


async def shares(visit: Visit) -> Variables:
    submitters, groups = await visit.attempt("the fair shares", read_shares(visit.source)) or ([], [])
    return {"page": visit.page(submitters, len(submitters)), "groups": visit.page(groups, len(groups), "groups")}


async def look_up(visit: Visit) -> list[tuple[str, Ad]]:
    """The job on each schedd that has one with its id."""
    wanted = visit.job("id")
    answers = await visit.each_schedd(partial(job_lists.find_job, visit.source, job=wanted), visit.text("schedd"))
    found = [(schedd, ads[0]) for schedd, ads in answers.items() if ads]
    if not found and not visit.failures:
        raise NotFound("job {}.{} is in neither the queue nor the history".format(*wanted))
    return found


async def graph_of(source: Source, schedd: str, ad: Ad) -> Graph:
    """A queued node takes the state of its jobs, which the DAG's runner does not follow."""
    graph = read_graph(values.text(ad, SHAPE.lower()), values.text(ad, STATES.lower()))
    queued = {box.cluster: box for box in graph.boxes if box.cluster and "queued" in box.counts}
    if queued:
        request = {"type": "QueryJobs", "selection": {"ids": [(cluster, -1) for cluster in queued]}}
        request["columns"] = ["ClusterId", "JobStatus"]
        seen = await source.ask("schedd", request, job_lists.distinct_rows, schedd)
        for cluster, box in queued.items():
            state = next((name for code, name in QUEUED_NODE_STATES.items() if (cluster, code) in seen), "queued")
            box.counts = {state: 1}
    return graph


PAGES: dict[str, Callable[[Visit], Awaitable[Variables]]] = {
    **{page.__name__: page for page in (overview, machines, machine, queue, jobs, job, dag, shares)},
    "dags": partial(jobs, dags_only=True),
}
