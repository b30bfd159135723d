"""A batch script with its directives, and the command line that submits it."""

from __future__ import annotations

import os
import re
import shlex
from functools import cache

from pool_daemons.batch import pbs, sbatch
from pool_daemons.batch.options import Given, parse
from pool_daemons.batch.request import Request, Unhonoured
from pool_daemons.errors import PoolError, SourceError

PBS, SLURM = "#PBS", "#SBATCH"
TABLES = {PBS: sbatch.OPTIONS | pbs.OPTIONS, SLURM: pbs.OPTIONS | sbatch.OPTIONS}
DIRECTIVE = re.compile(r"\s*(#PBS|#SBATCH|#BSUB|#\$)(?=\s|-)", re.IGNORECASE)
MOST_CHARACTERS = 200_000  # it travels in the job's ad
OWN_OPTIONS = ("--", "--condor", "--transfer", "--dry-run")
STANDARD_INPUT = "standard input"


class Script:
    def __init__(self, path: str, text: str) -> None:
        self.path = path
        self.text = text
        self.lines = text.split("\n")
        prefixes = (found[1] for line in self.lines if (found := DIRECTIVE.match(line)))
        self.dialect = next((prefix for prefix in prefixes if prefix in TABLES), "")
        self.request = Request()
        self.warnings: list[str] = []

    def read_directives(self) -> None:
        has_begun, others = False, set()
        for number, line in enumerate(self.lines, 1):
            found = DIRECTIVE.match(line)
            if not found:
                has_begun = has_begun or line.strip()[:1] not in ("", "#", ":")
            elif found[1] != self.dialect:
                if found[1] not in others and "-" in line:
                    others.add(found[1])
                    self._warn(number, f"lines that start with {found[1]} are not read, only {self.dialect} ones")
            elif has_begun:
                self._warn(number, "a directive after the first command has no effect", "Move it up.")
            elif self.dialect == SLURM and line[0].isspace():
                self._warn(number, "an indented #SBATCH line has no effect, as in Slurm")
            else:
                self._directive(number, line[found.end() :])

    def _directive(self, number: int, text: str) -> None:
        try:
            given, rest = parse(shlex.split(text, comments=True), TABLES[self.dialect])
            if rest in (["hetjob"], ["packjob"]):
                raise PoolError("a job of unlike parts is not implemented", pbs.UNEQUAL)
            if rest:
                raise PoolError(
                    f"{rest[0][:80]!r} is not an option", "Quote a value with blanks; start a remark with #."
                )
            for warning in self.apply(given):
                self._warn(number, warning)
        except ValueError:
            raise SourceError(self.path, number, "a quote is never closed, or the line ends in \\") from None
        except PoolError as error:
            raise SourceError(self.path, number, error.cause, error.fix) from None

    def apply(self, given: list[Given]) -> list[str]:
        """Returns the warnings."""
        warnings = []
        for each in given:
            try:
                each.option.apply(self.request, each.value)
            except Unhonoured as why:
                warnings.append(f"{each} is not honoured: {why}")
            except PoolError as error:
                raise PoolError(f"{each}: {error.cause}", error.fix) from None
        return warnings

    def _warn(self, number: int, cause: str, fix: str = "") -> None:
        self.warnings.append(str(SourceError(self.path, number, cause, fix)))


@cache
def read_script(path: str) -> Script:
    name = STANDARD_INPUT if path == "-" else path
    try:
        source = os.dup(0) if path == "-" else path
        with open(source, encoding="utf-8-sig", errors="surrogateescape", newline="") as file:
            text = file.read(MOST_CHARACTERS + 1)
    except OSError as error:
        raise PoolError(f"cannot read the script {name}: {error.strerror}", "Check its name.") from None
    if "\0" in text:
        raise PoolError(f"{name} is a program, or is not saved as UTF-8", "Run a program with --wrap 'PROGRAM'.")
    if len(text) > MOST_CHARACTERS:
        raise PoolError(f"{name} has over {MOST_CHARACTERS:,} characters", "Move its data into a file of its own.")
    if not text.strip():
        raise PoolError(f"{name} is empty")
    # A carriage return within a line may be meant, as in sed 's/^M//'.
    return Script(name, text.replace("\r\n", "\n") if "\n" in text else text.replace("\r", "\n"))


def read_command_line(words: list[str]) -> Script:
    """Which word names the script depends on its dialect, so each dialect is tried."""
    has_long_options = any(word.startswith("--") and word.partition("=")[0] not in OWN_OPTIONS for word in words)
    presumed = SLURM if has_long_options else PBS
    readings, failures = [], []
    for dialect in sorted(TABLES, key=lambda dialect: dialect != presumed):
        try:
            readings.append((dialect, *parse(words, TABLES[dialect])))
        except PoolError as error:
            failures.append(error)
    # Standard input is the last resort, as it may be the caller's list of work.
    for dialect, given, rest in sorted(readings, key=lambda reading: not reading[2]):
        try:
            script = script_named_by(given, rest)
        except PoolError as error:
            failures.append(error)
            continue
        if script.dialect in ("", dialect):
            script.dialect = dialect
            script.read_directives()
            script.warnings += script.apply(given)
            script.request.arguments += rest[1:]
            return script
    raise failures[0] if failures else PoolError("it is not clear which word names the script", "Put -- before it.")


def script_named_by(given: list[Given], rest: list[str]) -> Script:
    commands = [each.value for each in given if each.option is sbatch.OPTIONS["--wrap"]]
    if commands and rest:
        raise PoolError(f"there is both --wrap and the script {rest[0]}", "Put the whole command in quotes.")
    if commands:
        return Script("wrap", f"#!/bin/sh\n{commands[-1]}\n")
    if not rest and os.isatty(0):
        raise PoolError("no script was given", "Name one, or pipe it in.")
    return read_script(rest[0] if rest else "-")
