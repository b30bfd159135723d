"""What a command line points at: the pool, the daemon's host, and the jobs."""

from __future__ import annotations

import os

from pool_daemons.commands import last_good
from pool_daemons.commands.cli import Flag
from pool_daemons.commands.gateways import command_config
from pool_daemons.commands.job_ids import WHOLE_CLUSTER, job_id
from pool_daemons.errors import PoolError
from pool_daemons.wire.address import Address, manager_address, runs_here
from pool_daemons.wire.client import connect, uses_gateway

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from pool_daemons.commands.cli import Arguments
    from pool_daemons.config import Config
    from pool_daemons.wire.client import Connection, Message

POOL_FLAGS = [
    Flag("p|ool", "HOST[:PORT]", "use this central manager"),
    Flag("rem|ote", "HOST[:PORT]", "go through this gateway, with your token or certificate"),
    Flag("d|ebug", "", "accepted; has no effect"),
]
HOST_FLAGS = [
    Flag("n|ame", "HOST", "ask the daemon on that host"),
    Flag("addr|ess", "ADDRESS", "ask the daemon at that address"),
    *POOL_FLAGS,
]


def pool_config(arguments: Arguments) -> Config:
    named = arguments.value("pool") or arguments.value("address") or arguments.value("name")
    config = command_config(arguments.value("remote"), named)
    if uses_gateway(config):
        return command_config(arguments.value("remote") or arguments.value("pool"), named)
    if "pool" not in arguments or is_own_manager(config, arguments.value("pool")):
        return config
    # With no collector listed as local, queries go to the named one.
    return last_good.load(
        "TOOL", {**os.environ, "_CONDOR_COLLECTOR_HOST": arguments.value("pool"), "_CONDOR_DAEMON_LIST": "MASTER"}
    )


def is_own_manager(config: Config, text: str) -> bool:
    own = manager_address(config)
    named = Address.parse(text, own.port)
    names = [own.ip]
    if runs_here(config, "collector"):
        names += ["localhost", *map(config.text, ("FULL_HOSTNAME", "HOSTNAME", "IP_ADDRESS"))]
    return named.port == own.port and named.ip.lower() in map(str.lower, names)


def named_hosts(arguments: Arguments) -> list[str]:
    return arguments.values("name") + [f"<{address.strip('<>')}>" for address in arguments.values("address")]


def reach(arguments: Arguments, daemon: str) -> Connection:
    hosts = named_hosts(arguments)
    if len(hosts) > 1:
        raise PoolError(f"this command talks to one {daemon} at a time", "Run it once for each host.")
    return connect(pool_config(arguments), daemon, hosts[0] if hosts else "")


def pool_members(config: Config, kind: str, constraint: str = "") -> list[tuple[str, str]]:
    """The host and address of each daemon of a kind; a startd once, however many slots it has."""
    collector = connect(config, "collector")
    query = {"type": "QueryAds", "kinds": [kind], "constraint": constraint, "columns": ["Machine", "MyAddress"]}
    members = {row for reply in collector.stream(query) for row in reply["rows"]}
    collector.close()
    return sorted(members)


def selection(words: Iterable[str], mine: bool = False) -> Message:
    """The jobs that ids and user names pick. With no words: all jobs, or with `mine` the caller's."""
    ids = {word: job_id(word) for word in words}
    return {
        "ids": [found for found in ids.values() if found],
        "owners": [word.partition("@")[0] for word, found in ids.items() if not found],
        "mine": mine and not ids,
    }


def selection_text(words: Iterable[str]) -> str:
    """The same choice, as a constraint."""
    from pool_daemons.classad import embedded

    chosen = selection(words)
    tests = [
        f"ClusterId == {cluster}" + ("" if proc == WHOLE_CLUSTER else f" && ProcId == {proc}")
        for cluster, proc in chosen["ids"]
    ]
    return " || ".join(tests + [f"Owner == {embedded(owner)}" for owner in chosen["owners"]])


def constraint(arguments: Arguments, *more: str) -> str:
    typed = arguments.values("constraint")
    if not all(text.strip() for text in typed):  # an unset shell variable must not come to mean every job
        raise PoolError("the constraint is empty", "Give an expression, such as 'JobStatus == 5'.")
    return all_of([*typed, *more])


def all_of(tests: list[str]) -> str:
    tests = [test for test in tests if test]
    return tests[0] if len(tests) == 1 else " && ".join(f"({test})" for test in tests)
