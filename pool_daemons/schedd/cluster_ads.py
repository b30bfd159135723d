"""Listing jobs as they are stored: a cluster's shared ad once, and how each job differs from it."""

import copy
import itertools
from collections.abc import Callable, Iterable
from operator import itemgetter

from msgspec import Raw

from pool_daemons.classad import WireAd, to_wire
from pool_daemons.daemon.listing import found_in_slices
from pool_daemons.schedd.job import HIDDEN, Job
from pool_daemons.wire.link import Link, encode
from pool_daemons.wire.requests import ClusterAds, Query

Listed = tuple[Raw, Raw, int]  # the shared ad, the differences, and the bytes that this job adds


async def send_by_cluster(
    link: Link,
    query: Query,
    jobs: Iterable[Job],
    seen: Callable[[Job], object] | None = None,
    only: Callable[[Job], bool] | None = None,
) -> None:
    """`jobs` may be views that hide some attributes."""
    cluster, shared = None, Raw()

    def split(job: Job) -> Listed:
        nonlocal cluster, shared
        own = Raw(encode(differences(job)))
        if job.cluster is cluster:
            return shared, own, len(own)
        cluster, shared = job.cluster, Raw(encode(shared_ad(job)))
        return shared, own, len(shared) + len(own)

    async for found in found_in_slices(link, query, jobs, split, itemgetter(2), seen, only):
        runs = (list(run) for _, run in itertools.groupby(found, lambda listed: id(listed[0])))
        link.send(ClusterAds([(run[0][0], [own for _, own, _ in run]) for run in runs]))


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
