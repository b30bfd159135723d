"""Options as getopt reads them. Long ones are sbatch's; a short one means what it does in the script's dialect."""

from __future__ import annotations

from pool_daemons.batch.request import Request, Unhonoured
from pool_daemons.errors import PoolError, did_you_mean

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    Apply = Callable[[Request, str], object]

FLAG, VALUE, OPTIONAL = "flag", "value", "optional"  # an optional value is only ever joined to its option


class Option:
    def __init__(self, apply: Apply, takes: str = VALUE) -> None:
        self.apply = apply
        self.takes = takes


def sets(field: str, read: Callable[[str], object] = str) -> Option:
    return Option(lambda request, text: setattr(request, field, read(text)))


def switches(field: str, value: object = True) -> Option:
    return Option(lambda request, _: setattr(request, field, value), FLAG)


def accepted(takes: str = VALUE) -> Option:
    """The pool does that anyway."""
    return Option(lambda request, text: None, takes)


def unhonoured(why: str, takes: str = VALUE) -> Option:
    def apply(request: Request, text: str) -> None:
        raise Unhonoured(why)

    return Option(apply, takes)


def refused(fix: str, takes: str = VALUE) -> Option:
    """Without it the job would do something else than was meant."""

    def apply(request: Request, text: str) -> None:
        raise PoolError("it is not implemented", fix)

    return Option(apply, takes)


class Given:
    def __init__(self, name: str, option: Option, value: str) -> None:
        self.name = name
        self.option = option
        self.value = value

    def __str__(self) -> str:
        return f"{self.name}{'=' if self.name.startswith('--') else ' '}{self.value[:200]}" if self.value else self.name


def parse(words: list[str], table: dict[str, Option]) -> tuple[list[Given], list[str]]:
    """The options, and all the words from the first that is none."""
    given, pending = [], words[::-1]
    while pending and pending[-1].startswith("-") and pending[-1] != "-":
        if (word := pending.pop()) == "--":
            break
        name, _, joined = word.partition("=") if word.startswith("--") else (word[:2], "", word[2:])
        option = table.get(name) or abbreviated(name, table)
        if option.takes == FLAG and joined:
            if name.startswith("--"):
                raise PoolError(f"{name} takes no value")
            pending.append(f"-{joined}")
            joined = ""
        elif option.takes == VALUE and word == name:
            if not pending:
                raise PoolError(f"{name} needs a value")
            joined = pending.pop()
        while name in ("-l", "-v") and joined.endswith(",") and pending and "=" in pending[-1]:
            joined += pending.pop()
        given.append(Given(name, option, joined))
    return given, pending[::-1]


def abbreviated(name: str, table: dict[str, Option]) -> Option:
    fitting = [known for known in table if name.startswith("--") and known.startswith(name)]
    if len(fitting) == 1:
        return table[fitting[0]]
    fix = f"It could be {' or '.join(fitting[:4])}." if fitting else did_you_mean(name, list(table))
    raise PoolError(f"unknown option {name[:80]}", fix or "Remove it.")
