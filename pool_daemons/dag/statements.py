"""From files to statements: includes are pasted in, and splices and inline descriptions are attached."""

from __future__ import annotations

import os

from pool_daemons.config.lines import BLANKS, MAX_DEPTH, MAX_FILE_CHARACTERS, Lines, Reading, Remark
from pool_daemons.errors import PoolError, SourceError
from pool_daemons.jobs.arguments import split_plain

FORMS = {
    "JOB": "NAME FILE [DIR DIRECTORY] [NOOP] [DONE]",
    "NODE": "NAME FILE [DIR DIRECTORY] [NOOP] [DONE]",
    "FINAL": "NAME FILE [DIR DIRECTORY] [NOOP]",
    "SUBDAG": "EXTERNAL NAME FILE [DIR DIRECTORY] [NOOP] [DONE]",
    "SPLICE": "NAME FILE [DIR DIRECTORY]",
    "INCLUDE": "FILE",
    "SUBMIT-DESCRIPTION": "NAME {, then the submit commands, then } on a line of its own",
    "PARENT": "NAME... CHILD NAME...",
    "VARS": 'NODE [PREPEND | APPEND] NAME="VALUE"...',
    "SCRIPT": "[DEFER CODE SECONDS] [DEBUG FILE STDOUT|STDERR|ALL] PRE|POST|HOLD NODE PROGRAM [ARGUMENT...]",
    "RETRY": "NODE COUNT [UNLESS-EXIT CODE]",
    "PRE_SKIP": "NODE CODE",
    "ABORT-DAG-ON": "NODE CODE [RETURN CODE]",
    "PRIORITY": "NODE NUMBER",
    "CATEGORY": "NODE NAME",
    "MAXJOBS": "CATEGORY COUNT",
    "DONE": "NODE",
    "CONFIG": "FILE",
    "DOT": "FILE [UPDATE | DONT-UPDATE] [OVERWRITE | DONT-OVERWRITE] [INCLUDE FILE]",
    "NODE_STATUS_FILE": "FILE [SECONDS] [ALWAYS-UPDATE]",
    "SET_JOB_ATTR": "NAME = VALUE",
    "ENV": "GET NAME... or ENV SET NAME=VALUE;NAME=VALUE",
    "REJECT": "",
}
NODE_KEYWORDS = ("JOB", "NODE", "FINAL", "SUBDAG")
MAX_NODES = 1_000_000
MAX_FILES = 100_000  # one that is spliced with several DIRs counts for each
USUAL_SPLICE_LINE = 100  # characters
SUBDAG_FIX = "Run parts of it with SUBDAG EXTERNAL."
WITH_DESCRIPTION = ("JOB", "NODE", "FINAL", "SUBMIT-DESCRIPTION", "SERVICE", "PROVISIONER")


class Statement:
    """`text` is what follows the keyword. `body` is an inline description, and `splice` the spliced file."""

    __slots__ = ("body", "keyword", "line", "path", "splice", "text")

    def __init__(self, path: str, line: int, whole: str) -> None:
        self.path = path
        self.line = line
        keyword, self.text = first_word(whole)
        self.keyword = keyword.upper()
        self.body: str | None = None
        self.splice: Source | None = None

    def error(self, cause: str, fix: str = "") -> SourceError:
        return SourceError(self.path, self.line, cause, fix)

    def malformed(self, cause: str) -> SourceError:
        if any(word.startswith("#") for word in self.text.split()):
            return self.error(cause, "Move the comment to a line of its own.")
        return self.error(cause, f"The form is: {self.keyword} {FORMS[self.keyword]}")


class Words:
    """A statement's words, taken from the left. Quotes round a word let it hold blanks."""

    __slots__ = ("left", "statement")

    def __init__(self, statement: Statement, quoting: bool = True) -> None:
        self.statement = statement
        self.left = (split_quoted if quoting else split_plain)(statement.text)[::-1]

    def take(self, what: str) -> str:
        if not self.left or not self.left[-1]:
            raise self.statement.malformed(f"{self.statement.keyword} lacks {what}")
        return self.left.pop()

    def integer(self, what: str, lowest: int = -(1 << 31), highest: int = (1 << 31) - 1) -> int:
        word = self.take(what)
        digits = word[1:] if word[0] in "+-" else word
        if not (digits.isascii() and digits.isdigit()):
            raise self.statement.malformed(f"{what} must be a whole number, not {word[:200]!r}")
        if len(digits) > 20 or not lowest <= int(word) <= highest:
            raise self.statement.malformed(f"{what} must be from {lowest} to {highest}, not {word[:200]}")
        return int(word)

    def option(self, *choices: str) -> str:
        """Take the next word if it is one of these, in any letter case."""
        return self.left.pop().upper() if self.left and self.left[-1].upper() in choices else ""

    def choice(self, *choices: str) -> str:
        if not (chosen := self.option(*choices)):
            raise self.statement.malformed(f"{self.statement.keyword} lacks {' or '.join(choices)}")
        return chosen

    def rest(self) -> list[str]:
        rest, self.left = self.left[::-1], []
        return rest

    def finish(self) -> None:
        if self.left:
            raise self.statement.malformed(f"{self.left[-1][:200]!r} does not belong in this {self.statement.keyword}")


