"""condor_transfer_data: fetch the output of finished jobs that were submitted with -spool or -remote."""

from __future__ import annotations

import sys

from pool_daemons.commands import cli, job_actions, targets
from pool_daemons.commands.cli import Arguments
from pool_daemons.errors import PoolError
from pool_daemons.wire.client import uses_gateway

USAGE = "condor_transfer_data [options] [CLUSTER | CLUSTER.PROC | USER]..."


def main() -> int:
    return cli.run(condor_transfer_data, USAGE, job_actions.CHOICE_FLAGS)


def condor_transfer_data(arguments: Arguments) -> int:
    job_actions.check_choice(arguments, arguments.words)
    request = {
        "type": "FetchOutput",
        "selection": targets.selection(arguments.words, mine=True),
        "constraint": targets.constraint(arguments),
    }
    schedd = targets.reach(arguments, "schedd")
    print("Fetching data files...", flush=True)
    if uses_gateway(targets.pool_config(arguments)):
        from pool_daemons.commands.remote_jobs import fetch_output

        outcome = fetch_output(schedd, request)
    else:
        schedd.socket.settimeout(None)  # the reply comes once every file has been moved
        outcome = schedd.ask(request)
    if outcome["denied"]:
        raise PoolError(f"permission denied for {outcome['denied']} jobs that are someone else's")
    if outcome["unsuitable"]:
        print(f"WARNING: {outcome['unsuitable']} jobs have not finished, or were not spooled.", file=sys.stderr)
    elif not outcome["changed"]:
        print("WARNING: no job in the queue matches.", file=sys.stderr)
    return 0
