"""The `poolctl` command line."""

import argparse
import importlib
import sys
from collections.abc import Callable
from pathlib import Path

from pool_daemons import __version__
from pool_daemons.config import personal_pool_dir
from pool_daemons.errors import PoolError
from pool_daemons.poolctl import personal, playbooks, steps

Command = Callable[[argparse.Namespace], int]
# Each has its own options, and libraries that the others should not wait for.
TOOLS = {
    "lint": "check configuration files, submit files, DAGs and inventories",
    "doctor": "check this host, or every host of an inventory",
    "web": "serve a read-only page that shows the pool",
}


def in_backup(module: str) -> Command:
    """Imported when it is run, since the other commands should not wait for its libraries."""
    return lambda options: int(importlib.import_module(f"pool_daemons.poolctl.backup.{module}").command(options))


def parser() -> argparse.ArgumentParser:
    main = argparse.ArgumentParser(prog="poolctl", description="Install, start, show and stop pools.")
    main.add_argument("--version", action="version", version=f"pool-daemons {__version__}")
    commands = main.add_subparsers(metavar="COMMAND", required=True)

    def add(name: str, command: Command, summary: str) -> argparse.ArgumentParser:
        subparser = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        subparser.set_defaults(command=command)
        return subparser

    up = add("up", personal.up, "start the personal pool, installing it first if need be")
    up.add_argument("--port", type=int, help="install it on this port, or move it there")
    status = add("status", personal.status, "show the personal pool's slots and jobs; exit with 3 if it is stopped")
    down = add("down", personal.down, "stop the personal pool; its queue is kept")

    init = add("init", playbooks.init, "write a starter inventory")
    init.add_argument("directory", type=Path)
    deploy = add("deploy", playbooks.deploy, "run a playbook on the inventory in this directory")
    deploy.usage = "poolctl deploy [PLAYBOOK] [ansible-playbook's options]"
    deploy.epilog = f"PLAYBOOK is one of {', '.join(playbooks.NAMES)}; the default is site."

    backup = add("backup", in_backup("take"), "copy this host's queue, spooled files, accounts and keys to a file")
    restore = add("restore", in_backup("restore"), "put a backup back, while the daemons are stopped")
    restore.add_argument("--replace-queue", action="store_true", help="set aside a queue that holds jobs")
    restore.add_argument("--replace-keys", action="store_true", help="set aside the keys that the host has")
    salvage = add("salvage", in_backup("salvage"), "rebuild a damaged queue from all that can be read of it")
    for subparser in backup, restore:
        subparser.add_argument("file", type=Path)
    for subparser in backup, restore, salvage:
        subparser.add_argument("--dir", help="the pool's directory (default: that of the configuration in force)")

    for name, summary in TOOLS.items():
        commands.add_parser(name, help=summary)

    step = add("step", steps.run, "run one step of a role on this host; the playbooks use this")
    step.add_argument("name", choices=steps.NAMES)
    step.add_argument("--check", action="store_true", help="only say whether anything would change")

    for subparser in up, status, down, step:
        subparser.add_argument("--dir", default=personal_pool_dir(), help="the pool's directory (default: %(default)s)")
    return main


def run(words: list[str]) -> int:
    if words and words[0] in TOOLS:
        return int(importlib.import_module(f"pool_daemons.{words[0]}.cli").main(words[1:]))
    command_line = parser()
    options, passed_on = command_line.parse_known_args(words)
    if passed_on and options.command is not playbooks.deploy:
        command_line.error(f"unrecognized arguments: {' '.join(passed_on)}")
    options.passed_on = passed_on
    return int(options.command(options))


def main() -> int:
    try:
        return run(sys.argv[1:])
    except PoolError as error:
        print(f"ERROR: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
