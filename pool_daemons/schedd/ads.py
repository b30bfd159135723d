"""What the schedd tells the collector of itself and of its submitters."""

from collections import defaultdict
from itertools import chain

from pool_daemons.classad import WireAd
from pool_daemons.jobs.status import HELD, IDLE, REMOVED, RUNNING, SUSPENDED
from pool_daemons.schedd.core import Schedd
from pool_daemons.schedd.groups import submitter_of
from pool_daemons.schedd.job import Cluster
from pool_daemons.schedd.queue import no_counts


def schedd_ad(core: Schedd) -> WireAd:
    counts = core.queue.counts
    ad: WireAd = {f"Total{name}": count for name, count in job_counts(counts).items()}
    ad |= {"TotalRemovedJobs": counts[REMOVED], "TotalJobAds": sum(counts), "ScheddIpAddr": core.settings.address}
    ad["NumUsers"] = sum(map(any, core.queue.counts_of.values()))
    if hosts := set[str]().union(*core.suspects.bans.values()):
        ad["SetAsideMachines"] = ",".join(sorted(hosts))
    return ad


def submitter_ads(core: Schedd) -> dict[str, WireAd | None]:
    settings = core.settings
    totals: defaultdict[str, list[int]] = defaultdict(no_counts)
    for cluster in core.queue.clusters.values():
        if is_mixed(cluster):
            for job in cluster.jobs.values():
                totals[submitter_of(job, settings.uid_domain)][job.status] += 1
        elif cluster.jobs:
            name = submitter_of(next(iter(cluster.jobs.values())), settings.uid_domain)
            totals[name] = [*map(sum, zip(totals[name], cluster.counts, strict=True))]
    where: WireAd = {"ScheddName": settings.name, "ScheddIpAddr": settings.address}
    return {name: where | job_counts(counts) for name, counts in totals.items()}


def is_mixed(cluster: Cluster) -> bool:
    """Whether its jobs may be charged to different submitters. No edit can change that."""
    if "mixed" not in cluster.cache:
        jobs = chain(cluster.jobs.values(), cluster.latent or ())
        cluster.cache["mixed"] = any("AccountingGroup" in job.own for job in jobs)
    return bool(cluster.cache["mixed"])


def job_counts(counts: list[int]) -> WireAd:
    return {"RunningJobs": counts[RUNNING] + counts[SUSPENDED], "IdleJobs": counts[IDLE], "HeldJobs": counts[HELD]}
