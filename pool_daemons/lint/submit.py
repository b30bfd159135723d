"""Checking a submit file: what condor_submit would refuse or warn of, and what it would let pass."""

import os
import re
from collections.abc import Mapping
from copy import copy

from pool_daemons.config.lines import Remark
from pool_daemons.errors import PoolError, SourceError
from pool_daemons.lint import repairs, upstream
from pool_daemons.lint.audit import Audit, Endless, Session, Skipped
from pool_daemons.lint.findings import Finding
from pool_daemons.lint.habits import habits
from pool_daemons.lint.job_checks import JobChecks, Mistake, undefined_in
from pool_daemons.lint.pool import Pool
from pool_daemons.lint.rule import ERROR, NOTE
from pool_daemons.lint.statements import blame_comments, report_overridden
from pool_daemons.lint.trial import Trial, TrialJob
from pool_daemons.lint.vocabulary import Vocabulary
from pool_daemons.submit.commands import BY_SPELLING, COMMANDS
from pool_daemons.submit.queue import Queue
from pool_daemons.submit.unused import without_effect

RULE_OF_REMARK = {"missing": "S07", "template": "S21", "not here": "S21", "ignored": "S23"}
COMMENT_MAY_BE_MEANT = ("arguments", "environment")


class SubmitCheck:
    """`given` are the macros that a DAG defines for its node; None if the file stands alone."""

    def __init__(self, session: Session, pool: Pool, path: str, given: Mapping[str, str] | None = None) -> None:
        self.audit = Audit(session, path, "S03")
        self.pool = pool
        self.given = given
        self.words = Vocabulary()
        self.worded: set[str] = set()
        self.checks = JobChecks()
        self._program, self._number = "", 1
        self.jobs = self.statements = self.assignments = 0
        self.all_read = True  # whether every rule has had its look at the commands
        self.undefined: dict[str, SourceError] = {}
        self.misspelt: set[str] = set()
        self.reported_files: set[tuple[str, int]] = set()

    def run(self, text: str, directory: str, offset: int = 0) -> list[Finding]:
        """Relative paths start at `directory`. An inline description starts after line `offset` of its DAG."""
        audit = self.audit
        try:
            text = audit.open(text, audit.path, audit.path, offset)
            trial = self.trial = Trial(text, audit.path, self.pool.config, directory, dry_run=audit.is_upstream)
            trial.begin()
            trial.macros.reading = audit
            for name, value in (self.given or {}).items():
                trial.macros.define(name, value, audit.path, 0)
            trial.macros.used |= {name.lower() for name in self.given or ()}
            for queue in trial.queues:
                self._queue(queue)
            self._afterwards()
        except PoolError as error:
            audit.failures.append(error)
        except Endless:
            pass
        for failure in audit.failures:
            self._failure(failure)
        return blame_comments(audit.findings, "S22", ("S19",))

    def vocabulary(self) -> Vocabulary:
        for name in self.audit.documents.keys() - self.worded:
            self.worded.add(name)
            self.words.add("\n".join(self.audit.documents[name].lines))
        return self.words

    def _failure(self, error: PoolError) -> None:
        topic = error.topic if isinstance(error, Remark) else ""
        if isinstance(error, SourceError) and error.path not in self.audit.documents:  # such as a file of rows
            topic = ""
        if isinstance(error, Skipped):
            self.audit.add("L01", error)
        elif not (topic == "template" and self.audit.is_upstream):
            if topic == "queue" and isinstance(error, SourceError) and self._line_has(error, "$"):
                return  # the count may come from the command line or a DAG
            finding = self.audit.add(RULE_OF_REMARK.get(topic, "S25"), error)
            if topic == "queue" and isinstance(error, SourceError):
                finding.edit = repairs.lift_comment(self.audit.documents[error.path], error.line)

    def _line_has(self, place: SourceError, text: str) -> bool:
        return any(text in line for _, line in self.audit.documents[place.path].statement(place.line))

    def _lost_lines(self) -> bool:
        """Whether the submission has lines that the linter did not get."""
        topics = (getattr(error, "topic", "") for error in self.audit.failures)
        return not self.audit.is_whole or any(topic in ("missing", "template") for topic in topics)

    def _queue(self, queue: Queue) -> None:
        audit, macros = self.audit, self.trial.macros
        self.statements += 1
        if self.statements == 2:
            fix = "HTCondor means to drop this. Write one, as in queue arguments in (a, b)."
            audit.add("S17", SourceError(queue.path, queue.line, "the file has more than one queue statement", fix))
        assignments, self.assignments = audit.assignments[self.assignments :], len(audit.assignments)
        if len({statement.name.lower() for statement, _ in assignments}) < len(assignments):
            report_overridden(audit, "S20", assignments, self.vocabulary())
        unknown = set() if queue.selected else {name.lower() for name in queue.variables}
        if not queue.size:  # the job is worth a look all the same
            queue = copy(queue)
            queue.count, queue.rows, queue.selected = 1, [""], range(1)
        macros.bind(queue.variables, rows_hold_macros=any("$" in row for row in queue.rows))
        macros.built_in["clusterid"] = str(self._cluster())
        job = TrialJob(self.trial, queue, unknown)
        job.work_out(self.jobs)
        self._job(job)
        self.jobs += queue.size
        self.all_read &= job.is_whole and not job.errors
        macros.bind(())

    def _cluster(self) -> int:
        """Each change of executable starts a cluster."""
        program = getattr(self.trial.macros.defined.get("executable"), "text", "")
        if self.statements == 1 or program != self._program:
            self._program, self._number, self.jobs = program, self.statements, 0
        return self._number

    def _job(self, job: TrialJob) -> None:
        audit = self.audit
        universe = job.macros.defined.get("universe")
        advice = upstream.RETIRED_UNIVERSES.get(universe.text.lower(), "") if universe else ""
        if universe and advice and (audit.is_upstream or "universe" in job.refused):
            audit.add("S02", universe.error(f"the {universe.text} universe was retired", advice), universe.text)
        for error in job.errors:
            if not (job.is_guess(error.topic) or (advice and error.topic == "universe")):
                self._refusal(job, error)
        for error in job.not_here:
            audit.add("S21", error)
        for caution in job.cautions:
            if caution.topic != "universe" and not job.is_guess(caution.topic):
                audit.add(rule_of_caution(caution), caution)
        for definition in map(job.macros.defined.__getitem__, job.macros.recent):
            for name in undefined_in(job.macros, definition.text):
                self.undefined.setdefault(name, definition.error(f"nothing defines $({name}), so it is empty"))
        for mistake in [*self.checks.check(job, self.jobs), *habits(job)]:
            self._mistake(job, mistake)
        self._files(job)
        if not job.errors and not any(map(job.is_guess, ("requirements", "request_memory", "request_disk"))):
            for rule, name, cause, fix in self.pool.obstacles(job):
                audit.add(rule, job.error(name, cause, fix))

    def _refusal(self, job: TrialJob, error: Remark) -> None:
        is_set = error.topic not in COMMANDS or any(
            spelling.lower() in job.macros.defined for spelling in COMMANDS[error.topic].spellings
        )
        if not is_set and (self.audit.failures or not self.audit.is_whole):
            return
        is_java = error.topic in ("universe", "arguments") and "main class" in error.cause
        self.audit.add("S08" if is_java else "S13" if error.topic == "arguments" else "S19", error, "", ERROR)

    def _mistake(self, job: TrialJob, mistake: Mistake) -> None:
        if mistake.rule == "S08" and "universe" in job.refused:
            return
        if mistake.rule == "S18":
            self.misspelt.add(mistake.word.removeprefix("$("))
        elif mistake.rule != "S22" and (job.is_guess(mistake.name) or job.is_guess("initialdir")):
            return
        error = job.error(mistake.name, mistake.cause, mistake.fix)
        if not error.line:  # a DAG's variable, which may hold any text
            return
        finding = self.audit.add(mistake.rule, error, mistake.word)
        document, command = self.audit.documents[error.path], BY_SPELLING.get(mistake.name)
        if mistake.rule == "S04":
            finding.edit = repairs.bracket_comparison(document, error.line)
        elif mistake.rule == "S22" and (command.name not in COMMENT_MAY_BE_MEANT if command else "." in mistake.name):
            finding.edit = repairs.lift_comment(document, error.line)

    def _files(self, job: TrialJob) -> None:
        """One finding for each line, however many of its files are missing."""
        faults, self.trial.files.faults = self.trial.files.faults, {}
        by_command: dict[str, list[PoolError]] = {}
        for path, (commands, error) in faults.items():
            by_command.setdefault(command_naming(job, path, commands), []).append(error)
        for name, errors in by_command.items():
            more = f" (and so for at least {len(errors) - 1} more)" if len(errors) > 1 else ""
            place = job.error(name, errors[0].cause + more, errors[0].fix)
            if "Windows line endings" in place.cause:
                self.audit.add("S11", place)
            elif job.is_guess(name) or job.is_guess("initialdir") or (place.path, place.line) in self.reported_files:
                continue
            elif self.given is None and not job.text("skip_filechecks").lower().startswith("t"):
                self.reported_files.add((place.path, place.line))  # in a DAG, an earlier node may make the file
                self.audit.add("S07", place)

    def _afterwards(self) -> None:
        trial, audit = self.trial, self.audit
        for remark in [*trial.remarks, *without_effect(trial.macros, unknown_too=True)]:
            topic = getattr(remark, "topic", "")
            if topic == "no queue":
                self._no_queue(remark)
            elif topic == "unknown":
                self._unknown(remark)
            elif not ((topic == "not here" and audit.is_upstream) or (topic == "ignored" and not self.all_read)):
                audit.add(RULE_OF_REMARK.get(topic, "S23"), remark)
        for name, error in self.undefined.items() if not self._lost_lines() else ():
            if not any(name in names for names in (self.misspelt, self.vocabulary().defined, self.words.consulted)):
                error.fix = "Define it, or write $(NAME:default)." + " A DAG or the command line may." * (
                    not self.given
                )
                audit.add("S18", error, f"$({name}", "" if self.given else NOTE)

    def _no_queue(self, remark: SourceError) -> None:
        if not self._lost_lines():
            finding = self.audit.add("S01", remark)
            # With -queue on the command line, a file has macros that it does not define.
            if not self.undefined and not self.audit.failures and "executable" in self.trial.macros.defined:
                finding.edit = repairs.append_queue(self.audit.documents[remark.path])

    def _unknown(self, remark: SourceError) -> None:
        name = remark.cause.split()[0]
        key = name.lower()
        if advice := upstream.retirement(key, upstream.RETIRED_COMMANDS):
            self.audit.add(
                "S26", SourceError(remark.path, remark.line, f"{name} was retired, and does nothing", advice)
            )
        elif upstream.COMMANDS.fullmatch(key):
            if not self.audit.is_upstream:
                self.audit.add("S21", SourceError(remark.path, remark.line, f"{name} is not implemented", "Remove it."))
        elif key not in self.vocabulary().mentioned or (remark.fix.startswith("Did") and not self._refers_to(key)):
            self.audit.add("S10", remark, severity="" if remark.fix.startswith("Did") else NOTE)

    def _refers_to(self, key: str) -> bool:
        reference = re.compile(rf"\$\w*\(\s*{re.escape(key)}\b|defined\s+{re.escape(key)}\b", re.IGNORECASE)
        return any(reference.search(line) for document in self.audit.documents.values() for line in document.lines)


