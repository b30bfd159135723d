"""HTCondor's security presets. Their ALLOW_* lists take effect; proof of identity and encryption are always on."""


def recommended(model: str, pool_identity: str, optional: str) -> str:
    relaxed = "\n".join(f"SEC_{name} = OPTIONAL" for name in optional.split())
    daemons = f"$(1:condor)@* {pool_identity}"
    return f"""
        use SECURITY : Strong
        SECURITY_MODEL = {model}
        {relaxed}
        ALLOW_READ = *
        ALLOW_WRITE = *
        ALLOW_DAEMON = {daemons}
        ALLOW_NEGOTIATOR = {daemons}
        ALLOW_ADMINISTRATOR = {daemons} $(2:root@*) $(3+)
    """


TEMPLATES = {
    "With_Authentication": "SEC_DEFAULT_AUTHENTICATION = required\nSEC_DEFAULT_INTEGRITY = required",
    "Strong": "use SECURITY : With_Authentication\nSEC_DEFAULT_ENCRYPTION = required",
    "FIPS": "use SECURITY : Strong\nFIPS = True\nSEC_DEFAULT_CRYPTO_METHODS = AES,3DES",
    "Host_Based": """
        ALLOW_READ = *
        ALLOW_WRITE = $(FULL_HOSTNAME) $(IPV4_ADDRESS) $(IPV6_ADDRESS)
        ALLOW_DAEMON = $(FULL_HOSTNAME) $(IPV4_ADDRESS) $(IPV6_ADDRESS)
        ALLOW_NEGOTIATOR = $(CONDOR_HOST)
        ALLOW_ADMINISTRATOR = $(CONDOR_HOST)
        ALLOW_NEGOTIATOR_SCHEDD = $(ALLOW_NEGOTIATOR) $(FLOCK_TO)
        ALLOW_READ_COLLECTOR = $(ALLOW_READ) $(FLOCK_FROM)
        ALLOW_READ_STARTD = $(ALLOW_READ) $(FLOCK_FROM)
        ALLOW_WRITE_COLLECTOR = $(ALLOW_WRITE) $(FLOCK_FROM)
        ALLOW_WRITE_STARTD = $(ALLOW_WRITE) $(FLOCK_FROM)
        LEGACY_ALLOW_SEMANTICS = TRUE
    """,
    "User_Based": """
        if $(CondorIsAdmin)
            use SECURITY : Recommended
        else
            use SECURITY : Recommended($(USERNAME))
            ALLOW_WRITE = $(USERNAME)@$(UID_DOMAIN)
        endif
    """,
    "Recommended": "use SECURITY : Recommended_v24_0($(0))",
    "Recommended_v24_0": recommended("24.0", "condor@password", "READ_AUTHENTICATION CLIENT_AUTHENTICATION"),
    "Recommended_v9_0": recommended("9.0", "condor_pool@*", "READ_AUTHENTICATION READ_ENCRYPTION READ_INTEGRITY"),
    "get_htcondor_idtokens": "use SECURITY : Recommended\nTRUST_DOMAIN = $(CONDOR_HOST)",
}
