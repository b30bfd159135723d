"""One job: what has happened to it, and why it is where it is."""

import time
from dataclasses import dataclass, field

from pool_daemons.analysis.clauses import job_clauses, needs_slot
from pool_daemons.analysis.diagnosis import Diagnosis, Pool
from pool_daemons.analysis.obstacles import shortened
from pool_daemons.classad import Ad, referenced_names, to_wire
from pool_daemons.commands.analyzing import DECISIVE
from pool_daemons.commands.cells import number, text
from pool_daemons.jobs import status
from pool_daemons.jobs.attributes import is_private
from pool_daemons.web import jobs
from pool_daemons.web.source import Row, Source

FACTS = (
    *jobs.COLUMNS,
    *("JobStartDate", "JobCurrentStartDate", "NumJobStarts", "NumHolds", "LastHoldReason", "VacateReason"),
    *("RemoveReason", "LastRemoteHost", "RequestCpus", "RequestMemory", "RequestDisk", "RequestGPUs", "MemoryUsage"),
    *("RemoteWallClockTime", "RemoteUserCpu", "RemoteSysCpu", "AccountingGroup", "JobPrio", "LastJobStatus"),
)
STANDINGS = (
    "do not meet its requirements",
    "refuse it",
    "are busy with its owner's jobs",
    "are busy with other users' jobs",
    "could run it now",
)
MAX_CLAUSES = 30
NOT_ANALYZED = (
    "is idle. Its match depends on its arguments or environment, which this page does not read; "
    "its owner can run `condor_q -better-analyze`."
)


@dataclass
class Explanation:
    verdict: str  # the rest of a sentence that starts with the job's name
    standings: dict[str, int] = field(default_factory=dict)
    clauses: list[tuple[str, int]] = field(default_factory=list)  # and how many empty slots meet each


def facts_of(job: Ad) -> Row:
    return {name: to_wire(job.evaluate(name)) for name in FACTS}


def events_of(job: Row) -> list[tuple[float, str]]:
    """As far as its ad tells: the user log is a user's file."""
    first, latest, changed = (
        number(job[name]) for name in ("JobStartDate", "JobCurrentStartDate", "EnteredCurrentStatus")
    )
    host = text(job["RemoteHost"]) or text(job["LastRemoteHost"])
    where = f" on {host}" if host else ""
    events = [(number(job["QDate"]), "Submitted")]
    if first != latest:
        events += [(first, "First started"), (latest, f"Started again{where}")]
    elif first:
        events.append((first, f"Started{where}"))
    state = jobs.state_of(job)
    if state == "idle" and number(job["LastJobStatus"]):
        events.append((changed, "Released" if job["LastJobStatus"] == status.HELD else "Returned to the queue"))
    elif state not in ("idle", "running"):
        events.append((changed, state.capitalize()))
    return events


async def explain(source: Source, schedd: str, job: Ad) -> Explanation:
    if job.get("JobStatus") != status.IDLE or not needs_slot(job):
        return Explanation(Diagnosis(job, Pool([]), time.time()).verdict())
    request = {"type": "QueryAds", "kinds": ["Machine"]}
    pool = await source.ask("collector", request, lambda replies: Pool(jobs.ads_of(replies)))
    return await source.cache.get("the analysis", (schedd, job["GlobalJobId"]), lambda: analyze(job, pool))


def analyze(job: Ad, pool: Pool) -> Explanation:
    asked_of_job = {name for slot in pool.slots for name in referenced_names(slot.ad, ["Start"])[1]}
    if any(map(is_private, referenced_names(job, [*DECISIVE.split(), *asked_of_job])[0])):
        return Explanation(NOT_ANALYZED)
    diagnosis = Diagnosis(job, pool, time.time())
    return Explanation(
        diagnosis.verdict(),
        dict(zip(STANDINGS, map(len, diagnosis.slots), strict=True)),
        [(shortened(clause.text), sum(map(clause.holds, pool.slots))) for clause in job_clauses(job)[:MAX_CLAUSES]],
    )
