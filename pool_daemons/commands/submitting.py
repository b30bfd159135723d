"""Sending a submission's jobs to the schedd."""

from __future__ import annotations

from pool_daemons.classad import to_wire
from pool_daemons.errors import PoolError
from pool_daemons.jobs.status import STANDARD, VANILLA
from pool_daemons.wire.client import connect

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from pool_daemons.config import Config
    from pool_daemons.submit import Cluster, Submission
    from pool_daemons.wire.client import Connection, Message

BATCH_JOBS = 1000
BATCH_CHARACTERS = 1 << 20
CLUSTERS_CHECKED = 5


def submit(schedd: Connection, submission: Submission) -> list[Cluster]:
    """Queue all of the jobs, or raise PoolError and queue none."""
    return commit(schedd, prepare(schedd, submission))


def prepare(schedd: Connection, submission: Submission) -> list[Cluster]:
    """Work out every job before any is sent, so that a mistake leaves the connection fit for the next submission."""
    return list(submission.clusters(lambda: int(schedd.ask({"type": "NewCluster"})["cluster"])))


def commit(schedd: Connection, clusters: list[Cluster]) -> list[Cluster]:
    for cluster in clusters:
        for request in add_jobs(cluster):
            schedd.send(request)
    if clusters:
        schedd.ask({"type": "CommitJobs"})
    return clusters


def add_jobs(cluster: Cluster) -> Iterator[Message]:
    """The AddJobs requests for a cluster, each small enough for the schedd to take between other work."""
    request: Message = {"type": "AddJobs", "cluster": cluster.number, "shared": cluster.shared.to_wire()}
    batch, characters = [], 0
    for job in cluster.jobs:
        wire = {}
        for name, stored in job.items():
            value = wire[name] = to_wire(stored)
            characters += len(value) if type(value) is str else len(str(value))
        batch.append(wire)
        if len(batch) == BATCH_JOBS or characters > BATCH_CHARACTERS:
            yield request | {"jobs": batch}
            request, batch, characters = {"type": "AddJobs", "cluster": cluster.number}, [], 0
    if batch:
        yield request | {"jobs": batch}


def match_warnings(config: Config, clusters: list[Cluster]) -> list[str]:
    """What the collector says of jobs that no slot could ever run. It judges the first job of a cluster."""
    matched = [
        cluster for cluster in clusters[:CLUSTERS_CHECKED] if cluster.shared["JobUniverse"] in (VANILLA, STANDARD)
    ]
    if not matched:
        return []
    try:
        collector = connect(config, "collector")
        try:
            replies = [collector.ask({"type": "CheckJob", "ad": cluster.ad(0).to_wire()}) for cluster in matched]
        finally:
            collector.close()
    except PoolError as error:
        return [f"the jobs are queued, but the pool could not say whether a slot suits them: {error}"]
    return [warning for reply in replies for warning in reply["warnings"]]
