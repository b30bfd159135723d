"""A DAG's progress as text: job attributes, the closing summary, and rescue, status and DOT files. No I/O."""

from __future__ import annotations

from pool_daemons.classad import unparse
from pool_daemons.dagman import state as s

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from pool_daemons.dag import Dag
    from pool_daemons.dagman.core import Workflow

# For each state: its name in DAG_Nodes..., and in the status file and the summary.
COUNTED = {
    s.DONE: ("Done", "Done"),
    s.PRERUN: ("Prerun", "Pre"),
    s.QUEUED: ("Queued", "Queued"),
    s.POSTRUN: ("Postrun", "Post"),
    s.READY: ("Ready", "Ready"),
    s.UNREADY: ("Unready", "Unready"),
    s.FAILED: ("Failed", "Failed"),
    s.FUTILE: ("Futile", "Futile"),
}
LIMIT_ATTRIBUTES = {
    "maxjobs": "DAGMan_MaxJobs",
    "maxidle": "DAGMan_MaxIdle",
    "maxpre": "DAGMan_MaxPreScripts",
    "maxpost": "DAGMan_MaxPostScripts",
    "maxhold": "DAGMan_MaxHoldScripts",
}
DOT_LOOKS = {s.PRERUN: "Pre", s.QUEUED: "R", s.POSTRUN: "Post", s.DONE: "Done", s.FAILED: "E"}
MAX_DOT_EDGES = 100  # past this, a PARENT line is drawn through one point


def job_attributes(flow: Workflow) -> dict[str, int]:
    return {
        "DAG_Status": s.HALTED if flow.halted and not flow.status else flow.status,
        "DAG_InRecovery": 0,  # recovery is over before the first report
        "DAG_NodesTotal": len(flow.runs),
        **{f"DAG_Nodes{name}": flow.counts[state] for state, (name, _) in COUNTED.items()},
        "DAG_JobsSubmitted": flow.jobs_submitted,
        "DAG_JobsCompleted": flow.jobs_completed,
        "DAG_JobsIdle": flow.jobs_idle,
        "DAG_JobsHeld": len(flow.held),
        "DAG_JobsRunning": max(flow.jobs_queued - flow.jobs_idle - len(flow.held), 0),
        **{name: flow.settings.limits[limit] for limit, name in LIMIT_ATTRIBUTES.items()},
    }


def progress(flow: Workflow) -> list[str]:
    """The table that people and scripts look for in FILE.dagman.out."""
    headings = [heading.replace("Unready", "Un-Ready") for _, heading in COUNTED.values()]
    rows = [headings, ["==="] * len(COUNTED), [str(flow.counts[state]) for state in COUNTED]]
    return [f"Of {len(flow.runs)} nodes total:", *(" ".join(f"{cell:>8}" for cell in row) for row in rows)]


def failures(flow: Workflow) -> list[str]:
    return [f"{run.node.name}: {run.failure}" for run in flow.runs.values() if run.state == s.FAILED]


def rescue_lines(flow: Workflow, reset_retries: bool) -> Iterator[str]:
    yield f"# What DAG {flow.cluster} finished. Submit the DAG again to run the rest; delete a line to repeat its node."
    yield f"# Total number of Nodes: {len(flow.runs)}"
    yield f"# Nodes that failed: {flow.counts[s.FAILED]}"
    yield from (f"#   {failure}" for failure in failures(flow))
    yield ""
    for node, run in flow.runs.items():
        name = f'"{node.name}"' if node.name.startswith("'") else f"'{node.name}'" if node.name[0] == '"' else node.name
        if run.state == s.DONE and run is not flow.final:
            yield f"DONE {name}"
        elif run.attempt and not reset_retries:
            unless = "" if node.unless_exit is None else f" UNLESS-EXIT {node.unless_exit}"
            yield f"RETRY {name} {node.retries - run.attempt}{unless}"


def status_lines(flow: Workflow, files: list[str], now: int) -> Iterator[str]:
    """NODE_STATUS_FILE: one ClassAd for the DAG, one for each node, and one that marks the end."""
    overall = s.QUEUED if flow.exit_code is None else s.FAILED if flow.exit_code else s.DONE
    yield from status_ad(
        Type='"DagStatus"',
        DagFiles="{ " + ", ".join(map(unparse, files)) + " }",
        Timestamp=now,
        DagStatus=overall,
        NodesTotal=len(flow.runs),
        **{f"Nodes{name}": flow.counts[state] for state, (_, name) in COUNTED.items()},
        JobProcsHeld=len(flow.held),
        JobProcsIdle=flow.jobs_idle + len(flow.held),
    )
    for run in flow.runs.values():
        left = run.jobs.left if run.jobs else set()
        yield from status_ad(
            Type='"NodeStatus"',
            Node=unparse(run.node.name),
            NodeStatus=run.state,
            StatusDetails=unparse(run.failure),
            RetryCount=run.attempt,
            JobProcsQueued=len(left),
            JobProcsHeld=sum(job in flow.held for job in left),
        )
    yield from status_ad(Type='"StatusEnd"', EndTime=now)


def status_ad(**attributes: object) -> Iterator[str]:
    yield "["
    for name, value in attributes.items():
        is_state = name.endswith("Status") and isinstance(value, int)
        yield f"  {name} = {value};" + (f' /* "STATUS_{s.STATE_NAMES[int(str(value))]}" */' if is_state else "")
    yield "]"


def dot_lines(flow: Workflow, dag: Dag, header: str) -> Iterator[str]:
    yield "digraph DAG {"
    yield from filter(None, [header])
    for node, run in flow.runs.items():
        label = dot_text(f"{node.name} ({DOT_LOOKS.get(run.state, 'I')})")
        yield f"    {dot_text(node.name)} [shape=ellipse label={label}];"
    for number, link in enumerate(dag.links):
        parents, children = ([dot_text(node.name) for node in side] for side in (link.parents, link.children))
        if len(parents) * len(children) > len(parents) + len(children) + MAX_DOT_EDGES:
            point = f'"join {number}"'  # no node's name holds a blank
            yield f"    {point} [shape=point];"
            yield from (f"    {parent} -> {point};" for parent in parents)
            parents = [point]
        yield from (f"    {parent} -> {child};" for parent in parents for child in children)
    yield "}"


def dot_text(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
