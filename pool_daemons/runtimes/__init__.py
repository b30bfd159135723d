"""What stands between a host and a job's program: the JVM, or a container."""

from pool_daemons.classad import Scope
from pool_daemons.jobs.status import JAVA
from pool_daemons.runtimes import containers


def lacks(slot: Scope, job: Scope) -> str:
    """What the job needs that the host has not been seen to have, or ""."""
    if job.lookup("jobuniverse") == JAVA and not slot.lookup("javachecked"):
        return "no JVM has been seen to work here"
    if containers.is_wanted(job) and not slot.lookup("singularityversion"):
        return "Apptainer has not been seen to work here"
    return ""
