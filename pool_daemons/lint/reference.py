"""Writes the reference page of lint rules: `python -m pool_daemons.lint.reference`."""

from pool_daemons.lint.rule import Rule
from pool_daemons.lint.rules import GROUPS

INTRODUCTION = """\
# Lint rules

<!-- Made by: python -m pool_daemons.lint.reference > docs/reference/lint-rules.md -->

[`poolctl lint`](../lint.md) checks files by these rules, and [`poolctl doctor`](../doctor.md) checks hosts by the last
group. Where a rule is marked `--fix`, that option repairs those of its findings whose repair is certain."""
HEADER = ["| id | severity | catches | example | remedy |", "| --- | --- | --- | --- | --- |"]


def row(rule: Rule) -> str:
    cells = (rule.id, rule.severity, rule.catches, rule.example, rule.remedy + " `--fix`" * rule.fixable)
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def page() -> str:
    lines = [INTRODUCTION]
    for title, rules in GROUPS.items():
        lines += ["", f"## {title}", "", *HEADER, *map(row, rules)]
    return "\n".join([*lines, ""])


if __name__ == "__main__":
    print(page(), end="")
