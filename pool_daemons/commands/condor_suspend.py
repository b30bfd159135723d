"""condor_suspend: pause running jobs where they are."""

from pool_daemons.commands import job_actions


def main() -> int:
    return job_actions.run("condor_suspend", "suspend")
