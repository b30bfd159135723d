"""Every submit command, declared once: reading, "did you mean", the linter and the reference page use this table."""

from __future__ import annotations

# How a command's value becomes its attribute. A RULE command is read by a function in one of the rule modules.
RULE, TEXT, EXPRESSION, BOOLEAN, INTEGER = "rule", "text", "expression", "boolean", "integer"
PATH, SIGNAL, LIST, QUOTED = "path", "signal", "list", "quoted"

# As macro names these are the user's own, though most attributes are another spelling of their command.
NOT_SPELLINGS = frozenset(
    ("In", "Out", "Err", "TransferInput", "TransferOutput", "JobStatus", "AcctGroup", "ConcurrencyLimits", "MinHosts")
)


class Command:
    """`names` are its spellings, the usual one first. A command with no summary is not acted on by the daemons."""

    __slots__ = ("attribute", "kind", "name", "spellings", "summary")

    def __init__(self, names: str, attribute: str, kind: str, summary: str = "") -> None:
        self.spellings = names.split()
        self.name = self.spellings[0]
        if attribute and attribute not in NOT_SPELLINGS and attribute.lower() not in names.lower().split():
            self.spellings.append(attribute)
        self.attribute = attribute
        self.kind = kind
        self.summary = summary


C = Command
GROUPS = {
    "The program": [
        C("executable", "Cmd", RULE, "The program. A relative path starts where condor_submit runs."),
        C("shell", "", RULE, "A command line for `/bin/sh -c`, in place of executable and arguments."),
        C("arguments args", "Arguments", RULE, "Its arguments, in the old syntax or in double quotes."),
        C("environment env", "Environment", RULE, 'Its variables: `"A=1 B=2"` or `A=1;B=2`.'),
        C("getenv get_env", "", RULE, "Variables to copy: true, or names with `*` wildcards and `!` exclusions."),
        C("universe", "JobUniverse", RULE, "vanilla (the default), local or scheduler."),
        C("initialdir initial_dir job_iwd", "Iwd", RULE, "Where the job's other relative paths start."),
        C("batch_name", "JobBatchName", QUOTED, "The name that condor_q groups jobs by."),
        C("description", "JobDescription", TEXT, "What condor_q shows in place of the command."),
    ],
    "Standard streams and the log": [
        C("input stdin", "In", RULE, "The file on standard input."),
        C("output stdout", "Out", RULE, "The file for standard output."),
        C("error stderr", "Err", RULE, "The file for standard error."),
        C("transfer_input", "TransferIn", RULE, "False if the input file is already on the worker."),
        C("transfer_output", "TransferOut", RULE, "False leaves the output file on the worker."),
        C("transfer_error", "TransferErr", RULE, "False leaves the error file on the worker."),
        C("stream_output", "StreamOut", RULE, "True sends standard output back while the job runs."),
        C("stream_error", "StreamErr", RULE, "True sends standard error back while the job runs."),
        C("log", "UserLog", RULE, "The file that gets the job's events."),
        C("dagman_log", "DAGManNodesLog", PATH, "A second file that gets them."),
        C("submit_event_notes", "SubmitEventNotes", TEXT, "A line for the submit event."),
    ],
    "File transfer": [
        C("should_transfer_files", "ShouldTransferFiles", RULE, "YES, NO or IF_NEEDED (the default)."),
        C("when_to_transfer_output", "WhenToTransferOutput", RULE, "ON_EXIT, ON_EXIT_OR_EVICT or ON_SUCCESS."),
        C("transfer_executable", "TransferExecutable", RULE, "False if the program is already on the worker."),
        C("transfer_input_files TransferInputFiles", "TransferInput", RULE, "Files, directories and URLs to send."),
        C("transfer_output_files TransferOutputFiles", "TransferOutput", RULE, 'What to bring back; `""` is nothing.'),
        C("transfer_output_remaps", "TransferOutputRemaps", QUOTED, 'New names for outputs: `"a = x/a; b = y"`.'),
        C("preserve_relative_paths", "PreserveRelativePaths", BOOLEAN, "True keeps the directories of listed files."),
        C("checkpoint_exit_code", "SuccessCheckpointExitCode", RULE, "The exit code that means: save, start again."),
        C("transfer_checkpoint_files", "TransferCheckpoint", TEXT, "The files that make up a checkpoint."),
        C("skip_filechecks", "", RULE, "True submits without looking for inputs and output directories."),
    ],
    "Resources and matching": [
        C("request_cpus", "RequestCpus", RULE, "Cores."),
        C("request_memory", "RequestMemory", RULE, "Memory, in MiB or with K, M, G or T."),
        C("request_disk", "RequestDisk", RULE, "Scratch space, in KiB or with K, M, G or T."),
        C("request_gpus", "RequestGPUs", RULE, "GPUs. `request_NAME` asks for a resource that the pool defines."),
        C("require_gpus", "RequireGPUs", RULE, "An expression that each GPU must satisfy."),
        C("gpus_minimum_capability", "GPUsMinCapability", RULE, "The lowest compute capability."),
        C("gpus_maximum_capability", "GPUsMaxCapability", RULE, "The highest compute capability."),
        C("gpus_minimum_memory", "GPUsMinMemory", RULE, "The least memory on each GPU, in MiB or with a unit."),
        C("gpus_minimum_runtime", "GPUsMinRuntime", RULE, "The oldest CUDA version, such as 12.1."),
        C("retry_request_memory", "RetryRequestMemory", RULE, "Rising sizes to try after running out of memory."),
        C("retry_request_memory_increase", "", RULE, "A size to add each time, or the next size as an expression."),
        C("retry_request_memory_max", "", RULE, "Where the increases stop."),
        C("requirements", "Requirements", RULE, "What a slot must satisfy, besides the requests."),
        C("rank preferences", "Rank", RULE, "Slots where this is higher are preferred."),
        C("image_size", "ImageSize", RULE, "A first estimate of memory use, in KiB or with a unit."),
        C("disk_usage", "DiskUsage", RULE, "A first estimate of disk use, in KiB or with a unit."),
        C("keep_claim_idle", "KeepClaimIdle", EXPRESSION, "Seconds to keep the slot for the user's next job."),
    ],
    "Sharing": [
        C("priority prio", "JobPrio", INTEGER, "The order among the user's own jobs; higher goes first."),
        C("accounting_group AccountingGroup", "AcctGroup", RULE, "The group that is charged."),
        C("accounting_group_user", "AcctGroupUser", RULE, "The name that is charged within the group."),
        C("nice_user NiceUser", "", RULE, "True charges the group `nice-user`."),
        C("concurrency_limits", "ConcurrencyLimits", RULE, "Pool-wide counters that the job uses: `db, solver:2`."),
        C("concurrency_limits_expr", "", RULE, "The same list, from an expression."),
        C("max_materialize", "JobMaterializeLimit", INTEGER, "The most jobs of the cluster to be live at once."),
        C("max_idle materialize_max_idle", "JobMaterializeMaxIdle", INTEGER, "The most of them to be idle at once."),
    ],
    "Policy": [
        C("hold", "JobStatus", RULE, "True queues the job on hold."),
        C("max_retries", "JobMaxRetries", RULE, "How many more times a failed job runs."),
        C("retry_until", "", RULE, "An exit code or an expression that ends the retries."),
        C("success_exit_code", "JobSuccessExitCode", RULE, "The exit code that needs no retry; 0 by default."),
        C("on_exit_remove", "OnExitRemove", RULE, "If false when the job exits, it runs again."),
        C("on_exit_hold", "OnExitHold", EXPRESSION, "If true when the job exits, it is held."),
        C("on_exit_hold_reason", "OnExitHoldReason", EXPRESSION, "The reason for that hold."),
        C("on_exit_hold_subcode", "OnExitHoldSubCode", EXPRESSION, "The subcode for that hold."),
        C("periodic_hold", "PeriodicHold", EXPRESSION, "Holds the job when true."),
        C("periodic_hold_reason", "PeriodicHoldReason", EXPRESSION, "The reason for that hold."),
        C("periodic_hold_subcode", "PeriodicHoldSubCode", EXPRESSION, "The subcode for that hold."),
        C("periodic_release", "PeriodicRelease", EXPRESSION, "Releases a held job when true."),
        C("periodic_remove", "PeriodicRemove", EXPRESSION, "Removes the job when true."),
        C("periodic_vacate", "PeriodicVacate", EXPRESSION, "Evicts a running job when true."),
        C("leave_in_queue", "LeaveJobInQueue", EXPRESSION, "A finished job stays in the queue while this is true."),
        C("allowed_execute_duration", "AllowedExecuteDuration", EXPRESSION, "Seconds that the program may run."),
        C("allowed_job_duration", "AllowedJobDuration", EXPRESSION, "Seconds that a run may take, with transfers."),
        C("kill_sig", "KillSig", SIGNAL, "The signal that asks the job to stop; SIGTERM by default."),
        C("remove_kill_sig", "RemoveKillSig", SIGNAL, "The signal for a removal."),
        C("hold_kill_sig", "HoldKillSig", SIGNAL, "The signal for a hold."),
        C("job_max_vacate_time", "JobMaxVacateTime", EXPRESSION, "Seconds between that signal and SIGKILL."),
        C("max_job_retirement_time", "MaxJobRetirementTime", EXPRESSION, "Shortens the machine's retirement time."),
        C("job_lease_duration", "JobLeaseDuration", RULE, "Seconds that a job runs on without its schedd."),
        C("notification", "JobNotification", RULE, "When to send mail: Never, Complete, Error, Start or Always."),
        C("notify_user", "NotifyUser", TEXT, "Where to send it."),
    ],
    "Starting later": [
        C("deferral_time", "DeferralTime", RULE, "When to start, in seconds since 1970."),
        C("deferral_window cron_window CronWindow", "DeferralWindow", RULE, "Seconds that the start may be late."),
        C(
            "deferral_prep_time cron_prep_time CronPrepTime",
            "DeferralPrepTime",
            RULE,
            "Accepted; a job is matched only when its time has come.",
        ),
        C("cron_minute", "CronMinute", RULE, "Minutes to start at, as in a crontab."),
        C("cron_hour", "CronHour", RULE, "Hours."),
        C("cron_day_of_month", "CronDayOfMonth", RULE, "Days of the month."),
        C("cron_month", "CronMonth", RULE, "Months."),
        C("cron_day_of_week", "CronDayOfWeek", RULE, "Days of the week; 0 and 7 are Sunday."),
    ],
    "Java and parallel jobs": [
        C("jar_files", "JarFiles", TEXT, "JARs for the class path, which travel with the job."),
        C("java_vm_args java_vm_arguments JavaVMArgs", "JavaVMArguments", RULE, "Options for the JVM."),
        C(
            "machine_count node_count MachineCount NodeCount",
            "MinHosts",
            RULE,
            "How many slots a parallel job starts on together.",
        ),
    ],
    "Containers": [
        C("docker_image", "DockerImage", RULE, "An image in a Docker registry."),
        C(
            "docker_network_type",
            "DockerNetworkType",
            TEXT,
            "`none` cuts the container off; otherwise it has the host's network.",
        ),
        C("docker_pull_policy", "DockerPullPolicy", TEXT),
        C(
            "docker_override_entrypoint",
            "DockerOverrideEntrypoint",
            BOOLEAN,
            "Run the executable without the image's entry point.",
        ),
        C("docker_send_credentials", "DockerSendCredentials", BOOLEAN),
        C("container_image", "ContainerImage", RULE, "A SIF file, a directory, or `docker://NAME`."),
        C("container_target_dir", "ContainerTargetDir", TEXT, "Where the working directory appears inside."),
        C("container_service_names", "ContainerServiceNames", RULE),
        C("container_is_common", "ContainerIsCommon", BOOLEAN),
        C("transfer_container", "TransferContainer", BOOLEAN, "False if workers have the SIF file at the same path."),
        C("mount_under_scratch", "MountUnderScratch", TEXT),
    ],
    "Slurm": [
        C("grid_resource", "GridResource", RULE, "`batch slurm`, or `batch slurm user@host` over SSH."),
        C("batch_queue", "BatchQueue", TEXT, "The partition."),
        C("batch_project", "BatchProject", TEXT, "The account that Slurm charges."),
        C("batch_runtime", "BatchRuntime", EXPRESSION, "Slurm's time limit, in seconds."),
        C("batch_extra_submit_args", "BatchExtraSubmitArgs", TEXT, "More options for sbatch."),
    ],
    "Other grids and virtual machines": [
        C("arc_application", "ArcApplication", TEXT),
        C("arc_data_staging", "ArcDataStaging", TEXT),
        C("arc_resources", "ArcResources", TEXT),
        C("arc_rte", "ArcRte", TEXT),
        C("vm_type", "JobVMType", RULE),
        C("vm_memory", "JobVMMemory", RULE),
        C("vm_disk", "VMPARAM_vm_Disk", RULE),
        C("vm_vcpus", "JobVM_VCPUS", INTEGER),
        C("vm_checkpoint", "JobVMCheckpoint", BOOLEAN),
        C("vm_networking", "JobVMNetworking", BOOLEAN),
        C("vm_networking_type", "JobVMNetworkingType", TEXT),
        C("vm_macaddr", "JobVM_MACADDR", TEXT),
        C("vm_no_output_vm", "VMPARAM_No_Output_VM", BOOLEAN),
        C("vm_vnc", "JobVMVNCConsole", BOOLEAN),
    ],
    "Credentials and encryption": [
        C("use_x509userproxy", "", RULE),
        C("x509userproxy", "x509userproxy", PATH),
        C("use_scitokens use_scitoken", "", RULE),
        C("scitokens_file", "ScitokensFile", PATH),
        C("use_oauth_services", "OAuthServicesNeeded", LIST),
        C("aws_access_key_id_file s3_access_key_id_file gs_access_key_id_file", "EC2AccessKeyId", PATH),
        C("aws_secret_access_key_file s3_secret_access_key_file gs_secret_access_key_file", "EC2SecretAccessKey", PATH),
        C("aws_region", "AWSRegion", TEXT),
        C("encrypt_execute_directory", "EncryptExecuteDirectory", BOOLEAN),
        C("encrypt_input_files", "EncryptInputFiles", TEXT),
        C("encrypt_output_files", "EncryptOutputFiles", TEXT),
        C("dont_encrypt_input_files", "DontEncryptInputFiles", TEXT),
        C("dont_encrypt_output_files", "DontEncryptOutputFiles", TEXT),
        C("run_as_owner", "RunAsOwner", BOOLEAN),
        C("load_profile", "LoadProfile", BOOLEAN),
        C("primary_unix_group", "PrimaryUnixGroup", TEXT),
    ],
    "Other transfer and log settings": [
        C("stream_input", "StreamIn", RULE),
        C("output_destination", "OutputDestination", TEXT),
        C("output_directory", "OutputDirectory", PATH),
        C("checkpoint_destination", "CheckpointDestination", TEXT),
        C("transfer_plugins", "TransferPlugins", TEXT),
        C("public_input_files", "PublicInputFiles", LIST),
        C("max_transfer_input_mb", "MaxTransferInputMB", EXPRESSION),
        C("max_transfer_output_mb", "MaxTransferOutputMB", EXPRESSION),
        C("erase_output_and_error_on_restart", "EraseOutputAndErrorOnRestart", BOOLEAN),
        C("skip_if_dataflow", "SkipIfDataflow", BOOLEAN),
        C("copy_to_spool", "", RULE),
        C("remote_initialdir", "RemoteIwd", TEXT),
        C("manifest", "ManifestDesired", BOOLEAN),
        C("manifest_dir", "ManifestDir", TEXT),
        C("log_xml", "UserLogUseXML", BOOLEAN),
        C("submit_event_user_notes", "SubmitEventUserNotes", TEXT),
        C("job_ad_information_attrs", "JobAdInformationAttrs", TEXT),
        C("ulog_execute_attrs", "UserLogExecuteEventAttrs", TEXT),
        C("email_attributes", "EmailAttributes", LIST),
        C("starter_debug", "JobStarterDebug", TEXT),
        C("starter_log", "JobStarterLog", PATH),
    ],
    "Other job settings": [
        C("batch_id", "JobBatchId", QUOTED),
        C("jobset", "JobSetName", QUOTED),
        C("cuda_version", "", RULE),
        C("coresize core_size", "CoreSize", INTEGER),
        C("stack_size", "StackSize", EXPRESSION),
        C("kill_sig_timeout", "KillSigTimeout", INTEGER),
        C("want_graceful_removal", "WantGracefulRemoval", EXPRESSION),
        C("next_job_start_delay", "NextJobStartDelay", EXPRESSION),
        C("noop_job", "IsNoopJob", EXPRESSION),
        C("noop_job_exit_code", "NoopJobExitCode", EXPRESSION),
        C("noop_job_exit_signal", "NoopJobExitSignal", EXPRESSION),
        C("job_machine_attrs", "JobMachineAttrs", TEXT),
        C("job_machine_attrs_history_length", "JobMachineAttrsHistoryLength", INTEGER),
        C("match_list_length", "LastMatchListLength", INTEGER),
        C("want_io_proxy", "WantIOProxy", BOOLEAN),
        C("want_job_networking", "WantJobNetworking", BOOLEAN),
    ],
}

# Families of commands for cloud services, none of them implemented.
CLOUD_PREFIXES = ("ec2_", "gce_", "azure_", "cloud_label_", "xen_")

COMMANDS = {command.name: command for group in GROUPS.values() for command in group}
BY_SPELLING = {spelling.lower(): command for command in COMMANDS.values() for spelling in command.spellings}
