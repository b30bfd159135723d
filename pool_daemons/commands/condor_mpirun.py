"""condor_mpirun: run an Open MPI program across the nodes of a parallel job."""

import sys

from pool_daemons.errors import PoolError
from pool_daemons.mpi.launcher import launch, stand_in_for_ssh

USAGE = """Usage: condor_mpirun [mpirun's options] PROGRAM [ARGUMENT]...
       condor_mpirun -exec COMMAND [ARGUMENT]...

Every node of a parallel job calls it. Node 0 runs mpirun with one rank for each core of the job, and the others
take their ranks. With -exec, node 0 runs COMMAND instead, and any mpirun in that spreads over the nodes."""


def main() -> int:
    words = sys.argv[1:]  # all but -exec and -agent are mpirun's, so they are not parsed here
    if words in ([], ["-exec"], ["-h"], ["-help"], ["--help"]):
        print(USAGE)
        return int(words in ([], ["-exec"]))
    try:
        if words[0] == "-agent" and len(words) > 2:
            return stand_in_for_ssh(*words[1:])
        return launch(words[1:] if words[0] == "-exec" else ["mpirun", *words])
    except PoolError as error:
        print(f"ERROR: {error}", file=sys.stderr)
        return 1
