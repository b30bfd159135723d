"""Verify what a host offers beside the usual daemons: Java, the page, the checkpoint server."""

import http.client
from collections.abc import Callable
from functools import partial

from pool_daemons.errors import PoolError
from pool_daemons.poolctl.installation import Installation, lasting_problem
from pool_daemons.poolctl.steps import Result

PAGE_SECONDS = 10


def step(pool: Installation, check: bool, java: bool, page: str, storage: bool, seconds: int) -> Result:
    """`page` is the ADDRESS:PORT that the page listens on, or empty."""
    probes: dict[str, Callable[[], None]] = {}
    if java:
        probes["java"] = partial(offers_java, pool)
    if page:
        probes["web"] = partial(serves_page, page)
    if storage:
        probes["storage"] = partial(offers_storage, pool)
    problems = {name: lasting_problem(probe, seconds) for name, probe in probes.items()}
    return {
        "changed": False,
        "services": [name for name, problem in problems.items() if not problem],
        "problems": [problem for problem in problems.values() if problem],
    }


def offers_java(pool: Installation) -> None:
    if not any(slot.evaluate("HasJava") is True for slot in pool.slots().get(pool.config.text("FULL_HOSTNAME"), [])):
        raise PoolError("its slots do not offer Java", "Run `condor_starter -classad` on it to see why.")


def offers_storage(pool: Installation) -> None:
    if pool.config.text("FULL_HOSTNAME") not in pool.run("condor_status", "-storage", "-af", "Machine").split():
        raise PoolError("the collector does not list its checkpoint server", f"Read {pool.config.text('LOG')} on it.")


def serves_page(address: str) -> None:
    fix = "Run `journalctl -u condor-web` on it."
    connection = http.client.HTTPConnection(address.replace("0.0.0.0:", "127.0.0.1:"), timeout=PAGE_SECONDS)
    try:
        connection.request("GET", "/")
        status = connection.getresponse().status
    except (OSError, http.client.HTTPException) as error:
        raise PoolError(f"the page at {address} does not answer: {error}", fix) from None
    finally:
        connection.close()
    if status != http.client.OK:
        raise PoolError(f"the page at {address} answers with status {status}", fix)
