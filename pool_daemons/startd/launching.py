"""What a run's process gets: its files, its environment and its limits."""

from pool_daemons.classad import Ad, as_number, evaluate, long_form
from pool_daemons.jobs import launch, nodes, sandbox, values
from pool_daemons.jobs.launch import raw
from pool_daemons.jobs.status import JAVA, PARALLEL
from pool_daemons.runtimes import containers, java
from pool_daemons.startd.claims import Claim
from pool_daemons.startd.settings import Settings
from pool_daemons.wire.processes import Spawn

MEBIBYTE = 1 << 20


def job_ad_text(claim: Claim, job: Ad) -> bytes:
    own = job.own_items()
    overridden = frozenset(name.lower() for name, _ in own)
    if claim.shared_text is None or claim.shared_text[0] != overridden:
        rest = [(name, value) for name, value in claim.shared.items() if name.lower() not in overridden]
        claim.shared_text = overridden, long_form(rest)
    return raw(claim.shared_text[1] + long_form(own))


def machine_ad_text(claim: Claim) -> bytes:
    slot = claim.slot
    slot.ad_text = slot.ad_text or raw(long_form(slot.ad.items()))
    return slot.ad_text


def slot_environment(claim: Claim, settings: Settings) -> dict[bytes, bytes]:
    slot = claim.slot
    environment = dict.fromkeys(settings.thread_variables, b"%d" % slot.amounts["Cpus"])
    environment |= {b"BATCH_SYSTEM": b"HTCondor", b"_CONDOR_SLOT": raw(slot.name.partition("@")[0])}
    return environment | settings.environment


def device_environment(claim: Claim, settings: Settings) -> dict[bytes, bytes]:
    environment: dict[bytes, bytes] = {}
    for resource, devices in claim.slot.devices.items():
        names, unassigned = settings.device_variables.get(resource, ([], b""))
        assigned = raw(",".join(dict.fromkeys(devices)))
        environment |= dict.fromkeys([raw(f"_CONDOR_Assigned{resource}"), *names], assigned or unassigned)
    return environment


def memory_allowed(claim: Claim, job: Ad) -> int:
    """In MiB. As with disk, only a size that someone has stated is a limit on the job."""
    slot = claim.slot
    if slot.parent is None or job.lookup("memoryunstated") is not True:
        return slot.amounts["Memory"]
    memory, cpus = (values.integer(slot.parent.ad, f"totalslot{name}") for name in ("memory", "cpus"))
    return max(slot.amounts["Memory"], memory * slot.amounts["Cpus"] // max(cpus, 1))


def spawn_for(claim: Claim, job: Ad, number: int, scratch: bytes, transfers: bool, settings: Settings) -> Spawn:
    claim.environment = claim.environment or slot_environment(claim, settings)
    defaults = claim.environment | {b"HOME": raw(claim.account.home) or scratch}
    spawn = launch.spawn_in_place(job, number, claim.account.name, defaults)
    if transfers:
        sandbox.move_into(spawn, job, scratch)
    # These hold whatever the job says: with getenv, it would carry the submit host's own.
    spawn.environment |= {
        b"_CONDOR_SCRATCH_DIR": scratch,
        b"_CONDOR_JOB_IWD": spawn.directory,
        b"_CONDOR_JOB_AD": scratch + b"/.job.ad",
        b"_CONDOR_MACHINE_AD": scratch + b"/.machine.ad",
        b"TMPDIR": scratch,
        b"TMP": scratch,
        b"TEMP": scratch,
        **device_environment(claim, settings),
    }
    spawn.cpus, memory = claim.slot.amounts["Cpus"], memory_allowed(claim, job)
    spawn.memory_bytes = memory * MEBIBYTE if settings.limits_memory else 0
    if settings.nice != 0:
        spawn.nice = int(min(19, max(0, as_number(evaluate(settings.nice, claim.slot.ad, job)))))
    if job.lookup("jobuniverse") == JAVA:
        java.put_in_front(settings.jvm, spawn, job, memory, transfers)
    elif job.lookup("jobuniverse") == PARALLEL:
        spawn.environment |= nodes.environment(job, spawn.environment.get(b"PATH"), raw(settings.commands))
    if containers.is_wanted(job):
        containers.put_inside(settings.apptainer, spawn, job, claim.slot.ad, transfers)
    return spawn
