"""Keys, accounts, and who may do what."""

from pool_daemons.config.knobs import Knob, ignored

LEVELS = {
    "READ": "query the pool",
    "WRITE": "submit and change jobs",
    "ADMINISTRATOR": "control daemons and priorities",
    "DAEMON": "act as a daemon",
    "NEGOTIATOR": "act as the negotiator",
    "ADVERTISE_MASTER": "advertise a master",
    "ADVERTISE_SCHEDD": "advertise a schedd",
    "ADVERTISE_STARTD": "advertise slots",
}

KNOBS = [
    *[Knob(f"ALLOW_{level}", "", "list", f"If set, only these may {deed}.") for level, deed in LEVELS.items()],
    *[Knob(f"DENY_{level}", "", "list", f"These may not {deed}.") for level, deed in LEVELS.items()],
    *[
        Knob(f"HOST{verb}_{level}", "", "list", f"An old name; its entries are added to {verb}_{level}.")
        for verb in ("ALLOW", "DENY")
        for level in LEVELS
    ],
    Knob("CONDOR_IDS", "", "text", "UID.GID of the account that the daemons use, in place of condor."),
    Knob("QUEUE_SUPER_USERS", "root, condor", "list", "Users who may act on anyone's jobs."),
    Knob("POOL_KEY_DIR", "$(ETC)/keys", "path", "This host's keys and certificates."),
    Knob("POOL_CA_FILE", "$(POOL_KEY_DIR)/ca.pem", "path", "The certificate of the pool's authority."),
    Knob("POOL_CERT_FILE", "$(POOL_KEY_DIR)/host.pem", "path", "This host's certificate."),
    Knob("POOL_KEY_FILE", "$(POOL_KEY_DIR)/host.key", "path", "This host's private key."),
    Knob(
        "POOL_REVOKED_FILE",
        "$(POOL_KEY_DIR)/revoked",
        "path",
        "Serial numbers of certificates that are no longer accepted.",
    ),
    Knob("POOL_SIGNING_KEY_FILE", "$(POOL_KEY_DIR)/ca.key", "path", "The authority's key, on the manager only."),
    Knob(
        "SEC_PASSWORD_FILE", "$(POOL_KEY_DIR)/pool_password", "path", "The password that unlocks the authority's key."
    ),
    Knob(
        "POOL_MAX_CONNECTIONS_PER_PEER",
        "1000",
        "integer",
        "The most that a daemon takes from one user or host, or from one address before they prove who made them.",
    ),
    Knob("POOL_JOB_ACCOUNTS", "", "list", "Accounts reserved for jobs whose owner has none on this worker."),
    Knob("POOL_MIN_JOB_UID", "1000", "integer", "No job runs under a lower uid."),
    Knob("POOL_WORKGROUPS", "", "list", "Each user's workgroup, as user:group."),
    *ignored(
        "Peers always prove who they are, by Unix credentials on one host and by TLS between hosts.",
        "SEC_<NAME>_AUTHENTICATION SEC_<NAME>_AUTHENTICATION_METHODS SEC_<NAME>_NEGOTIATION AUTH_SSL_<NAME>",
    ),
    *ignored(
        "Traffic between hosts is always protected by TLS 1.3.",
        "SEC_<NAME>_ENCRYPTION SEC_<NAME>_INTEGRITY SEC_<NAME>_CRYPTO_METHODS FIPS",
    ),
    *ignored(
        "The pool's authority decides which hosts are trusted.",
        "TRUST_UID_DOMAIN SECURITY_MODEL LEGACY_ALLOW_SEMANTICS",
    ),
    *ignored(
        "Lists for one daemon are written with a prefix, as in STARTD.ALLOW_WRITE.",
        "ALLOW_<NAME>_<SUBSYS> DENY_<NAME>_<SUBSYS>",
    ),
    *ignored(
        "Settings cannot be changed over the network; edit a file and run condor_reconfig.",
        "ALLOW_CONFIG SETTABLE_ATTRS_<NAME> PERSISTENT_CONFIG_DIR",
        ENABLE_RUNTIME_CONFIG="false",
        ENABLE_PERSISTENT_CONFIG="false",
    ),
]
