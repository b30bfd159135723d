"""What the commands that administer hosts have in common: choosing the hosts, and telling each in turn."""

from __future__ import annotations

import sys

from pool_daemons.commands import cli, targets
from pool_daemons.commands.cli import Arguments, Flag
from pool_daemons.errors import PoolError, did_you_mean
from pool_daemons.wire.client import AD_KINDS, connect

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from pool_daemons.wire.client import Connection

DAEMONS = ("master", "startd", "schedd", "collector", "negotiator", "ckpt_server")
HOST_FLAGS = [
    Flag("al|l", "", "every host in the pool"),
    Flag("con|straint", "EXPR", "every host whose ad matches"),
    *targets.HOST_FLAGS,
]
DAEMON_FLAGS = [
    *(Flag(f"{daemon[:2]}|{daemon[2:]}", "", f"the {daemon}") for daemon in DAEMONS),
    Flag("d|aemon su|bsystem", "NAME", "the daemon of that name"),
]
MANNERS = [
    Flag("g|raceful", "", "give jobs time to save their work (the default)"),
    Flag("f|ast", "", "kill jobs at once"),
    Flag("pe|aceful", "", "wait until running jobs have finished"),
]
# HTCondor's names for the commands, to one daemon and to all.
COMMAND_NAMES = {
    "on": ("Spawn-Daemon", "Spawn-All-Daemons"),
    "off": ("Kill-Daemon", "Kill-All-Daemons"),
    "restart": ("Restart", "Restart"),
    "reconfig": ("Reconfig", "Reconfig"),
}
MANNER_NAMES = {"graceful": "", "fast": "-Fast", "peaceful": "-Peacefully"}


def on_each_host(arguments: Arguments, daemon: str, tell: Callable[[Connection, str], None]) -> int:
    """Call `tell` with each host's daemon and its name, which is empty for this host. A failure skips one host only."""
    config = targets.pool_config(arguments)
    hosts = [(name, name) for name in arguments.words + targets.named_hosts(arguments)]
    if not all(name.strip() for name, _ in hosts):
        raise PoolError("a host's name is empty", "Leave it out to mean this host.")
    if "all" in arguments or "constraint" in arguments:
        if hosts:
            raise PoolError("host names exclude -all and -constraint", "Use one or the other.")
        hosts = targets.pool_members(config, AD_KINDS[daemon], targets.constraint(arguments))
        if not hosts:
            raise PoolError(f"no {daemon} in the pool matches", f"`condor_status -{daemon}` lists them.")
        # Last, because requests to the other hosts travel through this one's master.
        hosts.sort(key=lambda host: host[0] == config.text("FULL_HOSTNAME").lower())
    failures = 0
    for name, address in hosts or [("", "")]:
        try:
            connection = connect(config, daemon, address)
            tell(connection, name)
            connection.close()
        except PoolError as error:
            print(f"ERROR: {f'{name}: ' if len(hosts) > 1 else ''}{error}", file=sys.stderr)
            failures += 1
    return 1 if failures else 0


def recipient(daemon: str, name: str) -> str:
    return f"{daemon} {name}" if name else f"local {daemon}"


def manner(arguments: Arguments, choices: tuple[str, ...]) -> str:
    """The first choice is the default."""
    chosen = [name for name in choices if name in arguments]
    if len(chosen) > 1:
        raise PoolError(f"-{chosen[0]} and -{chosen[1]} exclude each other", "Leave one out.")
    return (chosen or choices)[0]


def chosen_daemons(arguments: Arguments) -> list[str]:
    daemons = [name for name in DAEMONS if name in arguments] + [name.lower() for name in arguments.values("daemon")]
    for name in daemons:
        if name not in DAEMONS:
            fix = did_you_mean(name, list(DAEMONS)) or f"Choose from {', '.join(DAEMONS)}."
            raise PoolError(f"there is no daemon called {name}", fix)
    return daemons


def run(action: str, *flags: Flag) -> int:
    def command(arguments: Arguments) -> int:
        daemons, how = chosen_daemons(arguments), manner(arguments, tuple(MANNER_NAMES))
        sent = f'Sent "{COMMAND_NAMES[action][not daemons]}{MANNER_NAMES[how] if action == "off" else ""}" command'

        def tell(master: Connection, name: str) -> None:
            master.ask({"type": "Control", "action": action, "daemons": daemons, "manner": how})
            for daemon in daemons or ["master"]:
                if daemons and action in ("on", "off"):
                    print(f'{sent} for "{daemon}" to {recipient("master", name)}')
                else:
                    print(f"{sent} to {recipient(daemon, name)}")

        return on_each_host(arguments, "master", tell)

    return cli.run(command, f"condor_{action} [options] [HOST]...", [*flags, *DAEMON_FLAGS, *HOST_FLAGS])
