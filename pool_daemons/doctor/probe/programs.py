"""What the installed programs were built for, and whether they run."""

import glob
import os
import platform
import re

from pool_daemons.doctor.facts import Configuration, Programs
from pool_daemons.doctor.probe.reading import head, run

# By ELF's e_machine and class.
ARCHITECTURES = {
    (3, 1): "i386",
    (20, 1): "ppc",
    (21, 2): "ppc64",
    (22, 2): "s390x",
    (40, 1): "arm",
    (62, 2): "x86_64",
    (183, 2): "aarch64",
    (243, 2): "riscv64",
}


def gather(configuration: Configuration) -> Programs:
    master = os.path.join(configuration.text("SBIN"), "condor_master")
    version = os.path.join(configuration.text("BIN"), "condor_version")
    if configuration.is_personal and not os.path.lexists(master):
        master = os.path.join(configuration.text("BIN"), "condor_master")  # a virtual environment has no sbin
    paths = [master, *re.findall(r"^#! *(\S+)", head(master, 256).decode(errors="replace"))]
    paths += glob.glob(os.path.join(glob.escape(os.path.dirname(master)), "condor_*"))
    if not configuration.is_personal:  # whose environment also holds libraries that are none of the pool's business
        release = glob.escape(os.path.join(configuration.text("RELEASE_DIR"), "current"))
        paths += glob.glob(f"{release}/lib/python*/site-packages/**/*.so", recursive=True)
    programs = Programs(platform.machine().replace("ppc64le", "ppc64").replace("i686", "i386"))
    for path in paths:
        if architecture := architecture_of(path):
            programs.built_for.setdefault(architecture, path)
    if not os.access(master, os.X_OK):
        programs.failure = f"{master} is {'not executable' if os.path.exists(master) else 'missing'}"
    elif configuration.is_trusted and configuration.is_complete and (failure := run([version], configuration.path)[1]):
        programs.failure = f"{version} does not run: {failure}"
    return programs


def architecture_of(path: str) -> str:
    """Empty for anything but a compiled program or library."""
    try:
        header = head(path, 20)
    except OSError:
        return ""
    if len(header) < 20 or not header.startswith(b"\x7fELF"):
        return ""
    machine = int.from_bytes(header[18:20], "big" if header[5] == 2 else "little")
    return ARCHITECTURES.get((machine, header[4]), f"ELF machine {machine}")
