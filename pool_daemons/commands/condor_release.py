"""condor_release: let held jobs run again."""

from pool_daemons.commands import job_actions


def main() -> int:
    return job_actions.run("condor_release", "release", job_actions.REASON)
