"""The $NAME words of a script's arguments."""

from __future__ import annotations

from pool_daemons.dag.graph import POST
from pool_daemons.dagman.state import DONE, FAILED, FUTILE, JOB_REMOVED, QUEUED

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pool_daemons.dagman.core import Workflow
    from pool_daemons.dagman.state import Run


def script_arguments(flow: Workflow, run: Run, kind: str) -> list[str]:
    values: dict[str, object] = {
        "$JOB": run.node.name,
        "$NODE": run.node.name,
        "$RETRY": run.attempt,
        "$MAX_RETRIES": run.node.retries,
        "$DAGID": flow.cluster,
        "$DAG_STATUS": flow.status,
        "$NODE_COUNT": len(flow.runs),
        "$QUEUED_COUNT": flow.counts[QUEUED],
        "$DONE_COUNT": flow.counts[DONE],
        "$FAILED_COUNT": flow.counts[FAILED],
        "$FUTILE_COUNT": flow.counts[FUTILE],
    }
    if kind == POST:
        values |= outcome(run)
    return [str(values.get(word.upper(), word)) for word in run.node.scripts[kind].arguments]


def outcome(run: Run) -> dict[str, object]:
    codes = run.jobs.codes if run.jobs else {}
    cluster, proc = max(codes, default=(-1, -1))
    exits = [code for code in codes.values() if code != JOB_REMOVED]
    tally = {code: exits.count(code) for code in sorted(set(exits))}
    return {
        "$JOBID": f"{cluster}.{proc}",
        "$CLUSTERID": cluster,
        "$RETURN": run.job_code,
        "$PRE_SCRIPT_RETURN": run.pre_code,
        "$SUCCESS": run.job_code == 0,
        "$JOB_COUNT": len(codes),
        "$JOB_ABORT_COUNT": len(codes) - len(exits),
        "$EXIT_CODES": ",".join(map(str, tally)),
        "$EXIT_CODE_COUNTS": ",".join(f"{code}:{count}" for code, count in tally.items()),
    }
