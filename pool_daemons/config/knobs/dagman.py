"""Workflows."""

from pool_daemons.config.knobs import Knob, ignored

KNOBS = [
    Knob("DAGMAN_MAX_JOBS_SUBMITTED", "0", "integer", "The most nodes in the queue at once; 0 means no limit."),
    Knob("DAGMAN_MAX_JOBS_IDLE", "1000", "integer", "No more nodes are submitted while this many jobs are idle."),
    Knob("DAGMAN_MAX_PRE_SCRIPTS", "20", "integer", "The most PRE scripts at once."),
    Knob("DAGMAN_MAX_POST_SCRIPTS", "20", "integer", "The most POST scripts at once."),
    Knob("DAGMAN_MAX_HOLD_SCRIPTS", "20", "integer", "The most HOLD scripts at once."),
    Knob("DAGMAN_MAX_SUBMIT_ATTEMPTS", "6", "integer", "How often a node's submission is tried."),
    Knob("DAGMAN_ALWAYS_RUN_POST", "false", "boolean", "Whether a POST script runs after a failed PRE script."),
    Knob("DAGMAN_AUTO_RESCUE", "true", "boolean", "Whether the newest rescue file is used without being named."),
    Knob("DAGMAN_MAX_RESCUE_NUM", "100", "integer", "The highest number of a rescue file; 0 writes none."),
    Knob("DAGMAN_RESET_RETRIES_UPON_RESCUE", "true", "boolean", "Whether a rescued node has all its retries again."),
    Knob("DAGMAN_DEFAULT_APPEND_VARS", "false", "boolean", "Whether plain VARS override the submit file."),
    Knob("DAGMAN_DEFAULT_PRIORITY", "0", "integer", "Added to every node's priority."),
    Knob("DAGMAN_SUPPRESS_NOTIFICATION", "false", "boolean", "Whether mail about node jobs is switched off."),
    Knob("DAGMAN_GENERATE_SUBDAG_SUBMITS", "true", "boolean", "If false, a sub-DAG's own FILE.condor.sub is used."),
    Knob("DAGMAN_CONFIG_FILE", "", "path", "Settings for DAGs that name no file of their own."),
    Knob("DAGMAN_INSERT_SUB_FILE", "", "path", "Lines to add to every FILE.condor.sub."),
    Knob("DAGMAN_MANAGER_JOB_APPEND_GETENV", "", "list", "More variables that a DAG takes from its submitter."),
    *ignored(
        "A node starts as soon as its parents end.",
        DAGMAN_USER_LOG_SCAN_INTERVAL="5",
        DAGMAN_MAX_SUBMITS_PER_INTERVAL="100",
        DAGMAN_SUBMIT_DELAY="0",
        DAGMAN_HOLD_CLAIM_TIME="20",
    ),
    *ignored("Warnings never stop a DAG.", DAGMAN_USE_STRICT="1"),
    *ignored("Cycles are always found before a DAG starts.", DAGMAN_STARTUP_CYCLE_DETECT="false"),
    *ignored("The runner always submits nodes itself.", DAGMAN_USE_DIRECT_SUBMIT="true"),
    *ignored("A PARENT line always costs only as much as its text.", DAGMAN_USE_JOIN_NODES="true"),
    *ignored("A DAG's progress is published within a second.", DAGMAN_QUEUE_UPDATE_INTERVAL="300"),
    *ignored("Node jobs always carry DAGManNodeRetry.", "DAGMAN_NODE_RECORD_INFO"),
]
