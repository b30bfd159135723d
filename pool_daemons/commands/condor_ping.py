"""condor_ping: show who a daemon takes you for, and what it lets you do."""

from __future__ import annotations

from pool_daemons.commands import cli, targets
from pool_daemons.commands.cells import printable
from pool_daemons.commands.cli import Arguments, Flag
from pool_daemons.commands.control import DAEMONS, recipient
from pool_daemons.commands.table import aligned_rows, print_lines
from pool_daemons.errors import PoolError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pool_daemons.wire.client import Message

USAGE = "condor_ping [options] [READ | WRITE | ADMINISTRATOR | DAEMON | NEGOTIATOR | ALL]..."
FLAGS = [
    Flag("ty|pe", "DAEMON", "ask this daemon, not the schedd"),
    Flag("ta|ble", "", "a row for each level"),
    Flag("v|erbose", "", "a paragraph for each level"),
    Flag("q|uiet", "", "only set the exit status"),
    *targets.HOST_FLAGS,
]
SAME_AS = {
    "OWNER": "ADMINISTRATOR",
    "ADVERTISE_STARTD": "DAEMON",
    "ADVERTISE_SCHEDD": "DAEMON",
    "ADVERTISE_MASTER": "DAEMON",
}
TABLE = [
    ("Instruction", 20),
    ("Authentication", 14),
    ("Encryption", 10),
    ("Integrity", 9),
    ("Decision", 8),
    ("Identity", -1),
]


def main() -> int:
    return cli.run(condor_ping, USAGE, FLAGS)


def condor_ping(arguments: Arguments) -> int:
    daemon = arguments.value("type", "schedd").lower()
    if daemon not in DAEMONS:
        raise PoolError(f"there is no daemon called {daemon}", f"Choose from {', '.join(DAEMONS)}.")
    pong = targets.reach(arguments, daemon).ask({"type": "Ping"})
    refusals = chosen_refusals([word.upper() for word in arguments.words] or ["WRITE"], pong["refusals"])
    if "quiet" not in arguments:
        destination = recipient(daemon, "".join(targets.named_hosts(arguments)))
        print_lines(list(map(printable, report(arguments, pong, refusals, destination))))
    return 1 if any(refusals.values()) else 0


def chosen_refusals(levels: list[str], refusals: dict[str, str]) -> dict[str, str]:
    if "ALL" in levels:
        return refusals
    for level in levels:
        if SAME_AS.get(level, level) not in refusals:
            raise PoolError(f"{level} is not a permission level", f"Choose from {', '.join(refusals)} and ALL.")
    return {level: refusals[SAME_AS.get(level, level)] for level in levels}


def report(arguments: Arguments, pong: Message, refusals: dict[str, str], destination: str) -> list[str]:
    method, identity = pong["method"], pong["identity"]
    protection = "none" if method == "FS" else "TLS"  # a Unix socket never leaves the host
    if "table" in arguments:
        rows = [
            [level, method, protection, protection, "DENY" if why else "ALLOW", identity]
            for level, why in refusals.items()
        ]
        return aligned_rows(TABLE, rows)
    lines = []
    for level, why in refusals.items():
        if "verbose" in arguments:
            facts = {
                "Destination": destination,
                "Instruction": level,
                "Encryption": protection,
                "Integrity": protection,
                "Authenticated using": method,
                "Remote Mapping": identity,
                "Authorized": f"FALSE ({why})" if why else "TRUE",
            }
            lines += [*(f"{name + ':':29}{value}" for name, value in facts.items()), ""]
        else:
            outcome = f"{'failed' if why else 'succeeded'} as {identity} to {destination}"
            lines.append(f"{level} command using ({method}) {outcome}" + (f": {why}" if why else "."))
    return lines
