"""Submitting and listing jobs."""

from pool_daemons.config.knobs import Knob

KNOBS = [
    Knob("JOB_DEFAULT_REQUESTCPUS", "1", "expression", "request_cpus, where a job gives none."),
    Knob("JOB_DEFAULT_REQUESTMEMORY", "128", "expression", "request_memory in MiB, where a job gives none."),
    Knob(
        "JOB_DEFAULT_REQUESTDISK",
        "MAX({1024, (TransferInputSizeMB+1) * 1.25}) * 1024",
        "expression",
        "request_disk in KiB, where a job gives none.",
    ),
    Knob("JOB_DEFAULT_REQUESTGPUS", "", "expression", "request_gpus, where a job gives none."),
    Knob("JOB_DEFAULT_LEASE_DURATION", "2400", "integer", "job_lease_duration in seconds, where a job gives none."),
    Knob("JOB_DEFAULT_NOTIFICATION", "", "text", "notification, where a job gives none; unset means Never."),
    Knob("DEFAULT_JOB_MAX_RETRIES", "2", "integer", "max_retries, where a job gives only retry_until."),
    Knob("DEFAULT_UNIVERSE", "", "text", "universe, where a job gives none; unset means vanilla."),
    Knob("DEFAULT_RANK", "", "expression", "rank, where a job gives none."),
    Knob("APPEND_RANK", "", "expression", "Added to every job's rank."),
    Knob("APPEND_REQUIREMENTS", "", "expression", "Joined to every job's requirements."),
    Knob("DEFAULT_RANK_VANILLA", "", "expression", "Replaces DEFAULT_RANK for vanilla jobs."),
    Knob("APPEND_RANK_VANILLA", "", "expression", "Replaces APPEND_RANK for vanilla jobs."),
    Knob("APPEND_REQ_VANILLA", "", "expression", "Replaces APPEND_REQUIREMENTS for vanilla jobs."),
    Knob("CONTAINER_SHARED_FS", "/cvmfs", "list", "Where container images need no transfer."),
    Knob("SUBMIT_REQUEST_MISSING_UNITS", "", "text", "`warn` or `error`: what a size request with no unit gets."),
    Knob("SUBMIT_ATTRS", "", "list", "Knobs to put in every job's ad."),
    Knob("SUBMIT_EXPRS", "", "list", "An old name for SUBMIT_ATTRS."),
    Knob("SUBMIT_ALLOW_GETENV", "true", "boolean", "Whether `getenv = true` is accepted."),
    Knob("SUBMIT_DEFAULT_SHOULD_TRANSFER_FILES", "", "text", "should_transfer_files, where a job gives none."),
    Knob(
        "WARN_ON_UNUSED_SUBMIT_FILE_MACROS", "true", "boolean", "Whether condor_submit names lines that nothing reads."
    ),
    Knob("CONDOR_Q_ONLY_MY_JOBS", "true", "boolean", "Whether condor_q lists only the caller's jobs by default."),
    Knob("CONDOR_Q_DASH_BATCH_IS_DEFAULT", "true", "boolean", "Whether condor_q groups jobs into batches by default."),
]
