"""The commands that the door serves, by HTCondor's numbers. None starts a job on a slot or administers anything."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import NamedTuple

from pool_daemons.cedar.actions import act_on_jobs
from pool_daemons.cedar.job_queries import query_history, query_jobs
from pool_daemons.cedar.pool_queries import ACCOUNTING, ANY, query_ads, query_priorities, query_usage
from pool_daemons.cedar.queue_calls import manage_queue
from pool_daemons.cedar.spooling import receive_inputs, send_outputs
from pool_daemons.cedar.visit import Visit
from pool_daemons.wire.cedar.handshake import AUTHENTICATE, NO_OP_READ, NO_OP_WRITE
from pool_daemons.wire.cedar.values import Attributes
from pool_daemons.wire.permissions import Level

PING = 60040
AD_KINDS = {
    5: "Machine",
    6: "Scheduler",
    7: "DaemonMaster",
    12: "Submitter",
    20: "Collector",
    43: "License",
    48: ANY,
    50: "Negotiator",
    53: "",
    56: "HAD",
    71: "Grid",
    74: "",
    78: ACCOUNTING,
}


class Command(NamedTuple):
    level: Level
    serve: Callable[[Visit], Awaitable[None]]
    is_file_transfer: bool = False


async def do_nothing(_: Visit) -> None:
    pass


async def answer_ping(visit: Visit) -> None:
    visit.channel.send({"AuthorizationSucceeded": True})


COMMANDS = {
    **{number: Command(Level.READ, partial(query_ads, kind)) for number, kind in AD_KINDS.items()},
    421: Command(Level.WRITE, do_nothing),  # reschedule, which the schedd never needs telling
    451: Command(Level.READ, query_priorities),
    463: Command(Level.READ, query_usage),
    478: Command(Level.WRITE, act_on_jobs),
    488: Command(Level.WRITE, receive_inputs, is_file_transfer=True),
    489: Command(Level.WRITE, send_outputs, is_file_transfer=True),
    514: Command(Level.READ, query_priorities),
    515: Command(Level.READ, query_history),
    516: Command(Level.READ, query_jobs),
    519: Command(Level.READ, query_jobs),
    1111: Command(Level.READ, manage_queue),
    1112: Command(Level.WRITE, manage_queue),
    NO_OP_READ: Command(Level.READ, do_nothing),
    NO_OP_WRITE: Command(Level.WRITE, do_nothing),
}


def requested(request: Attributes) -> tuple[int, Command | None]:
    """A ping, or a handshake for its own sake, is judged as the command that it names would be."""
    number = request.integer("Command")
    if number not in (PING, AUTHENTICATE):
        return number, COMMANDS.get(number)
    named = request.integer("AuthCommand", NO_OP_READ)
    if named not in COMMANDS:
        return named, None
    return named, Command(COMMANDS[named].level, answer_ping if number == PING else do_nothing)
