"""Lists of jobs, from a queue or its history, a page at a time."""

from dataclasses import dataclass

from pool_daemons.classad import Ad, embedded
from pool_daemons.commands.targets import all_of
from pool_daemons.jobs import status
from pool_daemons.web.source import Reply, Row, Source

PAGE_ROWS = 50
HISTORY_PAGES = 20  # history has no cursor, so each page reads those before it
STATES = {
    status.IDLE: "idle",
    status.RUNNING: "running",
    status.HELD: "held",
    status.SUSPENDED: "suspended",
    status.TRANSFERRING_OUTPUT: "transferring",
    status.COMPLETED: "completed",
    status.REMOVED: "removed",
}
FINISHED = "finished"  # not a state of the queue: it asks for the history
COLUMNS = (
    *("ClusterId", "ProcId", "Owner", "JobStatus", "EnteredCurrentStatus", "QDate", "Cmd", "JobBatchName"),
    *("RemoteHost", "HoldReason", "ExitCode", "ExitSignal", "ExitBySignal", "DAGManJobId", "DAGNodeName"),
    *("DAG_NodesTotal", "DAG_NodesDone", "DAG_NodesFailed", "DAG_NodesQueued", "DAG_NodesFutile"),
)
IS_DAG = "DAG_NodesTotal =!= undefined"


@dataclass
class JobFilter:
    user: str = ""
    batch: str = ""
    state: str = ""
    cluster: int = 0
    dag: int = 0
    dags_only: bool = False

    def request(self, *more_tests: str) -> Reply:
        tests = [f"JobStatus == {code}" for code, name in STATES.items() if name == self.state]
        tests += [f"JobBatchName =?= {embedded(self.batch)}"] if self.batch else []
        tests += [f"DAGManJobId =?= {self.dag} || ClusterId == {self.dag}"] if self.dag else []
        tests += [IS_DAG] if self.dags_only else []
        selection: Reply = {"owners": [self.user] if self.user else []}
        if self.cluster:  # a selection's owners would add to its ids
            selection = {"ids": [(self.cluster, -1)]}
            tests += [f"Owner =?= {embedded(self.user)}"] if self.user else []
        kind = "QueryHistory" if self.state == FINISHED else "QueryJobs"
        return {"type": kind, "selection": selection, "constraint": all_of([*more_tests, *tests])}


@dataclass
class JobList:
    rows: list[Row]
    following: dict[str, object]  # the parameters of the next page, if there is one
    is_cut_short: bool = False


async def queued_jobs(source: Source, schedd: str, wanted: JobFilter, after: tuple[int, int] | None) -> JobList:
    later = "ClusterId > {0} || ClusterId == {0} && ProcId > {1}".format(*after) if after else ""
    rows = await source.rows("schedd", wanted.request(later) | {"limit": PAGE_ROWS + 1}, COLUMNS, schedd)
    if len(rows) <= PAGE_ROWS:
        return JobList(rows, {})
    return JobList(rows[:-1], {"schedd": schedd, "after": "{ClusterId}.{ProcId}".format_map(rows[-2])})


async def finished_jobs(source: Source, schedd: str, wanted: JobFilter, page: int) -> JobList:
    page = min(page, HISTORY_PAGES)
    end = page * PAGE_ROWS
    rows = await source.rows("schedd", wanted.request() | {"limit": end + 1}, COLUMNS, schedd)
    shown, has_more = rows[end - PAGE_ROWS : end], len(rows) > end
    if has_more and page < HISTORY_PAGES:
        return JobList(shown, {"schedd": schedd, "page": page + 1})
    return JobList(shown, {}, has_more)


async def find_job(source: Source, schedd: str, job: tuple[int, int]) -> list[Ad]:
    """Its ad, or none. The queue is asked first, so a job that leaves it meanwhile is still found."""
    for kind in "QueryJobs", "QueryHistory":
        request = {"type": kind, "selection": {"ids": [job]}, "limit": 1}
        if found := await source.ask("schedd", request, ads_of, schedd):
            return found
    return []


def ads_of(replies: list[Reply]) -> list[Ad]:
    return [Ad.from_wire(ad) for reply in replies for ad in reply.get("ads", ())]


def distinct_rows(replies: list[Reply]) -> set[tuple[object, ...]]:
    return {row for reply in replies for row in reply.get("rows", ())}


def state_of(job: Row) -> str:
    """As the page names it: a job that completed badly has failed."""
    if job["JobStatus"] == status.COMPLETED and (job["ExitBySignal"] is True or job["ExitCode"] != 0):
        return "failed"
    return next((name for code, name in STATES.items() if code == job["JobStatus"]), "unknown")
