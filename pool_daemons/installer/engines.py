"""What stands in the way of an engine: the inventory, the distribution, or the other engine and its queue."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from pool_daemons.errors import PoolError
from pool_daemons.installer.problems import Mistake

if TYPE_CHECKING:
    from pool_daemons.installer.inventory import Host

OURS, HTCONDOR = "pool-daemons", "htcondor"
PACKAGE = "condor"
# By the id in /etc/os-release, with the oldest release whose own archive has a current HTCondor.
PACKAGED_SINCE = {"debian": 13, "ubuntu": 24, "fedora": 37}
SYSTEM_UIDS = range(100, 1000)
ONLY_OURS = ("pool_personal", "pool_web", "pool_workgroup")


def mistakes(host: Host) -> Iterator[Mistake]:
    if host.settings["pool_engine"] != HTCONDOR:
        return
    fix = f"Delete it, or set pool_engine to {OURS}."
    for name in filter(host.settings.get, ONLY_OURS):
        yield Mistake("I05", name, f"{name} does not work with HTCondor", fix)
    for role in sorted({"gateway", "checkpoint"} & set(host.roles)):
        yield Mistake("I01", role, f"the group {role} does not work with HTCondor", fix)
    if host.settings["pool_uid"] not in SYSTEM_UIDS:
        cause = "HTCondor's package wants condor to be a system account"
        yield Mistake("I05", "pool_uid", cause, f"Choose a pool_uid from {SYSTEM_UIDS[0]} to {SYSTEM_UIDS[-1]}.")


def obstacles(host: Host, survey: dict[str, Any]) -> Iterator[PoolError]:
    wanted, jobs = host.settings["pool_engine"], survey["jobs_of_other_engine"]
    other = OURS if wanted == HTCONDOR else HTCONDOR
    system, version = survey["system_ids"][0], survey["system_version"]
    major = version.partition(".")[0]  # Debian's testing release has none
    if wanted == HTCONDOR and (system not in PACKAGED_SINCE or (major and int(major) < PACKAGED_SINCE[system])):
        fix = f"Use Debian 13, Ubuntu 24.04, Fedora or newer, or set pool_engine to {OURS}."
        yield PoolError(f"{system} {version} has no HTCondor package", fix)
    if survey["engine"] == other:
        fix = "Let the queues empty, run playbooks/uninstall.yml, and then site.yml."
        yield PoolError(f"it has {other} installed, and pool_engine is {wanted}", fix)
    if jobs and survey["engine"] != wanted and not host.settings["pool_force"]:
        held = f"holds {jobs} job(s)" if jobs > 0 else "cannot be read"
        fix = f"Finish or remove them under {other}. To leave them on disk, add -e pool_force=true."
        yield PoolError(f"its {other} queue {held}, and {wanted} would not run them", fix)
