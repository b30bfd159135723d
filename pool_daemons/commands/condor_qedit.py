"""condor_qedit: change attributes of queued jobs."""

from __future__ import annotations

import sys

from pool_daemons.commands import cli, targets
from pool_daemons.commands.cli import Arguments, Flag
from pool_daemons.commands.job_ids import job_id
from pool_daemons.errors import PoolError

USAGE = """
condor_qedit [options] {CLUSTER | CLUSTER.PROC}... NAME VALUE [NAME VALUE]...
       condor_qedit [options] {USER | -constraint EXPR} NAME=VALUE...
"""
FLAGS = [
    Flag("c|onstraint", "EXPR", "only jobs for which the expression is true"),
    Flag("o|wner", "USER", "only that user's jobs"),
    *targets.HOST_FLAGS,
]


def main() -> int:
    return cli.run(condor_qedit, USAGE, FLAGS)


def condor_qedit(arguments: Arguments) -> int:
    words, jobs = arguments.words, arguments.values("owner")
    count = next((index for index, word in enumerate(words) if not job_id(word)), len(words))
    if not count and not jobs and "constraint" not in arguments:
        count = 1  # the first word can only be a user's name
    if not words or "=" in "".join(words[:count]):
        raise PoolError("You did not specify any jobs", "Write, for example, condor_qedit 12.0 RequestMemory 2048.")
    changes = read_changes(words[count:])
    # Ids and -owner narrow each other, while the members of a selection add up.
    owned = [targets.selection_text(jobs)] if jobs and count else []
    outcome = targets.reach(arguments, "schedd").ask(
        {
            "type": "Edit",
            "changes": changes,
            "selection": targets.selection(words[:count] or jobs, mine=True),
            "constraint": targets.constraint(arguments, *owned),
        }
    )
    for name in changes:
        if outcome["changed"]:
            print(f'Set attribute "{name}" for {outcome["changed"]} matching jobs.')
        else:
            print(f'Failed to set attribute "{name}": {why_unchanged(outcome)}.', file=sys.stderr)
    if outcome["changed"] and outcome["denied"]:
        print(f"Permission denied for {outcome['denied']} jobs that are someone else's.", file=sys.stderr)
    return 0 if outcome["changed"] and not outcome["denied"] else 1


def read_changes(words: list[str]) -> dict[str, str]:
    changes = {}
    pending = iter(words)
    for word in pending:
        name, equals, value = word.partition("=")
        value = value if equals else next(pending, "")
        if not value.strip():
            raise PoolError(f"{name} needs a value", f"""Write {name} 5, or for a string {name} '"text"'.""")
        changes[name.strip()] = value
    if not changes:
        raise PoolError("no attribute was named", "After the jobs, write NAME VALUE or NAME=VALUE.")
    return changes


def why_unchanged(outcome: dict[str, int]) -> str:
    if outcome["denied"]:
        return "permission denied, as the jobs are someone else's"
    return "the jobs have ended" if outcome["unsuitable"] else "no job in the queue matches"
