"""condor_vacate: evict the jobs on a host or on one slot."""

from __future__ import annotations

from pool_daemons.commands import cli, control
from pool_daemons.commands.cli import Arguments

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pool_daemons.wire.client import Connection

FLAGS = [*control.MANNERS[:2], *control.HOST_FLAGS]


def main() -> int:
    return cli.run(condor_vacate, "condor_vacate [options] [HOST | SLOT]...", FLAGS)


def condor_vacate(arguments: Arguments) -> int:
    fast = control.manner(arguments, ("graceful", "fast")) == "fast"

    def tell(startd: Connection, name: str) -> None:
        slot = name if "@" in name else ""
        startd.ask({"type": "VacateSlots", "slot": slot, "fast": fast})
        command = ("Vacate-Claim" if slot else "Vacate-All-Claims") + ("-Fast" if fast else "")
        print(f'Sent "{command}" command to {control.recipient("startd", name)}')

    return control.on_each_host(arguments, "startd", tell)
