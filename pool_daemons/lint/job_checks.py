"""Mistakes in jobs that condor_submit would queue all the same. It warns of them, and `poolctl lint` reports them.

This is on every submission's path, so it imports little and looks at a sample of the jobs.
"""

from __future__ import annotations

import os
from itertools import islice

from pool_daemons.config.macros import Reference, template
from pool_daemons.errors import PoolError
from pool_daemons.lint.values import BRACKETS, comment_in, slips
from pool_daemons.submit.commands import BY_SPELLING, EXPRESSION
from pool_daemons.submit.files import located
from pool_daemons.submit.job import unquoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from pool_daemons.submit.job import Job
    from pool_daemons.submit.macros import Definition, SubmitMacros
    from pool_daemons.submit.queue import Queue

SAMPLED_ROWS = 1000
SAMPLED_STEPS = 5
MAX_SUGGESTIONS = 50
OTHER_EXPRESSIONS = ("requirements", "rank", "on_exit_remove", "retry_until")
FREE_TEXT = ("shell", "batch_name", "description", "submit_event_notes")
# Below these, a request with no unit was surely meant in a larger one.
TINY = {"request_memory": (17, "MiB"), "request_disk": (1024, "KiB")}
SHELL_OPERATORS = ("<", ">", ">>", "2>", "2>&1", "&>", "|", "&&", "||")
NOT_RUN_DIRECTLY = ("java", "vm", "grid")
WINDOWS_PROGRAMS = (".bat", ".cmd", ".ps1", ".vbs")


class Mistake:
    """`name` is the command or macro on whose line it stands, and `word` is what to point at there."""

    __slots__ = ("cause", "fix", "name", "rule", "word")

    def __init__(self, rule: str, name: str, cause: str, fix: str, word: str = "") -> None:
        self.rule = rule
        self.name = name
        self.cause = cause
        self.fix = fix
        self.word = word


class JobChecks:
    """The checks of one submission, which is given to `check` one queue statement at a time."""

    def __init__(self) -> None:
        self.writers: dict[tuple[str, str], int] = {}
        self.programs: set[str] = set()
        self.suggestions_left = MAX_SUGGESTIONS

    def check(self, job: Job, first: int) -> Iterator[Mistake]:
        """`first` is the number of the statement's first job."""
        for key in job.macros.take_recent():
            yield from self._line(job, key, job.macros.defined[key])
        for check in (tiny_requests, shell_habits, java_class, self._script):
            try:
                yield from check(job)
            except PoolError:  # only the linter gets here with a value that cannot be read, and has said so
                continue
        yield from self._shared_outputs(job, first)

    def warn(self, job: Job, first: int) -> None:
        """What condor_submit does with them."""
        for mistake in self.check(job, first):
            from pool_daemons.lint.silence import is_silenced

            place = job.error(mistake.name, mistake.cause, mistake.fix)
            if not is_silenced(mistake.rule, place.path, place.line):
                job.submission.warn(f"{place} ({mistake.rule})")

    def _line(self, job: Job, key: str, definition: Definition) -> Iterator[Mistake]:
        command = BY_SPELLING.get(key)
        name = command.name if command else key
        if "#" in definition.text and name not in FREE_TEXT and (comment := comment_in(definition.text)):
            cause = f"a comment cannot follow a value, so {comment[:60]!r} is part of {definition.name}"
            yield Mistake("S22", key, cause, "Move it to a line of its own.", comment)
        for missing in undefined_in(job.macros, definition.text):
            if (intended := self._intended(job.macros, missing)) and intended != key:
                cause = f"nothing defines $({missing}), so it is empty"
                yield Mistake("S18", key, cause, f"Did you mean $({intended})?", f"$({missing}")
        if key.startswith("my.") or name in OTHER_EXPRESSIONS or (command and command.kind == EXPRESSION):
            try:
                for topic, word, cause, fix in slips(job.expression(name)):
                    yield Mistake("S04" if topic == BRACKETS else "S24", name, cause, fix, word)
            except PoolError:
                return

    def _intended(self, macros: SubmitMacros, missing: str) -> str:
        from pool_daemons.lint.spelling import meant

        self.suggestions_left -= 1
        if self.suggestions_left < 0:
            return ""
        # An undefined $(inputs) beside `input = ...` is no slip: a DAG or the command line gives it.
        own = [key for key in macros.defined if key not in BY_SPELLING]
        return meant(missing, [*own, *macros.positions, *macros.built_in, "processid"]).replace("processid", "procid")

    def _script(self, job: Job) -> Iterator[Mistake]:
        name = job.text("executable")
        if not name or job.text("universe").lower() in NOT_RUN_DIRECTLY or name.lower().endswith(WINDOWS_PROGRAMS):
            return
        path = located(job.macros.directory, name)
        if path in self.programs or not job.boolean("transfer_executable", True):
            return
        self.programs.add(path)
        start = first_bytes(path)
        if start.startswith(b"\xef\xbb\xbf#!"):
            cause = f"the script {name} starts with a byte-order mark, which hides its #! line"
            yield Mistake("S12", "executable", cause, "Save it as UTF-8 without one.")
        elif start and not start.startswith((b"#!", b"\x7fELF")) and b"\0" not in start:
            cause = f"the script {name} has no #! line, so nothing says which program runs it"
            yield Mistake("S12", "executable", cause, "Start it with #!/bin/sh, or with its own interpreter.")

    def _shared_outputs(self, job: Job, first: int) -> Iterator[Mistake]:
        if job.text("output_destination") or "$" in getattr(
            job.macros.defined.get("transfer_output_remaps"), "text", ""
        ):
            return
        streams = [name for name in ("output", "error") if job.text(name)]
        for counters in sample(job.queue, first) if streams else ():
            job.macros.counters, number = counters, int(counters[0])
            for name in streams.copy():
                file = job.text(name)
                path = located(located("", job.text("initialdir") or "."), file or "/dev/null")
                if path.startswith("/dev/") or "$$(" in path:
                    continue
                if (name, path) in self.writers:
                    streams.remove(name)
                    cause = (
                        f"jobs {self.writers[name, path]} and {number} both write {file}, and one overwrites the other"
                    )
                    yield Mistake("S06", name, cause, "Put $(Process) in the name.")
                self.writers[name, path] = number
            if not streams:
                return


