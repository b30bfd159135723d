"""Job ids as users type them."""

from pool_daemons.errors import PoolError

WHOLE_CLUSTER = -1
MAX_ID_DIGITS = 18


def job_id(word: str) -> tuple[int, int] | None:
    """From `CLUSTER` or `CLUSTER.PROC`."""
    parts = word.strip().split(".")
    if len(parts) > 2 or not all(part.isascii() and part.isdecimal() for part in parts):
        return None
    if max(map(len, parts)) > MAX_ID_DIGITS:
        raise PoolError(f"{word[:40]} is too large to be a job id")
    return int(parts[0]), int(parts[1]) if len(parts) == 2 else WHOLE_CLUSTER
