"""About how much of the schedd's memory a queued ad takes, for the limit on one user's."""

from msgspec.msgpack import encode

from pool_daemons.classad import WireAd
from pool_daemons.errors import PoolError

JOB_BYTES, CLUSTER_BYTES, ATTRIBUTE_BYTES = 512, 6144, 32
USUAL_EXPRESSION_CHARACTERS = 4096  # of a cluster; the usual ones are parsed once for all clusters
PARSED_GROWTH = 64


def size_of(attributes: WireAd) -> int:
    return len(encode(attributes)) + ATTRIBUTE_BYTES * len(attributes)


def shared_size_of(shared: WireAd) -> int:
    """A cluster keeps its expressions parsed, where a job keeps only their text."""
    characters = sum(len(value[0]) for value in shared.values() if type(value) is tuple)
    unusual = max(0, characters - USUAL_EXPRESSION_CHARACTERS)
    return CLUSTER_BYTES + size_of(shared) + PARSED_GROWTH * unusual


def too_large(owner: str, limit: int) -> PoolError:
    return PoolError(
        f"the queued jobs of {owner} would take over {limit >> 20:,} MiB, which is POOL_MAX_QUEUE_MB_PER_OWNER",
        "Wait for some to end, put their data in files, or ask the administrator to raise it.",
    )
