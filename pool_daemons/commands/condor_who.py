"""condor_who: show the jobs and daemons that run on this host."""

from __future__ import annotations

from pool_daemons.commands import cells, cli, output, targets
from pool_daemons.commands.cli import Arguments, Flag
from pool_daemons.commands.control import DAEMONS
from pool_daemons.commands.listing import Listing
from pool_daemons.commands.table import Column, Table, aligned_rows, fitted, print_lines
from pool_daemons.wire.address import runs_here
from pool_daemons.wire.client import Connection, Unreachable, connect

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pool_daemons.config import Config

FLAGS = [
    Flag("dae|mons", "", "whether each daemon answers"),
    Flag("q|uick", "", "the same, as attributes"),
    Flag("n|ame", "HOST", "the jobs on that host"),
    *output.FLAGS,
    *targets.POOL_FLAGS,
]
COLUMNS = [
    Column("OWNER", -5, "RemoteUser"),
    Column("CLIENT", -6, "ClientMachine"),
    Column("SLOT", -4, "Name", lambda name: cells.text(name).partition("@")[0].removeprefix("slot")),
    Column("JOB", -6, "JobId"),
    Column("RUNTIME", 11, "JobStart MyCurrentTime", cells.since),
    Column("ACTIVITY", -1, "Activity"),
]


def main() -> int:
    return cli.run(condor_who, "condor_who [options]", FLAGS)


def condor_who(arguments: Arguments) -> int:
    config = targets.pool_config(arguments)
    if "daemons" in arguments or "quick" in arguments:
        show_daemons(config, "quick" in arguments)
        return 0
    host = arguments.value("name", config.text("FULL_HOSTNAME"))
    query = {"type": "QueryAds", "kinds": ["Machine"], "names": [host], "constraint": "JobId =!= undefined"}
    listing = Listing(connect(config, "collector"), query)
    if output.is_custom(arguments):
        output.show(arguments, [listing])
    elif (table := Table(COLUMNS)).fill(listing.rows(table.inputs)):
        print_lines(["", *fitted(table.lines(), arguments), ""])
    return 0


def answers(config: Config, daemon: str) -> bool:
    try:
        Connection(config, daemon).ask({"type": "Ping"})
    except Unreachable:
        return False
    return True


def show_daemons(config: Config, as_attributes: bool) -> None:
    alive = {name: answers(config, name) for name in sorted(DAEMONS) if name == "master" or runs_here(config, name)}
    if not as_attributes:
        rows = [[name.capitalize(), "yes" if up else "no"] for name, up in alive.items()]
        print_lines(aligned_rows([("Daemon", -12), ("Alive", -1)], rows))
        return
    for name, up in alive.items():
        print(f'{name.upper()} = "{"Alive" if up else "Exited"}"')
    print(f"IsReady = {cells.plain(all(alive.values()))}\nNumAlive = {sum(alive.values())}\nNumDaemons = {len(alive)}")
