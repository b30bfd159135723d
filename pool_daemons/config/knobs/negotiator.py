"""Matchmaking, fair share, groups and limits."""

from pool_daemons.config.knobs import Knob, ignored

# The tightest fit keeps whole machines free for large jobs. It comes last, so that it never overrules a job's rank.
TIGHTEST_FIT = "-100000 * MY.Cpus - MY.Memory + (MY.KFlops ?: 0) / 1.0e8"
PREEMPTION_RANK = "(RemoteUserPrio * 1000000) - ifThenElse(isUndefined(TotalJobRuntime), 0, TotalJobRuntime)"

KNOBS = [
    Knob("PRIORITY_HALFLIFE", "86400", "number", "Seconds in which half of past usage is forgotten."),
    Knob("DEFAULT_PRIO_FACTOR", "1000", "number", "A new user's priority factor."),
    Knob("NICE_USER_PRIO_FACTOR", "1e10", "number", "The priority factor of nice_user jobs."),
    Knob("NICE_USER_ACCOUNTING_GROUP_NAME", "nice-user", "text", "The group that nice_user jobs are charged to."),
    Knob("NEGOTIATOR_PRE_JOB_RANK", "MY.Rank", "expression", "Orders matching slots, ahead of the job's rank."),
    Knob("NEGOTIATOR_POST_JOB_RANK", TIGHTEST_FIT, "expression", "Orders matching slots that the job ranks equally."),
    Knob("NEGOTIATOR_CONSIDER_PREEMPTION", "true", "boolean", "Whether running jobs may be evicted for others."),
    Knob(
        "PREEMPTION_REQUIREMENTS", "False", "expression", "When a user with a better priority may take a claimed slot."
    ),
    Knob("PREEMPTION_RANK", PREEMPTION_RANK, "expression", "Which claimed slot is taken first."),
    Knob("GROUP_NAMES", "", "list", "The accounting groups; a dot marks a subgroup."),
    Knob("GROUP_QUOTA_<NAME>", "", "number", "A group's quota, in slot weight."),
    Knob("GROUP_QUOTA_DYNAMIC_<NAME>", "", "number", "A group's quota, as a fraction of its parent's."),
    Knob("GROUP_PRIO_FACTOR_<NAME>", "", "number", "The priority factor of a group's users."),
    Knob("GROUP_ACCEPT_SURPLUS", "false", "boolean", "Whether groups may use quota that others leave idle."),
    Knob("GROUP_ACCEPT_SURPLUS_<NAME>", "", "boolean", "The same, for one group."),
    Knob("GROUP_AUTOREGROUP", "false", "boolean", "Has the effect of GROUP_ACCEPT_SURPLUS."),
    Knob("GROUP_AUTOREGROUP_<NAME>", "", "boolean", "The same, for one group."),
    Knob(
        "NEGOTIATOR_ALLOW_QUOTA_OVERSUBSCRIPTION",
        "true",
        "boolean",
        "If false, static quotas that add up to more than their parent's are scaled down.",
    ),
    Knob("<NAME>_LIMIT", "", "number", "How much of a concurrency limit running jobs may hold."),
    Knob("CONCURRENCY_LIMIT_DEFAULT", "2308032", "number", "The size of a limit that is not set."),
    Knob(
        "CONCURRENCY_LIMIT_DEFAULT_<NAME>", "", "number", "The same, for limits whose names start with NAME and a dot."
    ),
    *ignored(
        "Matching happens as soon as a job or a slot appears.",
        "NEGOTIATOR_CYCLE_DELAY",
        NEGOTIATOR_INTERVAL="60",
        NEGOTIATOR_MIN_INTERVAL="5",
        NEGOTIATOR_UPDATE_INTERVAL="300",
    ),
    *ignored("Partitionable slots are always open to preemption.", "ALLOW_PSLOT_PREEMPTION"),
    *ignored("NEGOTIATOR_POST_JOB_RANK decides whether machines fill one by one.", "NEGOTIATOR_DEPTH_FIRST"),
]
