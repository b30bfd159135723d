"""condor_rm: take jobs out of the queue."""

from pool_daemons.commands import job_actions
from pool_daemons.commands.cli import Flag


def main() -> int:
    return job_actions.run(
        "condor_rm",
        "remove",
        job_actions.REASON,
        Flag("f|orcex", "", "drop jobs that are already being removed, without waiting for their hosts"),
    )