def sample(queue: Queue, first: int) -> Iterator[tuple[int | str, ...]]:
    """The counters of the first few jobs and the last one, for each of the first rows."""
    steps = sorted({*range(min(queue.count, SAMPLED_STEPS)), max(queue.count - 1, 0)})
    for place, (index, values) in enumerate(islice(queue.items(), SAMPLED_ROWS)):
        for step in steps:
            yield first + place * queue.count + step, step, index, *values


def undefined_in(macros: SubmitMacros, text: str) -> list[str]:
    """The macros that `text` names with no default, and that nothing defines."""
    if "$(" not in text:
        return []
    plain = [part for part in template(text).parts if isinstance(part, Reference) and not part.computed_name]
    keys = [part.key for part in plain if part.default is None]
    return [key for key in keys if key not in macros.defined and macros.raw(key) is None]


def first_bytes(path: str) -> bytes:
    try:
        if not os.path.isfile(path):
            return b""
        with open(path, "rb", buffering=0) as file:
            return file.read(256)
    except OSError:
        return b""


def tiny_requests(job: Job) -> Iterator[Mistake]:
    for name, (least, unit) in TINY.items():
        text = job.text(name)
        if text.isascii() and text.isdigit() and len(text) < 5 and 0 < int(text) < least:
            cause = f"{name} has no unit, so this asks for {text} {unit}"
            yield Mistake("S15", name, cause, f"Did you mean {text}GB? If not, write {text}{unit[0]}B.", text)


def shell_habits(job: Job) -> Iterator[Mistake]:
    text = job.text("arguments")
    quoted = [piece.partition("'") for piece in f" {text}".split(" '")[1:]]
    if not text.startswith('"') and any(" " in inside and closed for inside, closed, _ in quoted):
        cause = "single quotes group words only when the whole list stands in double quotes"
        yield Mistake("S13", "arguments", cause, f'Write arguments = "{text[:200]}".', "'")
    outside_quotes = " ".join(unquoted(text).split("'")[::2]).split()
    if operator := next((word for word in outside_quotes if word in SHELL_OPERATORS), ""):
        cause = f"no shell reads the arguments, so the program is given {operator} as a word"
        yield Mistake("S13", "arguments", cause, "Use input, output and error, or write shell = COMMAND.", operator)


def java_class(job: Job) -> Iterator[Mistake]:
    program, main = job.text("executable"), [*unquoted(job.text("arguments")).split(), ""][0]
    if job.text("universe").lower() == "java":
        if main.endswith((".class", ".jar", ".java")):
            cause = f"the first argument of a Java job names its main class, and {main} is a file"
            yield Mistake("S08", "arguments", cause, f"Write the class's name, such as {main.rpartition('.')[0]}.")
    elif program.endswith((".class", ".jar")):
        fix = "Add universe = java, and name the main class first in arguments."
        yield Mistake("S08", "executable", f"{program} needs a Java machine to run it", fix)
