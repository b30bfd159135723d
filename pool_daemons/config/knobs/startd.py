"""Slots, their resources and their attributes."""

from pool_daemons.config.knobs import Knob, ignored

THREAD_VARIABLES = (
    "CUBACORES GOMAXPROCS JULIA_NUM_THREADS MKL_NUM_THREADS NUMEXPR_NUM_THREADS OMP_NUM_THREADS OMP_THREAD_LIMIT "
    "OPENBLAS_NUM_THREADS PYTHON_CPU_COUNT ROOT_MAX_THREADS TF_LOOP_PARALLEL_ITERATIONS TF_NUM_THREADS"
)

PER_SLOT = (
    "START RANK IS_OWNER WANT_SUSPEND SUSPEND CONTINUE PREEMPT WANT_VACATE KILL WANT_HOLD MAXJOBRETIREMENTTIME "
    "MachineMaxVacateTime SLOT_WEIGHT STARTD_ATTRS"
)

KNOBS = [
    Knob("NUM_CPUS", "$(DETECTED_CPUS_LIMIT)", "integer", "Processors to share among the slots."),
    Knob("MAX_NUM_CPUS", "", "integer", "An upper bound on NUM_CPUS."),
    Knob("MEMORY", "", "integer", "MiB to share among the slots; unset means DETECTED_MEMORY."),
    Knob("RESERVED_MEMORY", "0", "integer", "MiB to keep back from the slots."),
    Knob("DISK", "", "integer", "KiB to share among the slots; unset means the free space in EXECUTE."),
    Knob("RESERVED_DISK", "", "integer", "MiB of disk to keep back from the slots."),
    Knob(
        "NUM_SLOTS",
        "",
        "integer",
        "That many equal slots, of type 0, if no slot type is in use; unset means one.",
    ),
    Knob("NUM_SLOTS_TYPE_<N>", "", "integer", "How many slots of type N."),
    Knob("SLOT_TYPE_<N>", "", "text", "The resources of such a slot, as in `cpus=2, memory=25%`."),
    Knob("SLOT_TYPE_<N>_PARTITIONABLE", "", "boolean", "Whether it is split to fit jobs; only type 0 is if unset."),
    *[
        Knob(f"{slot}_{name}", "", "list" if name == "STARTD_ATTRS" else "expression", "The same, for some slots only.")
        for slot in ("SLOT<N>", "SLOT_TYPE_<N>")
        for name in PER_SLOT.split()
    ],
    Knob("SLOT_WEIGHT", "Cpus", "expression", "What a slot costs in fair share."),
    Knob("MACHINE_RESOURCE_NAMES", "", "list", "If set, only these custom resources are offered."),
    Knob("MACHINE_RESOURCE_<NAME>", "", "text", "A custom resource: a count, or a list of identifiers."),
    Knob("MACHINE_RESOURCE_INVENTORY_<NAME>", "", "text", "A command that reports a custom resource."),
    Knob("OFFLINE_MACHINE_RESOURCE_<NAME>", "", "list", "Identifiers of devices that are not to be offered."),
    Knob("STARTD_DETECT_GPUS", "-properties $(GPU_DISCOVERY_EXTRA)", "text", "If empty, GPUs are not looked for."),
    Knob("GPU_DISCOVERY_EXTRA", "", "macro", "Options for finding GPUs: -uuid, -repeat N, -divide N, -packed."),
    Knob("ENVIRONMENT_FOR_Assigned<NAME>", "", "text", "Variables that tell a job which of a resource it was given."),
    Knob("ENVIRONMENT_VALUE_FOR_UnAssigned<NAME>", "", "text", "Their value for a job that was given none."),
    Knob(
        "MODIFY_REQUEST_EXPR_REQUESTCPUS",
        "quantize(RequestCpus,{1})",
        "expression",
        "Processors given to a job in a partitionable slot.",
    ),
    Knob(
        "MODIFY_REQUEST_EXPR_REQUESTMEMORY",
        "quantize(RequestMemory,{128})",
        "expression",
        "MiB given to a job in a partitionable slot.",
    ),
    Knob(
        "MODIFY_REQUEST_EXPR_REQUESTDISK",
        "quantize(RequestDisk,{Target.DiskQuantum?:1024})",
        "expression",
        "KiB given to a job in a partitionable slot.",
    ),
    Knob("STARTD_ATTRS", "", "list", "Knobs to publish in every slot's ad."),
    Knob("SYSTEM_STARTD_ATTRS", "COLLECTOR_HOST_STRING DedicatedScheduler", "list", "Published before STARTD_ATTRS."),
    Knob("COLLECTOR_HOST_STRING", '"$(COLLECTOR_HOST)"', "expression", "COLLECTOR_HOST, quoted for the slots' ads."),
    Knob("STARTD_EXPRS", "", "list", "An old name for STARTD_ATTRS."),
    Knob("STARTD_JOB_ATTRS", "", "list", "Attributes of the running job to copy into its slot's ad."),
    Knob("STARTD_LATCH_EXPRS", "", "list", "For each knob X, slots publish XValue, and XTime when it last changed."),
    Knob("STARTD_CRON_JOBLIST", "", "list", "Names of probes whose output joins the slots' ads."),
    Knob("STARTD_CRON_<NAME>_EXECUTABLE", "", "path", "The probe's program."),
    Knob("STARTD_CRON_<NAME>_ARGS", "", "text", "Its arguments."),
    Knob("STARTD_CRON_<NAME>_ENV", "", "text", "Its environment."),
    Knob("STARTD_CRON_<NAME>_CWD", "", "path", "Its working directory."),
    Knob("STARTD_CRON_<NAME>_MODE", "", "text", "Periodic (if unset), WaitForExit or OneShot."),
    Knob("STARTD_CRON_<NAME>_PERIOD", "", "text", "The time between runs, in seconds or with s, m or h."),
    Knob("STARTD_CRON_<NAME>_PREFIX", "", "text", "Put before each attribute that it prints."),
    Knob("STARTD_CRON_<NAME>_SLOTS", "", "list", "Numbers of the slots that get its output; unset means all."),
    Knob("STARTD_CRON_<NAME>_CONDITION", "", "expression", "If set, it runs only while this is true of the host."),
    Knob("STARTD_CRON_<NAME>_KILL", "", "boolean", "Whether a run that is still going when the next is due is killed."),
    Knob("STARTD_CRON_<NAME>_RECONFIG_RERUN", "", "boolean", "Whether a OneShot probe runs again on reconfig."),
    Knob("RunBenchmarks", "LastBenchmark == 0", "expression", "If false, Mips and KFlops are not measured."),
    Knob("CONSOLE_DEVICES", "mouse, console", "list", "Devices in /dev whose use counts towards ConsoleIdle."),
    Knob(
        "POLLING_INTERVAL",
        "5",
        "integer",
        "Seconds between checks of the owner's activity and of policy that mentions the time.",
    ),
    Knob("STARTER_UPDATE_INTERVAL", "300", "integer", "Seconds between reports of a running job's usage."),
    Knob("STARTER_INITIAL_UPDATE_INTERVAL", "8", "integer", "Seconds before the first such report."),
    Knob("CGROUP_MEMORY_LIMIT_POLICY", "hard", "text", "`none` lets jobs use more memory than they asked for."),
    Knob("JOB_RENICE_INCREMENT", "0", "expression", "The nice value of jobs."),
    Knob("STARTER_JOB_ENVIRONMENT", "", "text", "Variables for every job, unless it sets them itself."),
    Knob("STARTER_NUM_THREADS_ENV_VARS", THREAD_VARIABLES, "list", "Variables set to a job's processor count."),
    *ignored("Slot ads are sent when they change.", UPDATE_INTERVAL="300"),
    *ignored(
        "Every slot sees the owner's keyboard and console.",
        SLOTS_CONNECTED_TO_KEYBOARD="0",
        SLOTS_CONNECTED_TO_CONSOLE="0",
    ),
    *ignored("Probes run whenever they are due.", "STARTD_CRON_<NAME>_JOB_LOAD STARTD_CRON_MAX_JOB_LOAD"),
    *ignored("What a probe prints is published at once.", "STARTD_CRON_AUTOPUBLISH"),
    *ignored("Probes are restarted on reconfig.", "STARTD_CRON_<NAME>_RECONFIG"),
    *ignored("Terminals are found without utmp.", STARTD_HAS_BAD_UTMP="0"),
    *ignored("Swap is not shared out.", RESERVED_SWAP="0"),
    *ignored("Past jobs are recorded by the schedd.", STARTD_HISTORY="$(LOG)/startd_history"),
    *ignored("Slots carry the name in the host's certificate.", "STARTD_NAME"),
]
