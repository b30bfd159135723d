"""The door for HTCondor's own clients."""

from pool_daemons.config.knobs import Knob

KNOBS = [
    Knob("POOL_CEDAR", "true", "boolean", "Whether the pool's port also serves HTCondor's own tools and bindings."),
    Knob(
        "POOL_CEDAR_READERS",
        "",
        "list",
        "Addresses and networks outside the pool whose HTCondor clients may list jobs and machines anonymously.",
    ),
    Knob(
        "POOL_CEDAR_REMOTE_TOKENS",
        "false",
        "boolean",
        "Whether HTCondor's clients on other hosts may use a token. Set it only on a network that you trust.",
    ),
    Knob("SCHEDD_ADDRESS_FILE", "$(SPOOL)/.schedd_address", "path", "Where HTCondor's clients find the local schedd."),
    Knob("SCHEDD_HOST", "", "text", "Read by HTCondor's tools only. It makes their condor_history ask the schedd."),
]
