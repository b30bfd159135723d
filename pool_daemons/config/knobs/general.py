"""Files, directories, names, the network and logs."""

from pool_daemons.config.knobs import Knob, ignored

EXCLUDED_PREFIXES = (".", "#")
EXCLUDED_SUFFIXES = (".pl", ".py", ".sh", "~", ".rpmsave", ".rpmnew", ".dpkg-old", ".dpkg-dist", ".cfsaved")
EXCLUDED_PATTERN = f"^[{''.join(EXCLUDED_PREFIXES)}]|({'|'.join(EXCLUDED_SUFFIXES)})$".replace(".", r"\.")

LOGS = {
    "MASTER": "MasterLog",
    "PROCD": "ProcLog",
    "COLLECTOR": "CollectorLog",
    "NEGOTIATOR": "NegotiatorLog",
    "SCHEDD": "SchedLog",
    "STARTD": "StartLog",
    "GATEWAY": "GatewayLog",
    "CEDAR": "CedarLog",
    "CKPT_SERVER": "CkptServerLog",
}
FACTS = {
    "This host's name, with and without its domain.": "FULL_HOSTNAME HOSTNAME",
    "The best address that NETWORK_INTERFACE allows.": "IP_ADDRESS IPV4_ADDRESS IPV6_ADDRESS IP_ADDRESS_IS_IPV6",
    "Processors on this host.": "DETECTED_CPUS DETECTED_CORES DETECTED_PHYSICAL_CPUS",
    "DETECTED_CPUS, capped by OMP_THREAD_LIMIT and SLURM_CPUS_ON_NODE.": "DETECTED_CPUS_LIMIT",
    "Memory on this host, in MiB.": "DETECTED_MEMORY",
    "The kind of processor.": "ARCH UNAME_ARCH UTSNAME_MACHINE",
    "The Linux distribution.": "OPSYSNAME OPSYSSHORTNAME OPSYSLONGNAME OPSYSMAJORVER OPSYSVER OPSYSANDVER",
    "As uname reports it.": "UNAME_OPSYS UTSNAME_SYSNAME UTSNAME_NODENAME UTSNAME_RELEASE UTSNAME_VERSION",
    "The home directory of the condor account, if there is one.": "TILDE",
    "The process that reads the configuration.": "SUBSYSTEM LOCALNAME USERNAME REAL_UID REAL_GID PID PPID",
    "Whether the reader is that daemon.": "IsMaster IsCollector IsNegotiator IsSchedd IsShadow IsStartd IsStarter",
    "Whether the reader is that kind of command.": "IsTool IsSubmit",
    "Whether the reader is root or condor.": "CondorIsAdmin",
    "The HTCondor version that `if version` compares with.": "CONDOR_VERSION",
}

