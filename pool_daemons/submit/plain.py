"""Rules for commands that set one attribute each, and for attributes that the user or the pool sets by name."""

from __future__ import annotations

from pool_daemons.classad import UNDEFINED, is_name, to_stored
from pool_daemons.errors import did_you_mean
from pool_daemons.submit.commands import BOOLEAN, EXPRESSION, INTEGER, LIST, PATH, QUOTED, SIGNAL, TEXT
from pool_daemons.submit.job import comma_list, unquoted
from pool_daemons.submit.transfer import path_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from pool_daemons.classad import Stored
    from pool_daemons.config import Config
    from pool_daemons.submit.commands import Command
    from pool_daemons.submit.job import Attributes, Job, Rule

UNSET = to_stored(UNDEFINED)


def signal_name(job: Job, name: str) -> str:
    from signal import Signals

    text = job.text(name).upper()
    for known, signal in Signals.__members__.items():
        if text in (known, str(signal.value)):
            return signal.name
    fix = did_you_mean("SIG" + text.removeprefix("SIG"), list(Signals.__members__))
    raise job.invalid(name, "a signal, such as SIGINT or 2", fix)


READERS: dict[str, Callable[[Job, str], Stored | None]] = {
    TEXT: lambda job, name: job.text(name),
    QUOTED: lambda job, name: unquoted(job.text(name)),
    LIST: lambda job, name: ",".join(comma_list(job.text(name))),
    PATH: lambda job, name: path_of(job, job.text(name)),
    EXPRESSION: lambda job, name: job.expression(name),
    BOOLEAN: lambda job, name: job.boolean(name),
    INTEGER: lambda job, name: job.integer(name),
    SIGNAL: signal_name,
}


def plain_rule(command: Command) -> Rule:
    read = READERS[command.kind]

    def rule(job: Job) -> Attributes:
        value = read(job, command.name) if job.text(command.name) else None
        return {} if value is None else {command.attribute: value}

    return rule


def custom_rule(job: Job, key: str, name: str) -> Rule:
    """The rule for `+Name` or `MY.Name`."""
    if not is_name(name):
        raise job.error(key, f"{name!r} cannot be the name of an attribute", "Use a letter, then letters, digits or _.")

    def rule(job: Job) -> Attributes:
        value = job.expression(key)
        return {name: UNSET if value is None else value}

    return rule


def site_attributes(job: Job) -> Attributes:
    return configured_attributes(job.config)


def configured_attributes(config: Config) -> Attributes:
    """What SUBMIT_ATTRS adds to every job."""
    attributes: Attributes = {}
    for listed in config.items("SUBMIT_ATTRS") + config.items("SUBMIT_EXPRS"):
        name = listed[3:] if listed.lower().startswith("my.") else listed.removeprefix("+")
        if (value := config.expression(name)) is not None:
            attributes[name] = value
    return attributes
