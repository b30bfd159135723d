"""Take no more jobs on this host, and wait for those that it is running."""

from pool_daemons.errors import PoolError
from pool_daemons.poolctl.installation import Installation, wait_until
from pool_daemons.poolctl.steps import Result


def step(pool: Installation, check: bool, seconds: int, queue_must_be_empty: bool = False) -> Result:
    running = pool.daemons()
    asks_queue = queue_must_be_empty and "schedd" in running
    if asks_queue and (jobs := pool.run("condor_q", "-allusers", "-af", "ClusterId").split()):
        raise PoolError(
            f"its queue still holds {len(jobs)} job(s), which would never finish",
            "Wait for them or use condor_rm. To leave them in its spool, add -e pool_force=true.",
        )
    if "startd" not in running or check:
        return {"changed": "startd" in running}
    pool.run("condor_off", "-peaceful", "-startd")
    emptied = wait_until(lambda: "startd" not in pool.daemons(), seconds)
    notes = [] if emptied else [f"Jobs still running after {seconds} s are vacated, and will run again."]
    return {"changed": True, "notes": notes}
