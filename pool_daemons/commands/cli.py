"""What all commands share: HTCondor's abbreviated flags, `-help`, and how a failure is shown.

A command's run time is mostly imports, so this stays clear of argparse and typing.
"""

from __future__ import annotations

import gc
import os
import sys

from pool_daemons.errors import PoolError, did_you_mean

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator


class Flag:
    """An option. In `spelling`, `|` marks the shortest abbreviation and a space starts another name.

    `values` names the words that follow it, e.g. `Flag("const|raint", "EXPR", "only jobs that match")`.
    A last value ending in `...` takes every word up to the next option; one in brackets may be left out.
    """

    def __init__(self, spelling: str, values: str, summary: str) -> None:
        self.forms = [(form.partition("|")[0], form.replace("|", "")) for form in spelling.split()]
        self.name = self.forms[0][1]
        self.values = values.split()
        self.summary = summary

    def accepts(self, word: str) -> bool:
        return any(word.startswith(shortest) and whole.startswith(word) for shortest, whole in self.forms)


class Given:
    """One option as typed, or a plain word (whose name is empty). `-af:jh` has the modifier `jh`."""

    def __init__(self, name: str, values: list[str], modifier: str = "") -> None:
        self.name = name
        self.values = values
        self.modifier = modifier


class Arguments:
    """A parsed command line, in the order it was typed."""

    def __init__(self, given: list[Given]) -> None:
        self.given = given
        self.words = self.values("")

    def __contains__(self, name: str) -> bool:
        return any(item.name == name for item in self.given)

    def __iter__(self) -> Iterator[Given]:
        return iter(self.given)

    def values(self, name: str) -> list[str]:
        return [value for item in self.given if item.name == name for value in item.values]

    def value(self, name: str, default: str = "") -> str:
        return (self.values(name) or [default])[-1]

    def integer(self, name: str, default: int) -> int:
        text = self.value(name, str(default))
        try:
            return int(text)
        except ValueError:
            raise PoolError(f"-{name} needs a whole number, not {text!r}") from None


HELP = Flag("h|elp", "", "show this help")


def is_option(word: str) -> bool:
    return word.startswith("-") and word.lstrip("-")[:1].isalpha()


def parse(argv: list[str], flags: list[Flag]) -> Arguments:
    given = []
    pending = argv[::-1]
    while pending:
        word = pending.pop()
        if not is_option(word):
            given.append(Given("", [word]))
            continue
        name, _, modifier = word.lstrip("-").partition(":")
        flag = next((flag for flag in flags if flag.accepts(name)), None)
        if flag is None:
            suggestion = did_you_mean(f"-{name}", [f"-{flag.name}" for flag in flags])
            raise PoolError(f"unknown option {word}", suggestion or "Use -help to list the options.")
        given.append(Given(flag.name, take_values(flag, pending), modifier))
    return Arguments(given)


def take_values(flag: Flag, pending: list[str]) -> list[str]:
    values = []
    for wanted in flag.values:
        if wanted.endswith("..."):
            while pending and not is_option(pending[-1]):
                values.append(pending.pop())
        elif wanted.startswith("["):
            if pending and not is_option(pending[-1]):
                values.append(pending.pop())
        elif pending:
            values.append(pending.pop())
        else:
            raise PoolError(f"-{flag.name} needs a value", f"Write -{flag.name} {' '.join(flag.values)}.")
    return values


def help_text(usage: str, flags: list[Flag]) -> str:
    labels = [" ".join([", ".join(f"-{whole}" for _, whole in flag.forms), *flag.values]) for flag in flags]
    width = max(map(len, labels))
    rows = [f"  {label:{width}}  {flag.summary}" for label, flag in zip(labels, flags, strict=True)]
    return "\n".join([f"Usage: {usage.strip()}", "", *rows])


def run(command: Callable[[Arguments], int], usage: str, flags: list[Flag]) -> int:
    """Run a command on the process's arguments and return its exit status."""
    # File names and environments need not be UTF-8; pass their bytes through.
    sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")  # type: ignore[union-attr]
    flags = [HELP, *flags]
    try:
        arguments = parse(sys.argv[1:], flags)
        if "help" in arguments:
            print(help_text(usage, flags))
            return 0
        status = command(arguments)
        sys.stdout.flush()
    except PoolError as error:
        print(f"ERROR: {error}", file=sys.stderr)
        return 1
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130
    gc.freeze()  # spares the interpreter a last collection, which is a thirtieth of a short command's time
    return status
