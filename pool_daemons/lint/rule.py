"""One row of the rule table."""

ERROR = "error"  # it does not work, or does harm
WARNING = "warning"  # it runs, but hardly as its author meant
NOTE = "note"  # advice, which leaves the exit status alone


class Rule:
    def __init__(self, id: str, severity: str, catches: str, example: str, remedy: str, fixable: bool = False) -> None:
        self.id = id
        self.severity = severity
        self.catches = catches
        self.example = example  # Markdown, for the reference page
        self.remedy = remedy
        self.fixable = fixable  # whether `--fix` repairs some of its findings
