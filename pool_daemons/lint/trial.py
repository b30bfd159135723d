"""Working out a submit file's jobs with condor_submit's own rules, going on after each mistake."""

import os
from collections.abc import Callable

from pool_daemons.config.lines import Remark
from pool_daemons.config.macros import Call, template
from pool_daemons.errors import PoolError, SourceError
from pool_daemons.lint.job_checks import sample, undefined_in
from pool_daemons.submit.clusters import Submission
from pool_daemons.submit.commands import COMMANDS
from pool_daemons.submit.files import Files
from pool_daemons.submit.job import Job
from pool_daemons.submit.queue import Queue
from pool_daemons.submit.rules import BUILT_IN, overriding_rules

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pool_daemons.submit.job import Attributes, Rule


class NotedFiles(Files):
    """Notes what is wrong with a file in place of refusing the job, and measures nothing."""

    def __init__(self) -> None:
        super().__init__(strict=True)
        self.faults: dict[str, tuple[tuple[str, ...], PoolError]] = {}  # by path, with the commands that may name it
        self.lost_directories: set[str] = set()

    def _note(self, commands: tuple[str, ...], path: str, check: Callable[[], object]) -> None:
        try:
            if path not in self.faults and os.path.dirname(path) not in self.lost_directories:
                check()
        except PoolError as error:
            self.faults[path] = commands, error

    def check_directory(self, path: str) -> None:
        self._note(("initialdir",), path, lambda: Files.check_directory(self, path))
        if path in self.faults:
            self.lost_directories.add(path)

    def check_program(self, path: str, allow_crlf: bool) -> None:
        if os.path.isfile(path) or os.path.isdir(path) or not os.path.exists(path):  # opening a device may act on it
            self._note(("executable",), path, lambda: Files.check_program(self, path, allow_crlf))

    def kib(self, path: str, needed: bool) -> int:
        if needed and not os.access(path, os.R_OK):
            commands = ("input", "transfer_input_files", "jar_files", "container_image", "executable")
            self._note(commands, path, lambda: Files.kib(self, path, needed))
        return 0

    def check_writable(self, path: str, thoroughly: bool) -> None:
        # Who lints a file is often not who submits it, so permissions say nothing.
        if os.path.isdir(path) or not os.path.isdir(os.path.dirname(path)):
            self._note(("output", "error", "log"), path, lambda: Files.check_writable(self, path, True))


class Trial(Submission):
    """A submission that keeps its warnings whole."""

    files: NotedFiles

    def begin(self) -> None:
        self.files = NotedFiles()
        self.remarks: list[SourceError] = []

    def warn(self, warning: str | SourceError) -> None:
        if isinstance(warning, SourceError):
            self.remarks.append(warning)


class TrialJob(Job):
    """Its mistakes are Remarks whose topic is the command at fault. A refused command then counts as not set."""

    def __init__(self, trial: Trial, queue: Queue, unknown: set[str]) -> None:
        super().__init__(trial, queue)
        self.unknown = unknown  # variables whose values the linter cannot have
        self.refused: set[str] = set()
        self.errors: list[Remark] = []
        self.not_here: list[Remark] = []  # what HTCondor would take
        self.cautions: list[Remark] = []
        self.is_whole = True
        self.attributes: Attributes = {}

    def text(self, name: str) -> str:
        return "" if name in self.refused else super().text(name)

    def error(self, name: str, cause: str, fix: str = "") -> Remark:
        return Remark(name, super().error(name, cause, fix))

    def warn(self, name: str, cause: str, fix: str = "") -> None:
        self.cautions.append(self.error(name, cause, fix))

    def is_guess(self, name: str) -> bool:
        """Whether a command's value depends on something that only the real submission will have."""
        pending = [spelling.lower() for spelling in COMMANDS[name].spellings] if name in COMMANDS else [name]
        seen = set(pending)
        while pending:
            key = pending.pop()
            text = getattr(self.macros.defined.get(key), "text", "")
            if key in self.unknown or undefined_in(self.macros, text):
                return True
            parsed = template(text)
            for call in (part for part in parsed.parts if isinstance(part, Call)):
                if call.function == "ENV" or self.macros.raw(call.written.split(",")[0].strip().lower()) is None:
                    return True
            pending += parsed.names - seen
            seen |= parsed.names
        return False

    def work_out(self, first: int) -> None:
        """Every rule for the first job, and those that vary for a sample of the others."""
        counters = sample(self.queue, first)
        first_job = self.macros.counters = next(counters)
        for rule in BUILT_IN:
            self._persist(rule)
        for rule in self._overriding():
            self._persist(rule)
        self.started = True
        for other_job in counters if self.varying and not self.errors else ():
            self.macros.counters = other_job
            try:
                for rule in self.varying:
                    self.redo(rule)
            except Remark as error:
                self.errors.append(error)
                break
        self.macros.counters = first_job

    def _overriding(self) -> "list[Rule]":
        while True:
            try:
                return overriding_rules(self, self.attributes)
            except Remark as error:
                self.errors.append(error)
                self.keys = [key for key in self.keys if key != error.topic]

    def _persist(self, rule: "Rule") -> None:
        while error := self._attempt(rule):
            if error.topic in self.refused:
                self.is_whole = False
                return
            if not self.submission.dry_run:  # a dry run takes all that HTCondor does
                self.submission.dry_run = True
                if not self._attempt(rule):
                    self.not_here.append(error)
                    return
                self.submission.dry_run = False
            self.errors.append(error)
            self.refused.add(error.topic)

    def _attempt(self, rule: "Rule") -> Remark | None:
        try:
            self.attributes |= self.of(rule)
        except Remark as error:
            return error
        except PoolError as error:
            return self.error("", error.cause, error.fix)
        return None
