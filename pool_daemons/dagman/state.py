"""What the core knows of each node, what it is told of the past, and what it asks for.

Plain classes, since the runner's start-up is part of every DAG's run time.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pool_daemons.dag import Node

    JobId = tuple[int, int]
    Step = tuple[str, int, str]  # a node's name, the attempt, and PRE, JOB or POST

# HTCondor's numbers: a node's status, the DAG's status, and results that are not exit codes.
UNREADY, READY, PRERUN, QUEUED, POSTRUN, DONE, FAILED, FUTILE = range(8)
STATE_NAMES = ("NOT_READY", "READY", "PRERUN", "SUBMITTED", "POSTRUN", "DONE", "ERROR", "FUTILE")
OK, NODE_FAILED, ABORTED, DAG_REMOVED, HALTED = 0, 2, 3, 4, 6
NO_SCRIPT, NOT_SUBMITTED, JOB_REMOVED, PRE_FAILED = -1, -1001, -1002, -1004
JOB = "JOB"


class Settings:
    """A limit of 0 is no limit."""

    def __init__(self, limits: dict[str, int], always_run_post: bool = False, submit_attempts: int = 1) -> None:
        self.limits = limits  # maxjobs, maxidle, maxpre, maxpost, maxhold
        self.always_run_post = always_run_post
        self.submit_attempts = submit_attempts


class Jobs:
    """The jobs of one attempt at a node."""

    __slots__ = ("codes", "doomed", "left", "result", "run")

    def __init__(self, ids: list[JobId]) -> None:
        self.left = set(ids)
        self.codes: dict[JobId, int] = {}
        self.result = 0  # that of the first to fail
        self.doomed = False  # their removal has been asked for
        self.run: Run | None = None  # after a restart, not known until the DAG has got back to this node

    def end(self, job: JobId, code: int) -> None:
        if job in self.left:
            self.left.remove(job)
            self.codes[job] = code
            self.result = self.result or code


class Run:
    """A node's progress."""

    __slots__ = (
        "attempt",
        "cluster",
        "failure",
        "job_code",
        "jobs",
        "node",
        "pre_code",
        "state",
        "submit_failures",
        "unmet",
    )

    def __init__(self, node: Node) -> None:
        self.node = node
        self.state = UNREADY
        self.unmet = len(node.links_in)
        self.attempt = 0
        self.cluster = 0  # of its latest jobs
        self.failure = ""
        self.reset()

    def reset(self) -> None:
        self.pre_code = NO_SCRIPT
        self.job_code = self.submit_failures = 0
        self.jobs: Jobs | None = None


class Past:
    """What happened before this start: the queue and history give `jobs`, and the journal the rest."""

    def __init__(self) -> None:
        self.jobs: dict[Step, Jobs] = {}
        self.results: dict[Step, int] = {}
        self.stop: Stop | None = None


class Submit:
    """Answer for each node with `submitted` or `submit_failed`, before anything else."""

    def __init__(self, runs: list[Run]) -> None:
        self.runs = runs


class Remove:
    def __init__(self, clusters: list[int], reason: str) -> None:
        self.clusters = clusters
        self.reason = reason


class StartScript:
    """Answer with `script_ended`."""

    def __init__(self, run: Run, kind: str, arguments: list[str]) -> None:
        self.run = run
        self.kind = kind
        self.arguments = arguments


class KillScripts:
    """Kill all that are running."""


class Result:
    """Put this on disk before carrying out any later action."""

    def __init__(self, step: Step, code: int) -> None:
        self.step = step
        self.code = code


class Stop:
    """Likewise: no more nodes will start, apart from the FINAL one."""

    def __init__(self, status: int, exit_code: int) -> None:
        self.status = status
        self.exit_code = exit_code


Action = Submit | Remove | StartScript | KillScripts | Result | Stop
