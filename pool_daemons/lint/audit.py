"""Reading for the linter: nothing is run, a mistake ends nothing, and each finding gets its file, line and column."""

import os
import re
from collections import Counter

from pool_daemons.config.lines import Lines, Reading, read_text
from pool_daemons.config.statements import Statement
from pool_daemons.errors import PoolError, SourceError
from pool_daemons.lint.blanks import with_plain_blanks
from pool_daemons.lint.continuations import broken_lines
from pool_daemons.lint.findings import Edit, Finding

HTCONDOR, OURS = "htcondor", "pool-daemons"
MAX_REPEATS = 50  # files that include each other would meet one mistake for ever
COLUMN = re.compile(r"(?<=at column )\d+")


class Skipped(SourceError):
    """A command that was not run, or something that is no file."""


class Endless(Exception):
    """Reading goes round in circles. All that it can find has been found."""


class Session:
    """What the files of one run share. `drafts` stand in for the files on disk, by real path."""

    def __init__(self, target: str = OURS, drafts: dict[str, str] | None = None) -> None:
        self.target = target
        self.drafts = drafts or {}
        self.texts: dict[str, str] = {}

    def read(self, path: str) -> str:
        """Raises OSError, or PoolError for a file that is too long."""
        if path not in self.texts:
            draft = self.drafts.get(os.path.realpath(path)) if self.drafts else None
            self.texts[path] = read_text(path) if draft is None else draft
        return self.texts[path]


class Document:
    """A file, or the part of one that starts after line `offset`."""

    def __init__(self, path: str, lines: list[str], offset: int = 0) -> None:
        self.path = path
        self.lines = lines
        self.offset = offset

    def statement(self, number: int) -> list[tuple[int, str]]:
        """The numbers and texts of the lines of the statement that starts at this one."""
        found = []
        for index in range(number - 1, len(self.lines)) if number > 0 else ():
            found.append((index + 1, self.lines[index]))
            if not self.lines[index].rstrip().endswith("\\"):
                break
        return found

    def find(self, number: int, word: str) -> tuple[int, int]:
        """Where a word stands in a statement, in its value for preference; or else where the statement starts."""
        lines = self.statement(number) or [(number, "")]
        for skip_name in (True, False) if word else ():
            for each, line in lines:
                start = line.find("=") + 1 if skip_name and each == number else 0
                if (found := line.lower().find(word.lower(), start)) >= 0:
                    return each, found + 1
        return number, len(lines[0][1]) - len(lines[0][1].lstrip()) + 1

    def in_value(self, number: int, column: int) -> tuple[int, int] | None:
        """Where a column of a statement's value stands; None if macros may have moved it."""
        for each, line in self.statement(number):
            text = (line.partition("=")[2] if each == number else line).strip()
            start, text = len(line.rstrip()) - len(text), text.removesuffix("\\")
            if "$" in text[:column]:
                return None
            if column <= len(text) + (not line.rstrip().endswith("\\")):
                return each, start + column
            column -= len(text)
        return None


class Audit(Reading):
    """The reading of one file and of those that it names. `continuation` is the rule for a lost backslash."""

    def __init__(self, session: Session, path: str, continuation: str = "", *, alone: bool = False) -> None:
        self.session = session
        self.path = path
        self.continuation = continuation
        self.alone = alone  # the files that it names are on another host
        self.is_upstream = session.target == HTCONDOR
        self.documents: dict[str, Document] = {}  # by the name that the parser knows each by
        self.assignments: list[tuple[Statement, bool]] = []  # each with whether it stands inside an `if`
        self.failures: list[PoolError] = []
        self.findings: list[Finding] = []
        self.is_whole = True
        self._repeats: Counter[str] = Counter()

    def permit(self, source: str, at: Lines | None) -> None:
        is_file = source != "-" and not source.endswith("|") and (os.path.isfile(source) or not os.path.exists(source))
        if self.alone or not (is_file or os.path.isdir(source)):
            self.is_whole = False
            cause = (
                f"{source[:200]!r} was not {'run' if source.endswith('|') else 'read'}, so what it gives is unchecked"
            )
            raise Skipped(
                at.path if at else self.path, at.number if at else 0, cause, "Save that in a file to lint it."
            )

    def shown(self, path: str) -> str:
        """A path as findings give it: relative, if the first file's is."""
        return path if os.path.isabs(self.path) else os.path.relpath(path)

    def text(self, path: str, name: str = "") -> str:
        return self.open(self.session.read(self.shown(path)), self.shown(path), name or path)

    def open(self, text: str, path: str, name: str, offset: int = 0) -> str:
        """Take note of a text, and give it back with plain blanks and with its lost backslashes put in."""
        lines = text.split("\n")
        for index, line in enumerate(lines) if not text.isascii() else ():
            if (plain := with_plain_blanks(line)) != line:
                lines[index] = plain
                column = next(place for place, letter in enumerate(line, 1) if letter != plain[place - 1])
                cause, fix = "this no-break space is not read as a blank", "Replace each with a plain one."
                edit = Edit(index + 1, 1, line, plain) if not offset else None
                self.findings.append(Finding("L02", path, offset + index + 1, column, cause, fix, "", edit))
        self.documents[name] = Document(path, lines, offset)
        broken = broken_lines(lines) if self.continuation else []
        for index in broken:
            end, number = len(lines[index].rstrip()), offset + index + 1
            cause = f"this value runs on to line {number + 1}, which is read as a statement of its own"
            edit = Edit(number, end + 1, "", " \\") if not offset else None
            self.findings.append(
                Finding(self.continuation, path, number, end, cause, "End this line with \\.", "", edit)
            )
            lines[index] = lines[index].rstrip() + " \\"
        return "\n".join(lines)

    def saw(self, statement: Statement) -> None:
        if statement.lines.path in self.documents:
            self.assignments.append((statement, bool(statement.lines.open_ifs)))

    def fail(self, error: PoolError) -> None:
        if isinstance(error, SourceError) and error.path not in self.documents and error.path != self.path:
            raise error from None  # inside a template: it is reported at the line that uses that
        self._repeats[str(error)] += 1
        if self._repeats[str(error)] > MAX_REPEATS:
            raise Endless
        self.failures.append(error)

    def add(self, rule: str, error: PoolError, word: str = "", severity: str = "") -> Finding:
        """A finding at the error's line, pointing at `word` or at the place that a parser of expressions named."""
        name, number = (error.path, error.line) if isinstance(error, SourceError) else (self.path, 0)
        document, cause = self.documents.get(name) or Document(name, []), error.cause
        line, column = document.find(number, word) if number else (1, 1)
        if (said := COLUMN.search(cause)) and (exact := document.in_value(number, int(said[0]))):
            line, column = exact
            cause = COLUMN.sub(str(column), cause)
        elif said:
            cause = COLUMN.sub(f"{said[0]} of the expanded value", cause)
        finding = Finding(rule, document.path, line + document.offset, column, cause, error.fix, severity)
        self.findings.append(finding)
        return finding
