"""The master and procd."""

from pool_daemons.config.knobs import Knob, ignored

KNOBS = [
    Knob(
        "MASTER_BACKOFF_CONSTANT",
        "9",
        "integer",
        "Seconds added to each wait before restarting a daemon that keeps dying.",
    ),
    Knob("MASTER_BACKOFF_FACTOR", "2.0", "number", "How fast that wait grows."),
    Knob("MASTER_BACKOFF_CEILING", "3600", "integer", "The longest such wait, in seconds."),
    Knob(
        "MASTER_RECOVER_FACTOR", "300", "integer", "Seconds of running after which a daemon's failures are forgotten."
    ),
    Knob("SHUTDOWN_GRACEFUL_TIMEOUT", "1800", "integer", "Seconds after which a graceful stop becomes a fast one."),
    Knob(
        "SHUTDOWN_FAST_TIMEOUT", "300", "integer", "Seconds after which a daemon that was told to stop fast is killed."
    ),
    Knob("PUBLISH_OBITUARIES", "true", "boolean", "Whether CONDOR_ADMIN gets mail when a daemon dies."),
    Knob("OBITUARY_LOG_LENGTH", "200", "integer", "Lines of the daemon's log in that mail."),
    Knob("MASTER_ATTRS", "", "list", "Knobs to publish in the master's ad."),
    Knob("BASE_CGROUP", "htcondor", "text", "The cgroup that holds jobs; if empty, cgroups are not used."),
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
]
