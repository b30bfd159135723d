"""The queue, job policy and file transfer."""

from pool_daemons.config.knobs import Knob, ignored


def periodic(action: str) -> list[Knob]:
    name = f"SYSTEM_PERIODIC_{action}"
    return [
        Knob(name, "", "expression", f"When to {action.lower()} any job."),
        Knob(f"{name}_REASON", "", "expression", "The reason to give for it."),
        Knob(f"{name}_NAMES", "", "list", "Names of further such rules."),
        Knob(f"{name}_<NAME>", "", "expression", "A named rule, or its _REASON or _SUBCODE."),
    ]


KNOBS = [
    Knob("SCHEDD_NAME", "", "text", "The schedd's name, in place of the host's."),
    Knob("MAX_JOBS_SUBMITTED", "2147483647", "integer", "The most jobs in the queue."),
    Knob("MAX_JOBS_PER_OWNER", "100000", "integer", "The most jobs that one user may have in the queue."),
    Knob(
        "POOL_MAX_QUEUE_MB_PER_OWNER",
        "2048",
        "integer",
        "About the most of the schedd's memory that one user's queued jobs may take, in MiB.",
    ),
    Knob("MAX_JOBS_PER_SUBMISSION", "20000", "integer", "The most jobs in one submission."),
    Knob(
        "MAX_RUNNING_SCHEDULER_JOBS_PER_OWNER",
        "200",
        "integer",
        "The most scheduler-universe jobs that one user runs at once.",
    ),
    Knob("START_LOCAL_UNIVERSE", "TotalLocalJobsRunning < 200", "expression", "When a local-universe job may start."),
    Knob(
        "START_SCHEDULER_UNIVERSE",
        "TotalSchedulerJobsRunning < 500",
        "expression",
        "When a scheduler-universe job may start.",
    ),
    *[knob for action in ("HOLD", "RELEASE", "REMOVE", "VACATE") for knob in periodic(action)],
    Knob("SYSTEM_PERIODIC_HOLD_SUBCODE", "", "expression", "The subcode of such a hold."),
    Knob("PERIODIC_EXPR_INTERVAL", "60", "integer", "Seconds between checks of job policy that mentions the time."),
    Knob("POOL_HISTORY_RECORDS", "1000000", "integer", "How many finished jobs the history keeps."),
    Knob(
        "POOL_SHARED_DIRECTORIES",
        "",
        "list",
        "If set, only these are shared within FILESYSTEM_DOMAIN, and IF_NEEDED transfers for a job anywhere else.",
    ),
    Knob("IMMUTABLE_JOB_ATTRS", "", "list", "Attributes that nobody may change once they are set."),
    Knob("PROTECTED_JOB_ATTRS", "", "list", "Attributes that only QUEUE_SUPER_USERS may change."),
    *ignored(
        "The schedd acts on each event as it happens.",
        "SCHEDD_INTERVAL SCHEDD_INTERVAL_TIMESLICE SHADOW_QUEUE_UPDATE_INTERVAL",
        SCHEDD_MIN_INTERVAL="5",
        JOB_START_DELAY="0",
        JOB_START_COUNT="1",
    ),
    *ignored(
        "The queue and its history are one database in SPOOL.",
        "MAX_HISTORY_LOG MAX_HISTORY_ROTATIONS",
        HISTORY="$(SPOOL)/history",
        JOB_QUEUE_LOG="$(SPOOL)/job_queue.log",
    ),
    *ignored(
        "It is not implemented.",
        "SCHEDD_ATTRS",
        MAX_JOBS_RUNNING="MIN({$(DETECTED_MEMORY), 10000})",
        SYSTEM_JOB_MACHINE_ATTRS="Cpus,SlotWeight",
        MAX_TRANSFER_INPUT_MB="-1",
        MAX_TRANSFER_OUTPUT_MB="-1",
        ENABLE_URL_TRANSFERS="true",
    ),
]