def rule_of_caution(caution: Remark) -> str:
    if caution.topic == "requirements" and "request_" in caution.fix:
        return "S05"
    if caution.topic.startswith("request_"):
        return "S15" if caution.topic in COMMANDS else "S10"
    return "S12" if caution.topic == "executable" else "S23"


def command_naming(job: TrialJob, path: str, commands: tuple[str, ...]) -> str:
    """The one whose value is most like the path, in which counters may have other values by now."""
    ending = re.sub(r"\d+", "", os.path.basename(path.rstrip("/")))
    written = {name: re.sub(r"\d+", "", text) for name in commands if (text := job.text(name))}
    return next((name for name, text in written.items() if ending in text), next(iter(written), commands[0]))


def check_submit(session: Session, pool: Pool, path: str, text: str) -> tuple[list[Finding], list[str]]:
    """The findings, and the files that this one includes.

    People submit from the file's own directory or from the top of their project, so both are tried.
    """
    tried = []
    for directory in dict.fromkeys([os.path.dirname(os.path.abspath(path)), os.getcwd()]):
        check = SubmitCheck(session, pool, path)
        findings = check.run(text, directory)
        included = [document.path for document in check.audit.documents.values() if document.path != path]
        tried.append((sum(finding.rule == "S07" for finding in findings), findings, included))
        if not tried[-1][0]:
            break
    return min(tried, key=lambda outcome: outcome[0])[1:]
