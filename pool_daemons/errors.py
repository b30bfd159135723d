"""Failures that are reported to a person."""

LONGEST_CAUSE = 4000  # one that quotes a line of any length loses its middle
LONGEST_NAME = 200


class PoolError(Exception):
    """Something the user or administrator can put right: what went wrong, and the next step."""

    def __init__(self, cause: str, fix: str = "") -> None:
        super().__init__(cause, fix)
        self.cause = cause
        self.fix = fix

    def __str__(self) -> str:
        return f"{self.cause.rstrip('.')}. {self.fix}" if self.fix else self.cause


class PassingError(PoolError):
    """No fault of the request, which may even have taken effect. A program can look and try again later."""


class SourceError(PoolError):
    """A mistake on one line of a file that someone wrote."""

    def __init__(self, path: str, line: int, cause: str, fix: str = "") -> None:
        if len(cause) > LONGEST_CAUSE:
            cause = f"{cause[:500]} ... {cause[-500:]}"
        super().__init__(cause, fix)
        self.path = path
        self.line = line

    def __str__(self) -> str:
        return f"{self.path}, line {self.line}: {super().__str__()}"


def did_you_mean(word: str, known: list[str]) -> str:
    """A suggestion to put in a fix, or nothing if no known name is close."""
    import difflib  # slow to import, and needed only after a mistake

    spellings = {name.lower(): name for name in known}
    close = difflib.get_close_matches(word[:LONGEST_NAME].lower(), spellings, n=1, cutoff=0.8)
    return f"Did you mean {spellings[close[0]]}?" if close else ""
