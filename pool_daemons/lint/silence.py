"""Comments that silence rules: `# poolctl: disable=C01,C05` for the next statement, `disable-file=` for all."""

import os
import re
from collections.abc import Callable
from functools import cache

from pool_daemons.config.lines import read_text
from pool_daemons.errors import PoolError
from pool_daemons.lint.findings import Finding

COMMENT = re.compile(r"#\s*poolctl:\s*disable(-file)?\s*=\s*(\w+(?:\s*,\s*\w+)*)", re.IGNORECASE)
WHOLE_FILE = 0


def silenced(text: str) -> set[tuple[str, int]]:
    """Each rule and line that the text's comments silence."""
    found: set[tuple[str, int]] = set()
    waiting: set[str] = set()
    for number, line in enumerate(text.split("\n") if COMMENT.search(text) else (), 1):
        if comment := COMMENT.search(line):
            rules = comment[2].upper().replace(",", " ").split()
            found.update((rule, WHOLE_FILE) for rule in rules if comment[1])
            waiting.update(rules)
        if (line := line.strip()) and not line.startswith("#"):
            found.update((rule, number) for rule in waiting)
            waiting = waiting if line.endswith("\\") else set()
    return found


def text_on_disk(path: str) -> str:
    try:
        return read_text(path) if os.path.isfile(path) else ""
    except (OSError, PoolError):
        return ""


def drop_silenced(findings: list[Finding], text_of: Callable[[str], str] = text_on_disk) -> list[Finding]:
    places = {path: silenced(text_of(path)) for path in {finding.path for finding in findings}}
    return [finding for finding in findings if not _covers(places[finding.path], finding.rule, finding.line)]


def is_silenced(rule: str, path: str, line: int) -> bool:
    """For a command that reads each file once."""
    return _covers(_silenced_on_disk(path), rule, line)


@cache
def _silenced_on_disk(path: str) -> set[tuple[str, int]]:
    return silenced(text_on_disk(path))


def _covers(places: set[tuple[str, int]], rule: str, line: int) -> bool:
    return (rule, line) in places or (rule, WHOLE_FILE) in places
