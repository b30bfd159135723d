"""condor_restart: stop daemons and start them again."""

from pool_daemons.commands import control


def main() -> int:
    return control.run("restart", *control.MANNERS)
