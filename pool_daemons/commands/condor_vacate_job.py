"""condor_vacate_job: evict running jobs, which then wait for a slot again."""

from pool_daemons.commands import job_actions
from pool_daemons.commands.cli import Flag


def main() -> int:
    return job_actions.run(
        "condor_vacate_job", "vacate", Flag("f|ast", "", "kill them with no time to save their work")
    )
