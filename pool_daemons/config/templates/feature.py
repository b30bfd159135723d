"""Slots, probes and other optional parts."""

from pool_daemons.config.knobs.policy import FRAGMENTS, TESTING_MODE, UWCS
from pool_daemons.config.templates import missing, needs, setting_each


def hook(program: int, usage: str, **settings: str) -> str:
    """A cron hook whose program is argument number `program`."""
    return (
        needs(program, f"STARTD_CRON or SCHEDD_CRON, name, {usage}")
        + "$(1)_JOBLIST = $($(1)_JOBLIST) $(2)\n"
        + setting_each({f"$(1)_$(2)_{name}": value for name, value in settings.items()})
        + f"$(1)_$(2)_EXECUTABLE = $({program})\n"
        + f"if $({program + 1}?)\n$(1)_$(2)_ARGS = $({program + 1})\nendif"
    )


ABSENT = {
    "ADSTASH": "condor_adstash",
    "ChildCollector": "a tree of collectors",
    "CommonCloudAttributesAWS": "cloud metadata",
    "CommonCloudAttributesGoogle": "cloud metadata",
    "DefaultCheckpointDestination": "checkpoint_destination",
    "GANGLIA": "condor_gangliad",
    "GPUsMonitor": "measuring the use of GPUs",
    "HPC_ANNEX": "annexes",
    "KRB": "Kerberos credentials",
    "OAUTH": "OAuth credentials",
    "PelicanCache": "Pelican",
    "PelicanRetryPolicy": "Pelican",
}

TEMPLATES = {
    "PartitionableSlot": """
        SLOT_TYPE_$(1:1) = $(2+:100%)
        SLOT_TYPE_$(1:1)_PARTITIONABLE = true
        NUM_SLOTS_TYPE_$(1:1) = 1
    """,
    "StaticSlots": """
        SLOT_TYPE_$(1:1) = $(3+)
        SLOT_TYPE_$(1:1)_PARTITIONABLE = false
        NUM_SLOTS_TYPE_$(1:1) = $(2:$(NUM_CPUS))
    """,
    "GPUs": """
        STARTD_DETECT_GPUS = $(1) -properties $(GPU_DISCOVERY_EXTRA)
        ENVIRONMENT_FOR_AssignedGPUs = GPU_DEVICE_ORDINAL=/(CUDA|OCL)//  CUDA_VISIBLE_DEVICES=/CUDA//
        ENVIRONMENT_VALUE_FOR_UnAssignedGPUs = 10000
    """,
    "PeriodicCronHook": hook(4, "period, program [, arguments]", MODE="Periodic", PERIOD="$(3)"),
    "ContinuousCronHook": hook(3, "program [, arguments]", MODE="WaitForExit", PERIOD="0"),
    "OneShotCronHook": hook(3, "program [, arguments]", MODE="OneShot", KILL="true", RECONFIG_RERUN="true"),
    **{
        f"{daemon}Cron{mode}": f"use FEATURE : {mode}CronHook({daemon.upper()}_CRON, $(0))"
        for daemon in ("Startd", "Schedd")
        for mode in ("Periodic", "Continuous", "OneShot")
    },
    "Monitor": needs(5, "name, mode, period, program, metrics")
    + """
        use FEATURE : StartdCronPeriodic($(1)_MONITOR, $(3), $(4))
        STARTD_CRON_$(1)_MONITOR_MODE = $(2)
        STARTD_CRON_$(1)_MONITOR_METRICS = $(5+)
    """,
    "Policy_Expr_Fragments": setting_each(FRAGMENTS) + "PolicyExprFragments = 1",
    "UWCS_Desktop_Policy_Values": setting_each(UWCS)
    + """
        STARTD_LATCH_EXPRS = $(STARTD_LATCH_EXPRS) CpuBusy
        if ! defined PolicyExprFragments
            use FEATURE : Policy_Expr_Fragments
        endif
    """,
    "TestingMode_Policy_Values": setting_each(TESTING_MODE),
    "Policy_Hours_To_Start": """
        WorkdayBeginHour = $(1:8)
        WorkdayEndHour = $(2:12+5)
        WorkdayBeginMinuteStartJobs = ($(WorkdayBeginHour)) * 60 - 29.5
        WorkdayBeginMinuteStopJobs = ($(WorkdayBeginHour)) * 60 - 9.5
        WorkdayEndMinute = ($(WorkdayEndHour)) * 60 + 0.5
        RunJobsHours = (ClockMin < $INT(WorkdayBeginMinuteStartJobs) || ClockMin > $INT(WorkdayEndMinute))
        NoJobsHours = (ClockMin > $INT(WorkdayBeginMinuteStopJobs) && ClockMin < $INT(WorkdayEndMinute))
        if $(3?)
            WorkweekFirstDay = $(3)
            WorkweekLastDay = $(4:5)
            IsWorkday = (ClockDay >= $INT(WorkweekFirstDay) && ClockDay <= $INT(WorkweekLastDay))
            IsWeekend = !$(IsWorkday)
            RunJobsHours = ($(IsWeekend) || $(RunJobsHours))
            NoJobsHours = ($(IsWorkday) && $(NoJobsHours))
        endif
    """,
    "JobsHaveInstanceIDs": "SYSTEM_JOB_MACHINE_ATTRS = $(SYSTEM_JOB_MACHINE_ATTRS) CloudInstanceID",
    "Remote_Runtime_Config": missing("changing settings over the network") + "\nENABLE_RUNTIME_CONFIG = True",
    "Remote_Config": "use FEATURE : Remote_Runtime_Config\nENABLE_PERSISTENT_CONFIG = True",
    "ScheddUsermapFile": needs(2, "name, file")
    + """
        CLASSAD_USER_MAPFILE_$(1) = $(2)
        SCHEDD_CLASSAD_USER_MAP_NAMES = $(SCHEDD_CLASSAD_USER_MAP_NAMES) $(1)
    """,
    "SetJobAttrFromUsermap": needs(3, "attribute, source, map [, file]") + missing("job transforms"),
    "AssignAccountingGroup": needs(1, "file") + missing("job transforms; POOL_WORKGROUPS assigns groups"),
    **{name: missing(what) for name, what in ABSENT.items()},
}
