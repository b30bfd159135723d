"""The edits that `--fix` makes, each worked out from the lines of one statement."""

import re

from pool_daemons.lint.audit import Document
from pool_daemons.lint.findings import Edit
from pool_daemons.lint.values import comment_in

# A comparison with a text that has + on one side, and on the other + or the value's edge. No sum is ever a text.
ADDED_COMPARISON = re.compile(
    r'(?P<before>\+|^|(?<![=?!<>])=|\()\s*(?P<test>[A-Za-z_][\w.]*\s*(==|!=|=\?=|=!=)\s*"[^"\\]*")\s*(?=(?P<after>\+|\)|\\?$))'
)


def rename(document: Document, number: int, old: str, new: str) -> Edit | None:
    for each, line in document.statement(number):
        if found := re.search(rf"(?<![\w$]){re.escape(old)}(?!\w)", line):
            return Edit(each, found.start() + 1, old, new)
    return None


def lift_comment(document: Document, number: int) -> Edit | None:
    (_, line), *more = document.statement(number)
    comment = comment_in(line.rstrip())
    if more or not comment or document.offset:
        return None
    indent = line[: len(line) - len(line.lstrip())]
    return Edit(number, 1, line, f"{indent}{comment}\n{line.rstrip().removesuffix(comment).rstrip()}")


def bracket_comparison(document: Document, number: int) -> Edit | None:
    """The first one only: `--fix` goes round until nothing is left."""
    above = ""
    for each, line in document.statement(number) if not document.offset else ():
        for found in ADDED_COMPARISON.finditer(line.rstrip()):
            before = found["before"] or above[-1:]
            inside_text = line.count('"', 0, found.start("test")) % 2
            if "+" in (before, found["after"]) and before in ("+", "=", "(") and not inside_text:
                return Edit(each, found.start("test") + 1, found["test"], f"({found['test']})")
        above = line.rstrip().removesuffix("\\").rstrip()
    return None


def append_queue(document: Document) -> Edit | None:
    number, line = next((pair for pair in reversed(list(enumerate(document.lines, 1))) if pair[1].strip()), (0, "\\"))
    return None if line.rstrip().endswith("\\") else Edit(number, len(line) + 1, "", "\nqueue")
