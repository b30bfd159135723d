"""condor_drain: let a host's jobs end, and start no more."""

from __future__ import annotations

from pool_daemons.commands import cli, control, targets
from pool_daemons.commands.cli import Arguments, Flag
from pool_daemons.errors import PoolError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pool_daemons.wire.client import Connection

FLAGS = [
    Flag("c|ancel", "", "take jobs again"),
    Flag("g|raceful", "", "honour each job's retirement and vacate times (the default)"),
    Flag("q|uick", "", "evict jobs now, with time to save their work"),
    Flag("f|ast", "", "kill jobs at once"),
    Flag("res|ume-on-completion", "", "take jobs again once the host is empty"),
    Flag("rea|son", "TEXT", "advertise this as DrainReason"),
    *targets.HOST_FLAGS,
]


def main() -> int:
    return cli.run(condor_drain, "condor_drain [options] {HOST | SLOT}...", FLAGS)


def condor_drain(arguments: Arguments) -> int:
    if not arguments.words and not targets.named_hosts(arguments):
        raise PoolError("no host was named", "Name one; `condor_status` lists them.")
    request = {
        "type": "Drain",
        "cancel": "cancel" in arguments,
        "manner": control.manner(arguments, ("graceful", "quick", "fast")),
        "resume": "resume-on-completion" in arguments,
        "reason": arguments.value("reason"),
    }

    def tell(startd: Connection, name: str) -> None:
        startd.ask(request)
        print(f"Sent request to {'cancel draining on' if request['cancel'] else 'drain the startd'} {name}")

    return control.on_each_host(arguments, "startd", tell)
