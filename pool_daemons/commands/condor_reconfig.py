"""condor_reconfig: have daemons read their configuration again."""

from pool_daemons.commands import control
from pool_daemons.commands.cli import Flag


def main() -> int:
    return control.run("reconfig", Flag("full", "", "accepted; has no effect"))
