"""condor_continue: let suspended jobs go on."""

from pool_daemons.commands import job_actions


def main() -> int:
    return job_actions.run("condor_continue", "continue")
