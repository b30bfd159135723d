"""condor_checkpoint: have standard jobs take a checkpoint now, and carry on."""

from __future__ import annotations

from pool_daemons.commands import cli, control, job_actions
from pool_daemons.commands.cli import Arguments
from pool_daemons.commands.job_ids import job_id

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pool_daemons.wire.client import Connection

USAGE = "condor_checkpoint [options] [HOST | SLOT]...\n       condor_checkpoint [options] CLUSTER[.PROC]..."
ACTION = job_actions.Action("checkpoint", "checkpoint", "asked for a checkpoint", "is not a running standard job")


def main() -> int:
    return cli.run(condor_checkpoint, USAGE, control.HOST_FLAGS)


def condor_checkpoint(arguments: Arguments) -> int:
    if arguments.words and all(map(job_id, arguments.words)):
        return job_actions.Acting("condor_checkpoint", ACTION, arguments).run()

    def tell(startd: Connection, name: str) -> None:
        slot = name if "@" in name else ""
        startd.ask({"type": "CheckpointSlots", "slot": slot})
        print(f'Sent "Checkpoint-{"Job" if slot else "All-Jobs"}" command to {control.recipient("startd", name)}')

    return control.on_each_host(arguments, "startd", tell)
