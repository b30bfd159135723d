"""What condor_rm, condor_hold and the other commands that act on jobs have in common."""

from __future__ import annotations

import sys

from pool_daemons.commands import cli, targets
from pool_daemons.commands.cli import Arguments, Flag
from pool_daemons.commands.job_ids import WHOLE_CLUSTER, job_id
from pool_daemons.errors import PoolError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pool_daemons.wire.client import Connection, Message

CHOICE_FLAGS = [
    Flag("a|ll", "", "all of your jobs; for an administrator, everyone's"),
    Flag("c|onstraint", "EXPR", "only jobs for which the expression is true"),
    *targets.HOST_FLAGS,
]
TOTALS = Flag("t|otals", "", "also count the outcomes")
REASON = Flag("r|eason", "TEXT", "record this in the job and its log")


class Action:
    """An action of the schedd's, and the words for it. `unsuitable` describes a job in the wrong state."""

    def __init__(self, name: str, verb: str, done: str, unsuitable: str) -> None:
        self.name = name
        self.verb = verb
        self.done = done
        self.unsuitable = unsuitable


ACTIONS = {
    action.name: action
    for action in (
        Action("remove", "remove", "marked for removal", "already marked for removal"),
        Action(
            "force_remove",
            "remove",
            "removed locally (remote state unknown)",
            "not in `X' state to be forcibly removed",
        ),
        Action("hold", "hold", "held", "already held"),
        Action("release", "release", "released", "not held to be released"),
        Action("vacate", "vacate", "vacated", "not running to be vacated"),
        Action("vacate_fast", "fast-vacate", "fast-vacated", "not running to be fast-vacated"),
        Action("suspend", "suspend", "suspended", "not running to be suspended"),
        Action("continue", "continue", "continued", "not running to be continued"),
    )
}
VARIANTS = {"forcex": "force_remove", "fast": "vacate_fast"}


def run(program: str, action: str, *flags: Flag) -> int:
    def command(arguments: Arguments) -> int:
        name = next((variant for flag, variant in VARIANTS.items() if flag in arguments), action)
        return Acting(program, ACTIONS[name], arguments).run()

    return cli.run(command, f"{program} [options] [CLUSTER | CLUSTER.PROC | USER]...", [*flags, TOTALS, *CHOICE_FLAGS])


def check_choice(arguments: Arguments, words: list[str]) -> None:
    if "all" in arguments and words:
        raise PoolError(f"-all and {words[0]} exclude each other", "Leave one out.")
    if not words and "all" not in arguments and "constraint" not in arguments:
        raise PoolError("You did not specify any jobs", "Name a job, a cluster or a user, or use -constraint or -all.")


class Acting:
    def __init__(self, program: str, action: Action, arguments: Arguments) -> None:
        check_choice(arguments, arguments.words)
        self.program = program
        self.action = action
        self.arguments = arguments
        self.constraint = targets.constraint(arguments)
        self.ids = {word: job_id(word) for word in arguments.words}
        self.subcode = arguments.integer("subcode", 0)
        if self.subcode.bit_length() > 31:
            raise PoolError("-subcode must fit in 32 bits")
        self.denied = False
        self.schedd: Connection = targets.reach(arguments, "schedd")

    def run(self) -> int:
        """As in HTCondor, a list of jobs succeeds if any of them does: others may just have finished."""
        jobs = [word for word, found in self.ids.items() if found and found[1] != WHOLE_CLUSTER]
        groups = [word for word, found in self.ids.items() if not found or found[1] == WHOLE_CLUSTER]
        jobs_done = [self.on_job(word) for word in jobs]
        groups_done = self.on_groups(groups) if groups or not jobs else True
        return 0 if groups_done and (any(jobs_done) or not jobs) and not self.denied else 1

    def ask(self, words: list[str]) -> Message:
        outcome = self.schedd.ask(
            {
                "type": "Act",
                "action": self.action.name,
                "selection": targets.selection(words, mine=True),
                "constraint": self.constraint,
                "reason": self.arguments.value("reason"),
                "subcode": self.subcode,
            }
        )
        self.denied |= outcome["denied"] > 0
        if "totals" in self.arguments:
            print("{changed} Succeeded, {unsuitable} Bad Status, {denied} Permission Denied".format_map(outcome))
        return outcome

    def on_job(self, job: str) -> bool:
        outcome = self.ask([job])
        if outcome["changed"]:
            print(f"Job {job} {self.action.done}")
        elif outcome["denied"]:
            complain(f"Permission denied to {self.action.verb} job {job}")
        else:
            complain(f"Job {job} {self.action.unsuitable if outcome['unsuitable'] else 'not found'}")
        return bool(outcome["changed"])

    def on_groups(self, words: list[str]) -> bool:
        outcome = self.ask(words)
        which = self.describe(words)
        changed, denied, unsuitable = outcome["changed"], outcome["denied"], outcome["unsuitable"]
        already_so = unsuitable and self.action.name in ("hold", "remove")
        if (changed or already_so) and not denied:
            print(f"All jobs{which} have been {self.action.done}")
            return True
        if not (which or denied or unsuitable):
            print(f"{self.program}:0:There are no jobs in the queue", file=sys.stderr)
            return True
        complain(f"Couldn't find/{self.action.verb} all jobs{which}")
        if denied:
            print(
                f"Permission denied for {denied} that are someone else's; {changed} {self.action.done}.",
                file=sys.stderr,
            )
        return False

    def describe(self, words: list[str]) -> str:
        if self.constraint or len(words) > 1:
            chosen = targets.selection_text(words) if words else ""
            return f" matching constraint ({targets.all_of([self.constraint, chosen])})"
        if not words:
            return ""
        return f" in cluster {words[0]}" if self.ids[words[0]] else f' of user "{words[0]}"'


def complain(message: str) -> None:
    print(f"\n{message}", file=sys.stderr)
