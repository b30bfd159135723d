"""condor_hold: stop jobs and keep them in the queue."""

from pool_daemons.commands import job_actions
from pool_daemons.commands.cli import Flag


def main() -> int:
    return job_actions.run("condor_hold", "hold", job_actions.REASON, Flag("s|ubcode", "N", "set HoldReasonSubCode"))
