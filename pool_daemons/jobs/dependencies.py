"""The text of JobDependencies, such as `afterok:12,afterany:13_4`: a comma is "and", and a question mark "or".

Each condition names a cluster (12), one job of it (12.0) or one task of an array (12_4).
"""

from __future__ import annotations

from pool_daemons.errors import PoolError

KINDS = ("after", "afterany", "afterok", "afternotok", "aftercorr")
MOST_CONDITIONS = 2000
MOST_IN_A_CLUSTER = 1_000_000


def read_conditions(text: str, jobs: int) -> list[tuple[str, int, str]]:
    """The kind, the cluster and the whole reference of each. `jobs` is the size of the cluster that waits."""
    if "," in text and "?" in text:
        raise PoolError("dependencies are joined by both , and ?", "Use , to wait for all or ? to wait for any.")
    most = min(MOST_CONDITIONS, MOST_IN_A_CLUSTER // max(jobs, 1))
    parts = text.replace("?", ",").split(",", most)
    if len(parts) > most:
        raise PoolError(f"these jobs may have {most:,} dependencies each", "Make the earlier jobs one array.")
    conditions = []
    for part in parts:
        kind, _, reference = part.partition(":")
        numbers = reference.replace("_", ".").split(".", 1)
        if kind not in KINDS or not all(each.isascii() and each.isdecimal() and len(each) < 11 for each in numbers):
            raise PoolError(f"{part[:80]!r} is not a dependency", "Write, for example, afterok:12.")
        conditions.append((kind, int(numbers[0]), reference))
    return conditions
