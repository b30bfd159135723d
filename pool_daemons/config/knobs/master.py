"""The master and procd."""

from pool_daemons.config.knobs import Knob, ignored

KNOBS = [
    Knob("SHUTDOWN_GRACEFUL_TIMEOUT", "1800", "integer", "Seconds after which a graceful stop becomes a fast one."),
    Knob(
        "SHUTDOWN_FAST_TIMEOUT", "300", "integer", "Seconds after which a daemon that was told to stop fast is killed."
    ),
    Knob("PUBLISH_OBITUARIES", "true", "boolean", "Whether CONDOR_ADMIN gets mail when a daemon dies."),
    *ignored(
        "The master starts the daemons that were installed with it.",
        **{
            name: f"$(SBIN)/condor_{name.lower()}"
            for name in ("MASTER", "COLLECTOR", "NEGOTIATOR", "SCHEDD", "SHADOW", "STARTD", "STARTER")
        },
    ),
    *ignored("Ads are sent when they change.", MASTER_UPDATE_INTERVAL="300", COLLECTOR_UPDATE_INTERVAL="900"),
    *ignored(
        "Procd always runs, and only the master's children can reach it.",
        USE_PROCD="true",
        PROCD_ADDRESS="$(RUN)/procd_pipe",
    ),
    *ignored(
        "The master changes no kernel setting or keyring.",
        ENABLE_KERNEL_TUNING="true",
        DISCARD_SESSION_KEYRING_ON_STARTUP="true",
    ),
    *ignored(
        "A daemon is restarted at once, and within a minute if it keeps dying.",
        MASTER_BACKOFF_CONSTANT="9",
        MASTER_BACKOFF_FACTOR="2.0",
        MASTER_BACKOFF_CEILING="3600",
        MASTER_RECOVER_FACTOR="300",
    ),
    *ignored("Jobs' cgroups are made under the master's own, wherever that is allowed.", BASE_CGROUP="htcondor"),
    *ignored("It is not implemented.", "MASTER_ATTRS", OBITUARY_LOG_LENGTH="200"),
]