KNOBS = [
    Knob("LOCAL_CONFIG_FILE", "", "list", "More files to read, or one `command |` whose output is read."),
    Knob("REQUIRE_LOCAL_CONFIG_FILE", "true", "boolean", "Whether a missing LOCAL_CONFIG_FILE is an error."),
    Knob("LOCAL_CONFIG_DIR", "", "list", "Directories whose files are read in order of name."),
    Knob("LOCAL_CONFIG_DIR_EXCLUDE_REGEXP", EXCLUDED_PATTERN, "text", "Names in LOCAL_CONFIG_DIR to skip."),
    Knob("USER_CONFIG_FILE", "user_config", "path", "A file in ~/.condor that is read last, except by root."),
    Knob("AUTO_USE_<NAME>", "", "boolean", "AUTO_USE_ROLE_Submit = true applies `use ROLE : Submit` after all files."),
    Knob("CONFIG_ROOT", "", "macro", "The directory of the first configuration file."),
    Knob("RELEASE_DIR", "", "detected", "Where the software is installed."),
    Knob("LOCAL_DIR", "$(TILDE)", "path", "The parent of this host's working directories."),
    Knob("ETC", "$(RELEASE_DIR)/etc", "path", "The parent of the key directory."),
    Knob("LOG", "$(LOCAL_DIR)/log", "path", "The daemons' logs."),
    Knob("SPOOL", "$(LOCAL_DIR)/spool", "path", "The queue, history, accounts and spooled files."),
    Knob("EXECUTE", "$(LOCAL_DIR)/execute", "path", "Jobs' scratch directories."),
    Knob("LOCK", "$(LOG)", "path", "The master's lock and the daemons' sockets."),
    Knob("RUN", "$(LOCK)", "macro", "A directory for run-time files."),
    Knob("DAEMON_SOCKET_DIR", "auto", "path", "The daemons' sockets; `auto` means $(LOCK)/daemon_sock."),
    *[
        Knob(name, f"$(RELEASE_DIR)/{name.lower()}", "macro", "A directory of the installation.")
        for name in ("BIN", "SBIN", "LIB", "LIBEXEC", "INCLUDE")
    ],
    Knob("SHARE", "", "macro", "A directory of the installation."),
    Knob("DAEMON_LIST", "MASTER", "list", "The daemons to run: MASTER, COLLECTOR, NEGOTIATOR, SCHEDD, STARTD."),
    Knob("PERSONAL_POOL", "false", "boolean", "Makes a master that root started run a personal pool."),
    Knob("CONDOR_HOST", "", "text", "The central manager."),
    Knob("COLLECTOR_HOST", "$(CONDOR_HOST)", "text", "The collector's host, with an optional :port."),
    Knob("COLLECTOR_PORT", "9618", "integer", "The collector's port, where COLLECTOR_HOST gives none."),
    Knob("COLLECTOR_NAME", "My Pool - $(CONDOR_HOST)", "text", "The pool's name."),
    Knob("SHARED_PORT_PORT", "$(COLLECTOR_PORT)", "integer", "The port that this host's master listens on."),
    Knob(
        "NETWORK_INTERFACE",
        "*",
        "list",
        "The address to advertise: an address or interface name, with * as a wildcard.",
    ),
    Knob("BIND_ALL_INTERFACES", "true", "boolean", "If false, listen only on NETWORK_INTERFACE."),
    Knob("NETWORK_HOSTNAME", "", "text", "This host's name, in place of the detected one."),
    Knob("DEFAULT_DOMAIN_NAME", "", "text", "Added to a host name that has no dot."),
    Knob(
        "NO_DNS",
        "false",
        "boolean",
        "Never look up this host's name. With DEFAULT_DOMAIN_NAME, it is made from the address.",
    ),
    Knob("UID_DOMAIN", "$(FULL_HOSTNAME)", "text", "Hosts with the same value share user accounts."),
    Knob("FILESYSTEM_DOMAIN", "$(FULL_HOSTNAME)", "text", "Hosts with the same value share a file system."),
    Knob("CONDOR_ADMIN", "root@$(FULL_HOSTNAME)", "text", "Who gets mail when a daemon dies."),
    Knob("MAIL", "/usr/bin/mail", "path", "The program that sends mail."),
    Knob("EMAIL_DOMAIN", "", "text", "The domain of users' mail addresses, in place of UID_DOMAIN."),
    *[Knob(f"{name}_LOG", f"$(LOG)/{file}", "path", "The daemon's log.") for name, file in LOGS.items()],
    *[
        Knob(f"MAX_{name}_LOG", "$(MAX_DEFAULT_LOG)", "size", "The size at which the log is rotated.")
        for name in LOGS
        if name != "PROCD"
    ],
    Knob("MAX_PROCD_LOG", "1000000", "size", "The size at which the log is rotated."),
    *[Knob(f"MAX_NUM_{name}_LOG", "1", "integer", "How many rotated logs to keep.") for name in LOGS],
    Knob("MAX_DEFAULT_LOG", "10 Mb", "size", "The size at which logs are rotated; 0 means never."),
    Knob("MINUTE", "60", "macro", "Seconds in a minute."),
    Knob("HOUR", "3600", "macro", "Seconds in an hour."),
    Knob("OPSYS", "LINUX", "text", "The operating system."),
    Knob("OPSYSLEGACY", "LINUX", "text", "The operating system."),
    Knob("IsWindows", "false", "macro", "For conditions in files shared with Windows hosts."),
    Knob(
        "COUNT_HYPERTHREAD_CPUS", "true", "boolean", "Whether DETECTED_CPUS counts hardware threads or physical cores."
    ),
    *[Knob(name, "", "detected", summary) for summary, names in FACTS.items() for name in names.split()],
    *ignored(
        "Every daemon is reached through the master's port.",
        "SHARED_PORT_ARGS SHARED_PORT_LOG LOWPORT HIGHPORT IN_LOWPORT IN_HIGHPORT OUT_LOWPORT OUT_HIGHPORT",
        USE_SHARED_PORT="true",
    ),
    *ignored("Daemons talk over TCP only.", UPDATE_COLLECTOR_WITH_TCP="true", WANT_UDP_COMMAND_SOCKET="true"),
    *ignored(
        "The address in use is chosen by NETWORK_INTERFACE.", ENABLE_IPV4="auto", ENABLE_IPV6="auto", PREFER_IPV4="true"
    ),
    *ignored("Nothing is reported outside the pool.", "CONDOR_DEVELOPERS CONDOR_DEVELOPERS_COLLECTOR"),
    *ignored(
        "Shadows and starters write to PROCD_LOG.",
        "MAX_SHADOW_LOG MAX_STARTER_LOG MAX_NUM_SHADOW_LOG MAX_NUM_STARTER_LOG",
        SHADOW_LOG="$(LOG)/ShadowLog",
        STARTER_LOG="$(LOG)/StarterLog",
    ),
    *ignored("Each log has one level of detail.", "ALL_DEBUG <SUBSYS>_DEBUG"),
]
