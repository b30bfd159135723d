"""condor_off: stop daemons."""

from pool_daemons.commands import control


def main() -> int:
    return control.run("off", *control.MANNERS)
