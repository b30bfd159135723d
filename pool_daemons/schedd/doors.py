"""The extra rules for callers whom a door vouches for.

A guest has no login here, so the paths in their jobs are those of their own machine. Such a job must be spooled: it
reads and writes only in the spool, and the schedd keeps no log for it. Guests who share an account reach only their
own jobs.
"""

from collections.abc import Iterator

from pool_daemons.classad import WireAd
from pool_daemons.errors import PoolError
from pool_daemons.jobs import holds, values
from pool_daemons.jobs.remote import GUEST, UPLOADS_INPUTS
from pool_daemons.jobs.status import GRID, HELD, LOCAL, SCHEDULER
from pool_daemons.schedd.job import Cluster, Job
from pool_daemons.schedd.submissions import NICE_GROUP
from pool_daemons.wire.identity import Peer
from pool_daemons.wire.message import Vouch

RUN_BESIDE_THE_SCHEDD = {LOCAL: "local", SCHEDULER: "scheduler", GRID: "grid"}

Choice = tuple[Cluster, list[int] | None]


def guest_of(cluster: Cluster) -> str:
    return values.text(cluster.ad, GUEST.lower())


def reaches(peer: Peer, cluster: Cluster) -> bool:
    return not peer.guest or (cluster.owner == peer.user and guest_of(cluster) == peer.guest)


def within_reach(choices: Iterator[Choice], peer: Peer) -> Iterator[Choice]:
    return (choice for choice in choices if reaches(peer, choice[0])) if peer.guest else choices


def with_group(shared: WireAd, door: Vouch) -> WireAd:
    """A cluster's ad, charged to the caller's group unless it says otherwise."""
    if not door.group or "accountinggroup" in map(str.lower, shared):
        return shared
    charge = {"AcctGroup": door.group, "AcctGroupUser": door.user, "AccountingGroup": f"{door.group}.{door.user}"}
    return charge | shared


def accept(cluster: Cluster, peer: Peer) -> None:
    """Check a cluster that is about to be queued, and mark it."""
    assert peer.door
    spooled = [is_spooling(job) for job in cluster.jobs.values()]
    if peer.guest and (universe := RUN_BESIDE_THE_SCHEDD.get(cluster.universe)):
        raise PoolError(f"the {universe} universe needs a login on the submit host", "Use the vanilla universe.")
    if not all(spooled) and (peer.guest or any(spooled)):
        raise PoolError("these jobs must all bring their files with them", "Submit with -remote or -spool.")
    if group := peer.door.group:
        allowed = (f"{group}.{peer.user}", f"{NICE_GROUP}.{peer.user}")
        if any(job.lookup("accountinggroup") not in allowed for job in cluster.jobs.values()):
            raise PoolError(f"the jobs of {peer.guest} are charged to {group}", "Leave accounting_group out.")
    if any(spooled):
        cluster.ad[UPLOADS_INPUTS] = True
    if peer.guest:
        cluster.ad[GUEST] = peer.guest


def is_spooling(job: Job) -> bool:
    return job.status == HELD and job.lookup("holdreasoncode") == holds.SPOOLING_INPUT
