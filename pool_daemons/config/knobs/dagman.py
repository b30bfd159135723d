"""Workflows."""

from pool_daemons.config.knobs import Knob, ignored

KNOBS = [
    Knob("DAGMAN_MAX_JOBS_SUBMITTED", "0", "integer", "The most nodes in the queue at once; 0 means no limit."),
    Knob("DAGMAN_MAX_JOBS_IDLE", "1000", "integer", "No more nodes are submitted while this many jobs are idle."),
    Knob("DAGMAN_MAX_PRE_SCRIPTS", "20", "integer", "The most PRE scripts at once."),
    Knob("DAGMAN_MAX_POST_SCRIPTS", "20", "integer", "The most POST scripts at once."),
    Knob("DAGMAN_MAX_SUBMIT_ATTEMPTS", "6", "integer", "How often a node's submission is tried."),
    Knob("DAGMAN_ALWAYS_RUN_POST", "false", "boolean", "Whether a POST script runs after a failed PRE script."),
    Knob("DAGMAN_AUTO_RESCUE", "true", "boolean", "Whether the newest rescue file is used without being named."),
    Knob("DAGMAN_MAX_RESCUE_NUM", "100", "integer", "The highest number of a rescue file."),
    Knob("DAGMAN_RESET_RETRIES_UPON_RESCUE", "true", "boolean", "Whether a rescued node has all its retries again."),
    Knob("DAGMAN_HOLD_CLAIM_TIME", "20", "integer", "Seconds that a node's claim waits for the node's children."),
    *ignored(
        "A node starts as soon as its parents end.",
        DAGMAN_USER_LOG_SCAN_INTERVAL="5",
        DAGMAN_MAX_SUBMITS_PER_INTERVAL="100",
        DAGMAN_SUBMIT_DELAY="0",
    ),
    *ignored("Warnings never stop a DAG.", DAGMAN_USE_STRICT="1"),
]
