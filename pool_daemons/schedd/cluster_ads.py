"""Listing jobs as they are stored: a cluster's shared ad once, and how each job differs from it."""

import copy
import itertools
from collections.abc import Callable, Iterable

from pool_daemons.classad import WireAd, to_wire
from pool_daemons.daemon.listing import found_in_slices
from pool_daemons.schedd.job import HIDDEN, Job
from pool_daemons.wire.framing import MAX_FRAME_BYTES
from pool_daemons.wire.link import Link, encode
from pool_daemons.wire.requests import ClusterAds, Query

Listed = tuple[WireAd, WireAd]  # the shared ad, and the differences


async def send_by_cluster(
    link: Link,
    query: Query,
    jobs: Iterable[Job],
    seen: Callable[[Job], object] | None = None,
    only: Callable[[Job], bool] | None = None,
) -> None:
    """`jobs` may be views that hide some attributes."""
    cluster, shared = None, {}

    def split(job: Job) -> Listed:
        nonlocal cluster, shared
        if job.cluster is not cluster:
            cluster, shared = job.cluster, shared_ad(job)
        return shared, differences(job)

    async for found in found_in_slices(link, query, jobs, split, seen, only):
        send_in_parts(link, found)


def shared_ad(job: Job) -> WireAd:
    blank = copy.copy(job)
    blank.own = {}
    return {name: value for name, value in blank.to_wire().items() if name not in ("ProcId", "GlobalJobId")}


def differences(job: Job) -> WireAd:
    own = job.differences()
    if type(job) is not Job:
        for name in job.own:
            shown = job.lookup(name.lower())
            own[name] = HIDDEN if shown is None else to_wire(shown)
    return own


def send_in_parts(link: Link, found: list[Listed]) -> None:
    runs = (list(run) for _, run in itertools.groupby(found, lambda listed: id(listed[0])))
    message = ClusterAds([(run[0][0], [own for _, own in run]) for run in runs])
    if (half := len(found) // 2) and len(encode(message)) > MAX_FRAME_BYTES:
        send_in_parts(link, found[:half])
        send_in_parts(link, found[half:])
    else:
        link.send(message)