def first_word(text: str) -> tuple[str, str]:
    word = text.partition(" ")[0].partition("\t")[0]
    return word, text[len(word) :].lstrip(BLANKS)


def split_quoted(text: str) -> list[str]:
    if '"' not in text and "'" not in text:
        return split_plain(text)
    words, start, unclosed = [], 0, set()
    spaced = text.replace("\t", " ") + " "
    while start < len(text):
        quote = text[start]
        if quote in "\"'" and quote not in unclosed:
            if (end := spaced.find(quote + " ", start + 1)) >= 0:
                words.append(text[start + 1 : end])
                start = end + 2
                continue
            unclosed.add(quote)
        end = spaced.index(" ", start)
        if end > start:
            words.append(text[start:end])
        start = end + 1
    return words


class Source:
    """One file. Its relative paths start at `directory`; the counts take in what it includes and splices."""

    def __init__(self, directory: str) -> None:
        self.directory = directory
        self.statements: list[Statement] = []
        self.size = self.nodes = self.depth = 0
        self.is_whole = True  # only the linter reads on when a line is lost

    def grow(self, size: int, nodes: int, statement: Statement) -> None:
        self.size += size
        self.nodes += nodes
        if self.size > MAX_FILE_CHARACTERS:
            cause = f"with its includes and splices written out, the DAG is over {MAX_FILE_CHARACTERS >> 20} MiB"
            raise statement.error(cause, SUBDAG_FIX)
        if self.nodes > MAX_NODES:
            raise statement.error(f"the DAG has over {MAX_NODES:,} nodes", SUBDAG_FIX)

    def take_in(self, inner: Source, statement: Statement) -> None:
        """A splice's line is part of the name and directory of each of its nodes."""
        if inner.depth >= MAX_DEPTH:
            raise statement.error(f"includes and splices are nested more than {MAX_DEPTH} deep", SUBDAG_FIX)
        self.depth = max(self.depth, inner.depth + 1)
        names = inner.nodes * max(len(statement.text) - USUAL_SPLICE_LINE, 0) if statement.splice else 0
        self.grow(inner.size + names, inner.nodes, statement)


class Sources:
    """Reads each file once, however often it is named."""

    def __init__(self, base: str, reading: Reading) -> None:
        self.base = base
        self.reading = reading
        self.known: dict[tuple[str, str], Source] = {}

    def read(self, file: str, directory: str, parent: Lines | None = None) -> Source:
        if (file, directory) not in self.known:
            path = os.path.join(directory, file)
            try:
                self.reading.permit(os.path.join(self.base, path), parent)
                text = self.reading.text(os.path.join(self.base, path), path)
            except OSError as error:
                cause = f"cannot read the DAG file {path}: {error.strerror}"
                if parent:
                    raise Remark("missing", parent.error(cause, "Check its name.")) from None
                raise PoolError(cause, "Check its name.") from None
            self.known[file, directory] = self._parse(Lines(text, path, parent), Source(directory))
        return self.known[file, directory]

    def _parse(self, lines: Lines, source: Source) -> Source:
        while (text := lines.logical()) is not None:
            statement = Statement(lines.path, lines.number, text)
            source.grow(len(text), statement.keyword in NODE_KEYWORDS, statement)
            try:
                inner = self._complete(statement, lines, source.directory)
            except SourceError as error:
                self.reading.fail(error)
                source.is_whole = False
                continue
            if len(self.known) > MAX_FILES:
                raise statement.error(f"the DAG is made of over {MAX_FILES:,} files", SUBDAG_FIX)
            if inner:
                source.take_in(inner, statement)
            source.statements += inner.statements if inner and not statement.splice else [statement]
        return source

    def _complete(self, statement: Statement, lines: Lines, directory: str) -> Source | None:
        """Read what else belongs to the statement. Returns the file that it brings in."""
        if statement.keyword == "INCLUDE":
            words = Words(statement)
            file = words.take("a file")
            words.finish()
            return self.read(file, directory, lines)
        if statement.keyword == "SPLICE":
            words = Words(statement)
            _, file = words.take("a name"), words.take("a file")
            directory = within(directory, words.take("a directory") if words.option("DIR") else "")
            words.finish()
            statement.splice = self.read(file, directory, lines)
            return statement.splice
        if statement.keyword in WITH_DESCRIPTION and ("{" in statement.text or "@=" in statement.text):
            attach_description(statement, lines)
        return None


def within(directory: str, inner: str) -> str:
    return os.path.join(directory, inner) if inner else directory


def attach_description(statement: Statement, lines: Lines) -> None:
    """Take the lines of a `{ ... }` or `@=TAG ... @TAG` block. Options may follow either end of it."""
    opener = first_word(first_word(statement.text)[1])[0]
    if opener != "{" and not opener.startswith("@="):
        return
    closer = "}" if opener == "{" else "@" + opener[2:]
    body: list[str] = []
    while (line := lines.physical()) is not None:
        word, options = first_word(line)
        if word == closer:
            statement.text += " " + options
            queues = any(first_word(row)[0].lower() == "queue" for row in body)
            statement.body = "\n".join(body if queues else [*body, "", "queue"])
            return
        body.append(line)
    raise statement.error("this description is never closed", f"End it with {closer} on a line of its own.")
