"""condor_prio: change the order in which a user's own jobs start."""

from __future__ import annotations

import sys

from pool_daemons.commands import cli, targets
from pool_daemons.commands.cli import Arguments, Flag
from pool_daemons.commands.job_actions import check_choice
from pool_daemons.errors import PoolError

USAGE = "condor_prio [options] {-p PRIORITY | +N | -N} [CLUSTER | CLUSTER.PROC | USER]..."
FLAGS = [
    Flag("p|riority", "PRIORITY", "set the priority; higher starts sooner"),
    Flag("a|ll", "", "all of your jobs; for an administrator, everyone's"),
    *targets.HOST_FLAGS,
]


def main() -> int:
    return cli.run(condor_prio, USAGE, FLAGS)


def condor_prio(arguments: Arguments) -> int:
    steps = [word for word in arguments.words if word.startswith(("+", "-"))]
    jobs = [word for word in arguments.words if word not in steps]
    amounts = steps + arguments.values("priority")
    if len(amounts) != 1:
        raise PoolError("give one new priority or one adjustment", "Write -p 10, +5 or -5.")
    try:
        amount = int(amounts[0])
    except ValueError:
        raise PoolError(f"a priority is a whole number, not {amounts[0]!r}") from None
    check_choice(arguments, jobs)
    outcome = targets.reach(arguments, "schedd").ask(
        {
            "type": "Edit",
            "changes": {"JobPrio": str(amount)},
            "selection": targets.selection(jobs, mine=True),
            "add": bool(steps),
        }
    )
    if outcome["denied"]:
        raise PoolError(f"permission denied for {outcome['denied']} jobs that are someone else's")
    if not outcome["changed"]:
        print("WARNING: no job in the queue matches, so no priority was changed.", file=sys.stderr)
    return 0
