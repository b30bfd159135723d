"""All that the runner asks of the schedd, and hears from it."""

from __future__ import annotations

import time

from pool_daemons.classad import Ad, from_wire, unparse
from pool_daemons.dagman.state import JOB, JOB_REMOVED, Jobs
from pool_daemons.errors import PoolError
from pool_daemons.jobs.status import COMPLETED, HELD, IDLE
from pool_daemons.wire.client import Connection

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Mapping
    from typing import Any

    from pool_daemons.classad import WireValue
    from pool_daemons.config import Config
    from pool_daemons.dagman.state import JobId, Step

OWN_ATTRIBUTES = ["Owner", "QDate", "NumJobStarts", "JobBatchName", "JobBatchId", "AcctGroup", "AcctGroupUser"]
EXIT_CODE = "ExitBySignal =?= true ? -ExitSignal : ExitCode"


def selecting(clusters: Iterable[int]) -> dict[str, object]:
    return {"ids": [(cluster, -1) for cluster in clusters]}


def result(status: int, exit_code: object) -> int:
    return exit_code if status == COMPLETED and isinstance(exit_code, int) else JOB_REMOVED


class Schedd:
    def __init__(self, config: Config, cluster: int) -> None:
        self.cluster = cluster
        self.requests = Connection(config, "schedd")
        self.watch = Connection(config, "schedd")
        self.watch.ask({"type": "WatchNodes", "dag": cluster})
        query = {"type": "QueryJobs", "selection": selecting([cluster]), "attributes": OWN_ATTRIBUTES}
        ads = [ad for reply in self.requests.stream(query) for ad in reply.get("ads", ())]
        if not ads:
            raise PoolError(f"job {cluster} is not in the queue", "Start a DAG with condor_submit_dag.")
        self.own_job = Ad.from_wire(ads[0])

    def endings(self, readable: bool) -> Iterator[tuple[JobId, int]]:
        """The jobs that have left the queue, and their results. `readable` is what select said of `watch`."""
        while readable or self.watch.received:
            readable = False
            ended = self.watch.receive()
            yield (ended["cluster"], ended["proc"]), result(ended["status"], ended["exit_code"])

    def statuses(self, clusters: list[int]) -> dict[int, int]:
        """For each of these clusters that is still in the queue, the JobStatus of its last job."""
        return dict(self._rows("QueryJobs", ["ClusterId", "JobStatus"], selection=selecting(clusters)))

    def past_jobs(self, dag: int, nodes_log: str = "") -> dict[Step, Jobs]:
        """The queue is asked first, so a job that leaves it meanwhile is seen twice and not missed.

        `nodes_log` tells an earlier DAG from one that has its number in a new pool.
        """
        columns = ["ClusterId", "ProcId", "JobStatus", EXIT_CODE, "DAGManNodesLog"]
        columns += ["DAGNodeName", "DAGManNodeRetry", "TotalSubmitProcs"]
        wanted = {"constraint": f"DAGManJobId == {dag}", "selection": {"owners": [self.own_job["Owner"]]}}
        queued, ended = (
            [row for row in rows if nodes_log in ("", text_of(row[4]))]
            for rows in (
                self._rows("QueryJobs", columns, **wanted),
                self._rows("QueryHistory", columns, forwards=True, **wanted),
            )
        )
        found: dict[Step, Jobs] = {}
        by_cluster: dict[int, Jobs] = {}
        for cluster, *_, name, attempt, size in queued + ended:
            if cluster not in by_cluster:
                by_cluster[cluster] = found.setdefault((text_of(name), attempt, JOB), Jobs([]))
                by_cluster[cluster].left.update((cluster, proc) for proc in range(size))
        for cluster, proc, status, code, *_ in ended + [row for row in queued if row[2] == COMPLETED]:
            by_cluster[cluster].end((cluster, proc), result(status, code))
        live = {row[0] for row in queued}
        for jobs in found.values():
            for job in [job for job in jobs.left if job[0] not in live]:  # max_materialize kept it back
                jobs.end(job, JOB_REMOVED)
        return found

    def survey(self, clusters: Iterable[int]) -> tuple[int, dict[JobId, str], dict[JobId, int]]:
        """How many jobs are idle, why each held one is held, and the results of those that leave_in_queue keeps."""
        selection = selecting(clusters)
        totals = {"type": "QueryBatches", "selection": selection, "totals_only": True}
        counts = list(self.requests.stream(totals))[-1]["matched"]

        def details(status: int, column: str) -> list[Any]:
            columns, constraint = ["ClusterId", "ProcId", column], f"JobStatus == {status}"
            return (
                self._rows("QueryJobs", columns, selection=selection, constraint=constraint) if counts[status] else []
            )

        held = {(cluster, proc): text_of(reason) for cluster, proc, reason in details(HELD, "HoldReason")}
        kept = {(cluster, proc): result(COMPLETED, code) for cluster, proc, code in details(COMPLETED, EXIT_CODE)}
        return counts[IDLE], held, kept

    def remove(self, clusters: list[int], why: str) -> None:
        reason = f"Removed by DAG {self.cluster}: {why}".encode(errors="backslashreplace").decode()
        self.requests.ask({"type": "Act", "action": "remove", "selection": selecting(clusters), "reason": reason})

    def publish(self, attributes: Mapping[str, int | str]) -> None:
        changes = {name: unparse(value) for name, value in {**attributes, "DAG_AdUpdateTime": int(time.time())}.items()}
        self.requests.ask({"type": "Edit", "selection": selecting([self.cluster]), "changes": changes})

    def _rows(self, kind: str, columns: list[str], **fields: object) -> list[Any]:
        replies = self.requests.stream({"type": kind, "columns": columns, **fields})
        return [row for reply in replies for row in reply.get("rows", ())]


def text_of(cell: WireValue) -> str:
    return str(from_wire(cell))
