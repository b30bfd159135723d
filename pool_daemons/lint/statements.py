"""Checks of a file's lines that configuration and submit files share."""

import re

from pool_daemons.config.statements import Statement
from pool_daemons.lint.audit import Audit
from pool_daemons.lint.findings import Finding
from pool_daemons.lint.rule import ERROR
from pool_daemons.lint.vocabulary import Vocabulary


def report_overridden(audit: Audit, rule: str, assignments: list[tuple[Statement, bool]], words: Vocabulary) -> None:
    """A name given two values in one file. One that builds on the first, or stands in an `if`, is meant."""
    last: dict[tuple[str, str], Statement] = {}
    for statement, is_conditional in assignments:
        key = statement.name.lower()
        earlier, last[statement.lines.path, key] = last.get((statement.lines.path, key)), statement
        if earlier is None or is_conditional or key in words.consulted or earlier.line >= statement.line:
            continue
        refers_back = re.search(rf"\$\w*\({re.escape(key.rpartition('.')[2])}\b", statement.value, re.IGNORECASE)
        if earlier.value and earlier.value.lower().split() != statement.value.lower().split() and not refers_back:
            offset = audit.documents[statement.lines.path].offset
            cause = f"{statement.name} was set on line {earlier.line + offset}, and this line overrides that"
            audit.add(rule, statement.error(cause, "Keep one of the two."))


def blame_comments(findings: list[Finding], comment_rule: str, symptoms: tuple[str, ...]) -> list[Finding]:
    """Where a comment has made a value unusable, the comment is the one finding, and an error."""
    comments = {(finding.path, finding.line): finding for finding in findings if finding.rule == comment_rule}
    kept = []
    for finding in findings:
        if finding.rule in symptoms and (comment := comments.get((finding.path, finding.line))):
            comment.severity = ERROR
        else:
            kept.append(finding)
    return kept
