"""condor_qsub: queue a script that was written for PBS or Slurm."""

from __future__ import annotations

import os
import sys

from pool_daemons.batch.jobs import BatchJobs
from pool_daemons.batch.script import read_command_line
from pool_daemons.classad import long_form, unparse
from pool_daemons.commands import cli, last_good, submitting
from pool_daemons.commands.condor_submit import current_directory
from pool_daemons.commands.listing import Listing
from pool_daemons.wire.client import connect

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pool_daemons.wire.client import Connection

USAGE = """
condor_qsub [options] [SCRIPT [ARGUMENT...]]

Queues a script with #PBS or #SBATCH lines, or standard input, and prints the job's id.
It takes sbatch's long options, and the short ones of the script's own system: qsub's unless it has #SBATCH lines.
The command line overrides the script. There are also:

  --condor LINE        add this line of a submit file
  --transfer[=FILES]   run in a scratch directory with these inputs, for a pool with no shared file system
  --dry-run            print the first job's ad, and queue nothing
"""
NOT_SHARED = "No worker shares this host's files: remove the job, and submit it with --transfer=INPUT,INPUT."
DRY_RUN_CLUSTER = 999_999_999


def main() -> int:
    words = sys.argv[1:]
    if words not in (["--help"], ["-help"]):  # the others follow getopt's rules, and -h holds the job
        del sys.argv[1:]
    return cli.run(lambda _: condor_qsub(words), USAGE, [])


def condor_qsub(words: list[str]) -> int:
    script, config = read_command_line(words), last_good.load("SUBMIT")
    jobs = BatchJobs(script, config, current_directory(), os.environ)
    try:
        if script.request.is_dry_run:
            ad = jobs.cluster(DRY_RUN_CLUSTER, lambda _: []).ad(0)
            print(long_form([(name, value) for name, value in ad.items() if name != "Environment"]), end="")
            return 0
        schedd = connect(config, "schedd")
        cluster = jobs.cluster(schedd.ask({"type": "NewCluster"})["cluster"], lambda name: namesakes(schedd, name))
        submitting.commit(schedd, [cluster])
        if not script.request.is_quiet:
            print(cluster.number, flush=True)
        for warning in submitting.match_warnings(config, [cluster]):
            jobs.warnings.append(f"{warning} {NOT_SHARED}" if "FileSystemDomain" in warning else warning)
    finally:
        for warning in jobs.warnings:
            print(f"WARNING: {warning}", file=sys.stderr)
    return 0


def namesakes(schedd: Connection, name: str) -> list[int]:
    from pool_daemons.submit.policy import login_name

    mine = {"owners": [login_name()]}
    listing = Listing(
        schedd, {"type": "QueryJobs", "selection": mine, "constraint": f"JobBatchName =?= {unparse(name)}"}
    )
    return sorted({int(str(row[0])) for rows in listing.rows(["ClusterId"]) for row in rows})
