"""The machine owner's policy, and the macros that people write it with."""

from pool_daemons.config.knobs import Knob, ignored

TIMES = {
    "StartIdleTime": "15 * $(MINUTE)",
    "ContinueIdleTime": "5 * $(MINUTE)",
    "MaxSuspendTime": "10 * $(MINUTE)",
    "MaxVacateTime": "10 * $(MINUTE)",
}
BLOCKS = {
    "StateTimer": "(time() - EnteredCurrentState)",
    "ActivityTimer": "(time() - EnteredCurrentActivity)",
    "BenchmarkTimer": "(time() - LastBenchmark)",
    "BackgroundLoad": "0.3",
    "HighLoad": "0.5",
    "STANDARD": "1",
    "VANILLA": "5",
    "MPI": "8",
    "VM": "13",
    **{
        f"Is{universe}": f"(TARGET.JobUniverse == $({universe.upper()}))"
        for universe in ("Standard", "Vanilla", "MPI", "VM")
    },
    "SmallJob": "(TARGET.ImageSize < (15 * 1024))",
    "MediumJob": "(TARGET.ImageSize >= (15 * 1024) && TARGET.ImageSize < (50 * 1024))",
    "BigJob": "(TARGET.ImageSize >= (50 * 1024))",
    "CpuBusyTimer": "ifThenElse(CpuBusyValue is 1, time() - CpuBusyTime, 0)",
}
# HTCondor now defines the rest only through templates. Old files use them without asking.
FRAGMENTS = {
    "NonCondorLoadAvg": "(LoadAvg - CondorLoadAvg)",
    "CpuIdle": "($(NonCondorLoadAvg) <= $(BackgroundLoad))",
    "CpuBusy": "($(NonCondorLoadAvg) >= $(HighLoad))",
    "KeyboardBusy": "(KeyboardIdle < $(MINUTE))",
    "KeyboardNotBusy": "($(KeyboardBusy) == False)",
    "ConsoleBusy": "(ConsoleIdle < $(MINUTE))",
    "JustCpu": "($(CpuBusy) && $(KeyboardNotBusy))",
    "MachineBusy": "($(CpuBusy) || $(KeyboardBusy))",
    "ActivationTimer": "ifThenElse(JobStart =!= undefined, (time() - JobStart), 0)",
    "LastCkpt": "(time() - LastPeriodicCheckpoint)",
}
UWCS = {
    "UWCS_START": '((KeyboardIdle > $(StartIdleTime)) && ($(CpuIdle) || (State != "Unclaimed" && State != "Owner")))',
    "UWCS_WANT_SUSPEND": "($(SmallJob) || $(KeyboardNotBusy) || $(IsVanilla)) && ($(SUSPEND))",
    "UWCS_SUSPEND": "($(KeyboardBusy) || ($(CpuBusyTimer) > 2 * $(MINUTE) && $(ActivationTimer) > 90))",
    "UWCS_CONTINUE": "($(CpuIdle) && $(ActivityTimer) > 10 && KeyboardIdle > $(ContinueIdleTime))",
    "UWCS_PREEMPT": (
        '((Activity == "Suspended" && $(ActivityTimer) > $(MaxSuspendTime)) || (SUSPEND && WANT_SUSPEND == False))'
    ),
    "UWCS_WANT_VACATE": "($(ActivationTimer) > 10 * $(MINUTE) || $(IsVanilla))",
    "UWCS_KILL": "false",
    "UWCS_MaxJobRetirementTime": "0",
    "UWCS_PERIODIC_CHECKPOINT": "$(LastCkpt) > (3 * $(HOUR) + $RANDOM_INTEGER(-30,30,1) * $(MINUTE))",
    "UWCS_PREEMPTION_REQUIREMENTS": (
        "(SubmitterGroup =?= RemoteGroup && $(StateTimer) > $(HOUR)"
        " && RemoteUserPrio > TARGET.SubmitterUserPrio * 1.2) || MY.NiceUser == True"
    ),
    "UWCS_PREEMPTION_RANK": "(RemoteUserPrio * 1000000) - (TotalJobRuntime ?: 0)",
    "UWCS_NEGOTIATOR_PRE_JOB_RANK": "10000000*My.Rank + 1000000*(RemoteOwner is undefined) - 100000*Cpus - Memory",
    "UWCS_NEGOTIATOR_POST_JOB_RANK": (
        "(RemoteOwner is undefined) * ((KFlops ?: 1000) - SlotID - 1.0e10 * (Offline is true))"
    ),
}
TESTING_MODE = {
    **{f"TESTINGMODE_{name}": "True" for name in ("START", "CONTINUE", "WANT_VACATE")},
    **{
        f"TESTINGMODE_{name}": "False"
        for name in ("WANT_SUSPEND", "SUSPEND", "PREEMPT", "KILL", "PERIODIC_CHECKPOINT", "PREEMPTION_REQUIREMENTS")
    },
    "TESTINGMODE_PREEMPTION_RANK": "0",
    "TESTINGMODE_CLAIM_WORKLIFE": "1200",
}


def macros(summary: str, values: dict[str, str]) -> list[Knob]:
    return [Knob(name, value, "macro", summary) for name, value in values.items()]


KNOBS = [
    Knob("START", "True", "expression", "When a slot accepts a job."),
    Knob("RANK", "", "expression", "Which jobs a slot prefers."),
    Knob("IS_OWNER", "False", "expression", "When an unclaimed slot is in the Owner state."),
    Knob("WANT_SUSPEND", "False", "expression", "Whether SUSPEND is consulted, or PREEMPT at once."),
    Knob("SUSPEND", "False", "expression", "When a running job is suspended."),
    Knob("CONTINUE", "True", "expression", "When a suspended job resumes."),
    Knob("PREEMPT", "False", "expression", "When a job must leave."),
    Knob("WANT_VACATE", "True", "expression", "Whether a job that must leave is asked first, or killed at once."),
    Knob("KILL", "False", "expression", "When a job that was asked to leave is killed."),
    Knob("WANT_HOLD", "", "expression", "Whether a job that PREEMPT evicts is put on hold."),
    Knob("WANT_HOLD_REASON", "", "expression", "The reason to give for it."),
    Knob("WANT_HOLD_SUBCODE", "", "expression", "The subcode of such a hold."),
    Knob("MAXJOBRETIREMENTTIME", "", "expression", "Seconds from its start that a job may run before it is preempted."),
    Knob("MachineMaxVacateTime", "$(MaxVacateTime)", "expression", "Seconds that a job has to leave once it is asked."),
    Knob("CLAIM_WORKLIFE", "1200", "integer", "Seconds after which a claim takes no more jobs; negative means never."),
    *macros("A length of time, in seconds.", TIMES),
    *macros("A building block for policy.", BLOCKS | FRAGMENTS),
    Knob("PolicyExprFragments", "", "macro", "Set by `use FEATURE : Policy_Expr_Fragments`."),
    *macros("Part of the classic desktop policy.", UWCS),
    *macros("Part of a policy that never interrupts jobs.", TESTING_MODE),
    Knob("PERIODIC_CHECKPOINT", "$(LastCkpt) > $(HOUR)", "expression", "When a standard job takes a checkpoint."),
    *ignored("A job that is to be killed gets SIGKILL at once.", KILLING_TIMEOUT="30"),
]
