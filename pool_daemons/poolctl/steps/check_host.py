"""Verify, from one host, that its daemons run and that it reaches the hosts it has to."""

from concurrent.futures import ThreadPoolExecutor

from pool_daemons.errors import PoolError
from pool_daemons.poolctl.installation import Installation, lasting_problem, wait_until
from pool_daemons.poolctl.steps import Result
from pool_daemons.wire.knock import knock

SHOWN = ["master", "collector", "negotiator", "schedd", "startd", "gateway", "ckpt_server"]


def step(pool: Installation, check: bool, peers: list[str], port: int, seconds: int) -> Result:
    expected = {"master", *(name.lower() for name in pool.config.items("DAEMON_LIST"))} & set(SHOWN) | {"procd"}
    log_dir = pool.config.text("LOG")
    problems = []
    if not pool.master():
        problems.append(PoolError("condor_master is not running", f"Read {log_dir}/MasterLog, then run site.yml."))
    elif not wait_until(lambda: expected <= pool.daemons(), seconds):
        missing = ", ".join(f"condor_{name}" for name in sorted(expected - pool.daemons()))
        problems.append(
            PoolError(f"{missing} is not running", f"If it was turned off, run condor_on; if not, read {log_dir}.")
        )
    elif "schedd" in expected and (error := lasting_problem(lambda: pool.run("condor_q", "-totals"), seconds)):
        problems.append(error)
    closed = closed_ports(peers, port, seconds)
    running = pool.daemons()
    return {
        "changed": False,
        "daemons": [name for name in SHOWN if name in running],
        "port": f"{port} on {len(peers) - len(closed)}/{len(peers)}",
        "problems": problems + closed,
    }


def closed_ports(peers: list[str], port: int, seconds: int) -> list[PoolError]:
    """A peer gets time to open it: systemd counts HTCondor as started before it listens."""
    errors: dict[str, PoolError] = {}

    def are_open() -> bool:
        asked = list(errors) or peers
        errors.clear()
        with ThreadPoolExecutor(max_workers=64) as threads:
            answers = threads.map(lambda peer: knock(peer, port), asked)
            errors.update((peer, error) for peer, error in zip(asked, answers, strict=True) if error)
        return not errors

    wait_until(are_open, seconds, pause=0.5)
    return list(errors.values())
