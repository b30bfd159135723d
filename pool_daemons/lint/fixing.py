"""`--fix`: edits are made in memory until none is left, and then each file is replaced whole."""

import difflib
import os
import re
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from pool_daemons.errors import PoolError
from pool_daemons.lint.findings import Edit, Finding

MAX_ROUNDS = 20
MARK = "\ufeff"
LINE = re.compile(r"([^\r\n]*)(\r\n|\r|\n|\Z)")


class Draft:
    """A file's text with its own line endings, and what the edits have made of it."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.before = self.text = exact_text(path)

    @property
    def as_read(self) -> str:
        """What the parsers would get from a file with this text."""
        return re.sub(r"\r\n?", "\n", self.text.removeprefix(MARK))

    def apply(self, edits: list[Edit]) -> bool:
        """One edit a line; the rest are found again in the next round."""
        mark = MARK if self.text.startswith(MARK) else ""
        lines: list[tuple[str, str]] = LINE.findall(self.text.removeprefix(MARK))
        usual = lines[0][1] or "\n"
        edited = set()
        for edit in edits:
            line, ending = lines[edit.line - 1]
            start = edit.column - 1
            if edit.line not in edited and start <= len(line) and line.startswith(edit.old, start):
                edited.add(edit.line)
                new = edit.new.replace("\n", ending or usual)
                lines[edit.line - 1] = line[:start] + new + line[start + len(edit.old) :], ending
        earlier, self.text = self.text, mark + "".join(map("".join, lines))
        return self.text != earlier

    def diff(self) -> str:
        old, new = (re.findall(r"[^\n]*\n|[^\n]+", text) for text in (self.before, self.text))
        lines = difflib.unified_diff(old, new, self.path, self.path)
        return "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)

    def save(self) -> None:
        real = os.path.realpath(self.path)
        try:
            if not os.access(real, os.W_OK):
                raise PoolError(f"cannot fix {self.path}: it is read-only", "Make it writable, or use --diff.")
            if exact_text(real) != self.before:
                raise PoolError(f"{self.path} changed while it was being checked", "Run the command again.")
            replace(real, self.text.encode("utf-8", "surrogateescape"))
        except OSError as error:
            raise PoolError(f"cannot fix {self.path}: {error.strerror}", "It is unchanged; try --diff.") from None


def exact_text(path: str) -> str:
    return Path(path).read_bytes().decode("utf-8", "surrogateescape")


def replace(path: str, content: bytes) -> None:
    status = os.stat(path)
    # The dot keeps it out of a configuration directory that is being read meanwhile.
    descriptor, partial = tempfile.mkstemp(dir=os.path.dirname(path), prefix=".")
    try:
        with open(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fchown(descriptor, status.st_uid, status.st_gid)
            shutil.copystat(path, partial)
            os.utime(partial)
            os.fsync(descriptor)
        os.replace(partial, path)
    except BaseException:
        os.unlink(partial)
        raise


def repaired(lint: Callable[[dict[str, str]], list[Finding]], allowed: set[str]) -> tuple[list[Draft], list[Finding]]:
    """The changed files, and the findings left in them. `lint` takes drafts by real path; `allowed` are real paths."""
    drafts: dict[str, Draft] = {}
    findings = lint({})
    for _ in range(MAX_ROUNDS):
        edits: defaultdict[str, list[Edit]] = defaultdict(list)
        for finding in findings:
            if finding.edit and (real := os.path.realpath(finding.path)) in allowed:
                drafts[real] = drafts.get(real) or Draft(finding.path)
                edits[real].append(finding.edit)
        if not any([drafts[real].apply(found) for real, found in edits.items()]):  # noqa: C419 (all must be applied)
            break
        findings = lint({real: draft.as_read for real, draft in drafts.items()})
    return [draft for draft in drafts.values() if draft.text != draft.before], findings
