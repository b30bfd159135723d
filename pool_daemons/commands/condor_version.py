"""condor_version: show the version and the platform."""

from __future__ import annotations

import os

from pool_daemons import CONDOR_VERSION
from pool_daemons.commands import cli
from pool_daemons.commands.cli import Arguments, Flag
from pool_daemons.config.detected import ARCHITECTURES, distribution

FLAGS = [
    Flag("a|rch", "", "show only the processor architecture"),
    Flag("o|psys", "", "show only the operating system"),
]


def main() -> int:
    return cli.run(show_version, "condor_version [options]", FLAGS)


def show_version(arguments: Arguments) -> int:
    machine, system = os.uname().machine, distribution()
    platform = {
        "arch": ARCHITECTURES.get(machine, machine),
        "opsys": f"{system['OPSYSNAME']}_{system['OPSYSMAJORVER']}",
    }
    asked = [value for name, value in platform.items() if name in arguments]
    print(*asked or [CONDOR_VERSION, f"$CondorPlatform: {'-'.join(platform.values())} $"], sep="\n")
    return 0
