"""What a host does."""

TEMPLATES = {
    "CentralManager": "DAEMON_LIST = $(DAEMON_LIST) COLLECTOR NEGOTIATOR",
    "Submit": "DAEMON_LIST = $(DAEMON_LIST) SCHEDD",
    "Execute": "DAEMON_LIST = $(DAEMON_LIST) STARTD",
    "Personal": """
        DAEMON_LIST = MASTER COLLECTOR NEGOTIATOR STARTD SCHEDD
        CONDOR_HOST = 127.0.0.1
        COLLECTOR_HOST = $(CONDOR_HOST):0
        RunBenchmarks = 0
    """,
    **{
        f"get_htcondor_{name}": f"use SECURITY : get_htcondor_idtokens\nuse ROLE : {name.replace('_', '')}"
        for name in ("central_manager", "submit", "execute")
    },
}
