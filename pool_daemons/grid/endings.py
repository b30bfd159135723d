"""What it means when Slurm no longer runs a job."""

from pool_daemons.grid.tasks import Sighting
from pool_daemons.jobs import holds
from pool_daemons.jobs.launch import HOLD_FOR_STEP
from pool_daemons.wire.grid import Forward, Returned
from pool_daemons.wire.runs import Ended

OUT_OF_TIME = "Slurm ended it at its time limit. Raise batch_runtime", (holds.EXECUTE_DURATION, 0)
# A state with no hold is the cluster's fault, and the job is sent again.
INTERRUPTIONS: dict[str, tuple[str, tuple[int, int] | None]] = {
    "TIMEOUT": OUT_OF_TIME,
    "DEADLINE": ("Slurm could not run it before its deadline", (holds.GRID_FAILURE, 0)),
    "OUT_OF_MEMORY": (
        "Slurm ended it for using too much memory. Raise request_memory",
        (holds.OUT_OF_RESOURCES, holds.MEMORY_SUBCODE),
    ),
    "CANCELLED": ("it was cancelled in Slurm. Release it to send it again", (holds.GRID_FAILURE, 0)),
    "NODE_FAIL": ("its Slurm node failed", None),
    "BOOT_FAIL": ("its Slurm node did not boot", None),
    "PREEMPTED": ("Slurm preempted it", None),
}
STEPS = {
    "directory": "its initial directory cannot be entered on the Slurm node. Set should_transfer_files = YES",
    "stdin": "its input file cannot be read on the Slurm node",
    "stdout": "its output file cannot be written on the Slurm node",
    "stderr": "its error file cannot be written on the Slurm node",
    "program": "its executable is missing on the Slurm node, or may not be run",
}


def ending_of(order: Forward, sighting: Sighting) -> Returned | None:
    """None if neither Slurm nor the run's own record says how it ended."""
    name, ago = order.run, sighting.ended_ago
    if (state := last_state(sighting)) in INTERRUPTIONS:  # a program that Slurm signals may still record an exit
        return Returned(interrupted(name, sighting, *INTERRUPTIONS[state]), ago or 0)
    if ago is None:
        return None
    if step := sighting.failed_step:
        return Returned(interrupted(name, sighting, STEPS[step], (HOLD_FOR_STEP[step], 0)), ago)
    return Returned(Ended(name, "exited", status=sighting.status, usage=sighting.usage), ago)


def lost(name: str, sighting: Sighting) -> Returned:
    """It is held, since it may have done its work."""
    state = last_state(sighting)
    reason = f"Slurm says {state}" if state else "Slurm no longer knows it"
    if sighting.started_ago is None:
        reason += ", and it never started. Check that the nodes see POOL_GRID_DIRECTORY"
    else:
        reason += ", and it left no exit status. Release it to run it again"
    return Returned(interrupted(name, sighting, reason, (holds.GRID_FAILURE, 0)))


def interrupted(name: str, sighting: Sighting, reason: str, hold: tuple[int, int] | None = None) -> Ended:
    if sighting.started_ago is None:
        return Ended(name, "unstarted", reason=reason, hold=hold)
    return Ended(name, "failed" if hold else "evicted", reason=reason, hold=hold, usage=sighting.usage)


def last_state(sighting: Sighting) -> str:
    return sighting.states.get(sighting.slurm_id or next(iter(sighting.states), ""), "")
