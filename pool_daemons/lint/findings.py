"""What the linter and the doctor report."""

from pool_daemons.lint.rule import NOTE


class Edit:
    """A repair that is certainly right: `new` replaces `old`, which stands at this line and column."""

    def __init__(self, line: int, column: int, old: str, new: str) -> None:
        self.line = line
        self.column = column
        self.old = old
        self.new = new


class Finding:
    """One mistake. Lines and columns count from 1; a host's finding has its name for a path, and 0 for both."""

    def __init__(
        self,
        rule: str,
        path: str,
        line: int,
        column: int,
        cause: str,
        fix: str,
        severity: str = "",
        edit: Edit | None = None,
    ) -> None:
        from pool_daemons.lint.rules import RULES  # a clean condor_submit never needs the table

        self.rule = rule
        self.path = path
        self.line = line
        self.column = column
        self.cause = cause
        self.fix = fix
        self.severity = severity or RULES[rule].severity
        self.edit = edit

    @property
    def place(self) -> str:
        return ":".join(str(part) for part in (self.path, self.line, self.column) if part)

    @property
    def message(self) -> str:
        return f"{self.cause.rstrip('.')}. {self.fix}".rstrip()

    def __str__(self) -> str:
        return printable(f"{self.place}: {self.severity} {self.rule}: {self.message}")

    def __repr__(self) -> str:
        return f"<{self}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Finding) and str(self) == str(other)

    def __hash__(self) -> int:
        return hash(str(self))


def printable(text: str) -> str:
    """Findings quote users' files, which must not be able to start a new line or steer the terminal."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def exit_status(findings: list[Finding]) -> int:
    return int(any(finding.severity != NOTE for finding in findings))


def render(findings: list[Finding], form: str) -> str:
    """The findings as "text", "json" or "sarif". What is not empty ends with a newline."""
    from pool_daemons.lint.forms import FORMS

    return FORMS[form](findings)
