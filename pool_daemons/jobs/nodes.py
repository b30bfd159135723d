"""What each node of a parallel job is told of the others."""

import os

from pool_daemons.classad import Scope
from pool_daemons.jobs import values
from pool_daemons.jobs.launch import raw

# Each variable, and the attribute that the schedd gives a node for it. The lists are in order of node.
VARIABLES = {
    "_CONDOR_PROCNO": "Node",
    "_CONDOR_NPROCS": "CurrentHosts",
    "_CONDOR_NODE_HOSTS": "NodeHosts",
    "_CONDOR_NODE_ADDRESSES": "NodeAddresses",
    "_CONDOR_NODE_CPUS": "NodeCpus",
    "_CONDOR_NODE_SECRET": "NodeSecret",
}
SHELL_PATH = b"/usr/local/bin:/usr/bin:/bin"


def environment(job: Scope, path: bytes | None, commands: bytes) -> dict[bytes, bytes]:
    """The pool's commands go last on the path, for condor_mpirun."""
    told = {raw(name): raw(str(values.value(job, attribute.lower()))) for name, attribute in VARIABLES.items()}
    return told | {b"PATH": os.pathsep.encode().join([path or SHELL_PATH, commands])}
