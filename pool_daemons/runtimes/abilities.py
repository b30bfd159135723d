"""`condor_starter -classad`: try what this host's jobs may need, and print the attributes that its slots would get."""

import sys

from pool_daemons import config as configuration
from pool_daemons.classad import long_form
from pool_daemons.errors import PoolError
from pool_daemons.jobs.launch import ABILITIES
from pool_daemons.runtimes import containers, java


def show_abilities() -> int:
    try:
        config = configuration.load("STARTER")
        jvm, apptainer = java.read_jvm(config), containers.read_apptainer(config)
    except PoolError as error:
        print(f"ERROR: {error}", file=sys.stderr)
        return 1
    facts = java.checked_facts(jvm) | containers.checked_facts(apptainer)
    if facts["HasJava"]:
        facts |= java.speed_facts(jvm)
    print(long_form([*ABILITIES.items(), *((name, value) for name, value in facts.items() if value)]), end="")
    return 0
