"""condor_on: start daemons that were switched off."""

from pool_daemons.commands import control


def main() -> int:
    return control.run("on")
