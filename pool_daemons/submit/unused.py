"""Lines of a submit file that change nothing."""

from __future__ import annotations

from pool_daemons.config.lines import Remark
from pool_daemons.errors import did_you_mean
from pool_daemons.submit.commands import BY_SPELLING, CLOUD_PREFIXES, COMMANDS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from pool_daemons.submit.commands import Command
    from pool_daemons.submit.macros import SubmitMacros

MAX_SUGGESTIONS = 50  # each takes milliseconds


def without_effect(macros: SubmitMacros, *, unknown_too: bool) -> Iterator[Remark]:
    """A remark on each, once all the jobs have been worked out."""
    unknown = 0
    for key, definition in macros.defined.items():
        name, command = definition.name, BY_SPELLING.get(key)
        if not definition.text:
            continue
        if (command and not command.summary) or (key.startswith(CLOUD_PREFIXES) and key not in macros.used):
            yield Remark("not here", definition.error(f"{name} is not implemented, so it has no effect in this pool"))
        elif key in macros.used or not unknown_too:
            continue
        elif command:
            yield Remark("ignored", definition.error(f"{name} has no effect here", why_ignored(command, macros)))
        else:
            fix = instead(name) if (unknown := unknown + 1) <= MAX_SUGGESTIONS else ""
            yield Remark(
                "unknown", definition.error(f"{name} is not a submit command, and nothing uses $({name})", fix)
            )


def why_ignored(command: Command, macros: SubmitMacros) -> str:
    if sum(spelling.lower() in macros.defined for spelling in command.spellings) > 1:
        return f"It is another spelling of {command.name}: keep one."
    if "gpus" in command.name:
        return "Add request_gpus."
    if command.name.startswith("deferral_"):
        return "Add deferral_time or a cron_ command."
    return "Another line replaces it, or it comes after the last queue statement."


def instead(name: str) -> str:
    for command in COMMANDS.values():
        if command.attribute.lower() == name.lower():
            return f"Did you mean {command.name}?"
    return did_you_mean(name, list(COMMANDS)) or f"To put it in the job's ad, write +{name}."
