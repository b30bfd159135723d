"""Pure functions from facts to problems. `pool.py` compares hosts; every other module judges one host alone."""

from typing import NamedTuple


class Problem(NamedTuple):
    rule: str
    cause: str
    fix: str
    severity: str = ""  # if not the rule's own


def listed(names: list[str], most: int = 4) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
