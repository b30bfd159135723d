"""Running the outer machine's tools, and saying what it lacks."""

import os
import shutil
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

PACKAGE_OF_PROGRAM = {
    "dpkg-scanpackages": "dpkg-dev",
    "ip": "iproute2",
    "mmdebstrap": "mmdebstrap",
    "nc": "netcat-openbsd",
    "nsenter": "util-linux",
    "ssh": "openssh-client",
    "systemctl": "systemd",
    "systemd-nspawn": "systemd-container",
}
VM_PACKAGE_OF_PROGRAM = {"mke2fs": "e2fsprogs", "qemu-system-x86_64": "qemu-system-x86"}


class LabError(Exception):
    """A failure whose message names the cause and the next step."""


def require_root() -> None:
    if os.geteuid() != 0:
        raise LabError("the lab makes containers and network namespaces, which only root may do. Run it with sudo.")


def missing_packages(needed: dict[str, str]) -> list[str]:
    return sorted(package for program, package in needed.items() if not shutil.which(program))


def require_packages(needed: dict[str, str]) -> None:
    if missing := " ".join(missing_packages(needed)):
        raise LabError(f"packages are missing. Install them with: apt-get install {missing}")


def install_packages(needed: dict[str, str]) -> None:
    if missing := missing_packages(needed):
        if not shutil.which("apt-get"):
            raise LabError(f"this machine has no apt-get. Install its equivalents of: {' '.join(missing)}")
        run("apt-get", "update")
        run("env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "install", "-y", "--no-install-recommends", *missing)


def run(*command: str | Path) -> str:
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode != 0:
        raise LabError(f"`{' '.join(map(str, command))}` failed:\n{done.stderr[-2000:].strip()}")
    return done.stdout


def succeeds(*command: str | Path) -> bool:
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True).returncode == 0


def wait_until(condition: Callable[[], bool], seconds: float, failure: str) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise LabError(failure)
        time.sleep(0.2)


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
