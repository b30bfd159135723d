"""What condor_submit and condor_transfer_data do differently through a gateway."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pool_daemons.commands import remote_files, remote_logs
from pool_daemons.commands.listing import Listing
from pool_daemons.errors import PoolError
from pool_daemons.jobs import values
from pool_daemons.jobs.status import COMPLETED

if TYPE_CHECKING:
    from pool_daemons.classad import Ad
    from pool_daemons.submit import Cluster
    from pool_daemons.wire.client import Connection, Message

JOBS_PER_DOWNLOAD = 2000
FILLED_IN = "match_exp_"  # starts the name of an attribute with its $$() replaced


def send_inputs(schedd: Connection, clusters: list[Cluster], gateway: str) -> None:
    """To clusters that are queued and wait for them. If that fails, none of the jobs is left."""
    try:
        for cluster in clusters:
            remote_files.upload(schedd, cluster)
        remote_logs.log_submissions(clusters, gateway)
    except PoolError as error:
        raise PoolError(f"the submission failed: {error.cause}", f"{withdraw(schedd, clusters)} {error.fix}") from None
    except KeyboardInterrupt:
        raise PoolError("the submission was interrupted", left_behind(clusters)) from None


def withdraw(schedd: Connection, clusters: list[Cluster]) -> str:
    selection = {"ids": [(cluster.number, -1) for cluster in clusters]}
    try:
        schedd.send({"type": "Act", "action": "remove", "selection": selection, "reason": "its submission failed"})
        while schedd.receive()["type"] != "Acted":
            pass
    except PoolError:
        return left_behind(clusters)
    return "Its jobs have been removed."


def left_behind(clusters: list[Cluster]) -> str:
    return f"Remove what is left of it with condor_rm {' '.join(str(cluster.number) for cluster in clusters)}."


def fetch_output(schedd: Connection, request: Message) -> Message:
    """Takes a FetchOutput, and answers it as the schedd would."""
    chosen = list(Listing(schedd, request | {"type": "QueryJobs"}).ads())
    finished = [as_run(job) for job in chosen if values.integer(job, "jobstatus") == COMPLETED]
    for at in range(0, len(finished), JOBS_PER_DOWNLOAD):
        jobs = {remote_logs.id_of(job): job for job in finished[at : at + JOBS_PER_DOWNLOAD]}
        remote_files.download(schedd, at, jobs)
        schedd.ask({"type": "OutputsFetched", "selection": {"ids": list(jobs)}})
    remote_logs.log_endings(finished)
    return {"changed": len(finished), "unsuitable": len(chosen) - len(finished), "denied": 0}


def as_run(job: Ad) -> Ad:
    job.update({name[len(FILLED_IN) :]: value for name, value in job.items() if name.lower().startswith(FILLED_IN)})
    return job
