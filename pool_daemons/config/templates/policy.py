"""When a machine runs jobs, and when it stops them."""

from pool_daemons.config.templates import missing, needs, setting_each

NEVER_SUSPEND = "WANT_SUSPEND = False\nSUSPEND = False\nCONTINUE = True\nWANT_VACATE = True\nKILL = False\n"
OWNER_FIRST = """
    IS_OWNER = (START =?= False)
    MaxJobRetirementTime = 0
    CLAIM_WORKLIFE =
    SLOTS_CONNECTED_TO_KEYBOARD = 1000000
    SLOTS_CONNECTED_TO_CONSOLE = 1000000
"""
EVICT_FOR_OWNER = NEVER_SUSPEND + OWNER_FIRST + "STARTD_LATCH_EXPRS = $(STARTD_LATCH_EXPRS) CpuBusy\n"


def from_uwcs(names: str) -> str:
    return setting_each({name: f"$(UWCS_{name})" for name in names.split()})


def limit(suffix: str, test: str, subcode: int, reason: str, setup: str = "") -> dict[str, str]:
    """The pair Preempt_If_X and Hold_If_X."""
    name = suffix.upper().replace("CPUS", "CPU")
    setup += f"{name} = {test}\n"
    hold = f"use POLICY : Want_Hold_If({name}, $(HOLD_SUBCODE_{name}:{subcode}), $(HOLD_REASON_{name}))"
    return {
        f"Preempt_If_{suffix}": f"{setup}use POLICY : Preempt_If({name})",
        f"Hold_If_{suffix}": f"{setup}HOLD_REASON_{name} = {reason}\n{hold}",
    }


def overuse(resource: str) -> str:
    return f"(JobUniverse != 13 && {resource}Usage =!= undefined && {resource}Usage > {resource})"


RUNTIME = "MAX_JOB_RUNTIME = $(1:24*3600)\n"

TEMPLATES = {
    "Always_Run_Jobs": NEVER_SUSPEND
    + """
        START = True
        PREEMPT = False
        MaxJobRetirementTime = 2147483647
        CLAIM_WORKLIFE = 1200
        NEGOTIATOR_CONSIDER_PREEMPTION = False
        PREEMPTION_REQUIREMENTS = False
    """,
    "Desktop": "use FEATURE : UWCS_Desktop_Policy_Values\n"
    + from_uwcs("START WANT_SUSPEND SUSPEND CONTINUE PREEMPT WANT_VACATE")
    + "KILL = False"
    + OWNER_FIRST,
    "UWCS_Desktop": "use POLICY : Desktop\n"
    + from_uwcs("KILL MaxJobRetirementTime CLAIM_WORKLIFE PERIODIC_CHECKPOINT PREEMPTION_REQUIREMENTS PREEMPTION_RANK")
    + from_uwcs("NEGOTIATOR_PRE_JOB_RANK NEGOTIATOR_POST_JOB_RANK"),
    "Desktop_Hours": EVICT_FOR_OWNER
    + """
        use FEATURE : Policy_Hours_To_Start($(0))
        START = $(RunJobsHours)
        PREEMPT = $(NoJobsHours)
    """,
    "Desktop_Idle": EVICT_FOR_OWNER
    + """
        PreemptKeyboardIdleTime = 60
        PreemptCpuBusyTime = 120
        START = (KeyboardIdle > $(StartIdleTime) && $(CpuIdle))
        PREEMPT = (KeyboardIdle < $(PreemptKeyboardIdleTime) || $(CpuBusyTimer) > $(PreemptCpuBusyTime))
        if $(1?)
            use FEATURE : Policy_Hours_To_Start($(0))
        endif
        if defined RunJobsHours
            START = $(START) || ($(RunJobsHours))
        endif
        if defined NoJobsHours
            PREEMPT = $(PREEMPT) && ($(NoJobsHours))
        endif
    """,
    "Limit_Job_Runtimes": RUNTIME
    + """
        PREEMPT = (Activity == "Busy") && ((time() - EnteredCurrentActivity) > $(MAX_JOB_RUNTIME))
        MaxJobRetirementTime = $(MAX_JOB_RUNTIME)+120
    """,
    "Preempt_If": needs(1, "the name of a knob that holds the condition")
    + """
        PREEMPT = ($($(1))) || ($(PREEMPT:False))
        WANT_SUSPEND = ($($(1))) =!= true && ($(WANT_SUSPEND:True))
        MAXJOBRETIREMENTTIME = ifThenElse($($(1)), -1, $(MAXJOBRETIREMENTTIME:0))
    """,
    "Want_Hold_If": needs(3, "the name of a knob that holds the condition, subcode, reason")
    + """
        use POLICY : Preempt_If($(1))
        WANT_HOLD = (JobUniverse != 1 && ($($(1)))) || ($(WANT_HOLD:False))
        WANT_HOLD_SUBCODE = ifThenElse($($(1)), $(2), $(WANT_HOLD_SUBCODE:undefined))
        WANT_HOLD_REASON = ifThenElse($($(1)), "$(3+)", $(WANT_HOLD_REASON:undefined))
    """,
    **limit("Memory_Exceeded", overuse("Memory"), 102, "the job used more memory than request_memory"),
    **limit("Disk_Exceeded", overuse("Disk"), 104, "the job used more disk than request_disk"),
    **limit(
        "Cpus_Exceeded",
        "(CpusUsage > Cpus + 0.8)",
        101,
        "the job used more processors than request_cpus",
        "use POLICY : Startd_Publish_CpusUsage\n",
    ),
    **limit(
        "Runtime_Exceeds",
        '((JobState == "Running" || Activity =?= "Busy") && time() - JobCurrentStartDate > $(MAX_JOB_RUNTIME))',
        103,
        "the job ran for more than $(MAX_JOB_RUNTIME) seconds",
        RUNTIME,
    ),
    # The startd overrides this in each slot that runs a job.
    "Startd_Publish_CpusUsage": """
        CpusUsage = 0
        STARTD_ATTRS = $(STARTD_ATTRS) CpusUsage
    """,
    "OnlyRegisteredCheckpointDestinations": missing("checkpoint_destination"),
}
