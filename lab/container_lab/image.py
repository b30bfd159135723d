"""Debian root file systems, built on demand and shared read-only by every node."""

import fcntl
import hashlib
import shutil
import sys
from pathlib import Path

from .system import run

CACHE = Path("/var/cache/pool-lab")
SUITES = {"12": "bookworm", "13": "trixie"}
PACKAGES = (
    "systemd,systemd-sysv,dbus,libpam-systemd,openssh-server,sudo,procps,less,"
    "python3,python3-venv,python3-apt,iproute2,iputils-ping,nftables"
)
NETWORK_TOOLS = "ifupdown,isc-dhcp-client,netplan.io,network-manager,firewalld,ufw,nfs-kernel-server"
# Installed but off, so that each node can turn on the one that it is to test.
NETWORK_TOOL_UNITS = ("networking", "NetworkManager", "firewalld", "ufw", "nfs-server")
VM_PACKAGES = "linux-image-cloud-amd64,udev,kmod,e2fsprogs"
PER_HOST_FILES = ("etc/ssh/ssh_host_*", "etc/resolv.conf", "etc/hostname", "var/lib/dbus/machine-id")


def ensure(debian: str, network_tools: bool, vm: bool) -> Path:
    packages = ",".join([PACKAGES, *([NETWORK_TOOLS] if network_tools else []), *([VM_PACKAGES] if vm else [])])
    image = CACHE / f"debian{debian}-{hashlib.sha256(packages.encode()).hexdigest()[:8]}"
    CACHE.mkdir(parents=True, exist_ok=True)
    with image.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not image.exists():
            print(f"Building {image}, once. This takes a minute or two.", file=sys.stderr)
            _build(image, SUITES[debian], packages, NETWORK_TOOL_UNITS if network_tools else ())
    return image


def _build(image: Path, suite: str, packages: str, units_off: tuple[str, ...]) -> None:
    partial = image.with_suffix(".partial")
    if partial.exists():
        # An interrupted build may have left /dev or /proc mounted inside.
        run("rm", "-rf", "--one-file-system", partial)
    options = ("--variant=apt", "--skip=output/dev", f"--include={packages}")
    run("unshare", "--mount", "mmdebstrap", *options, suite, partial)
    for pattern in PER_HOST_FILES:
        for path in partial.glob(pattern):
            path.unlink()
    run("systemctl", f"--root={partial}", "enable", "systemd-networkd")
    for unit in units_off:
        run("systemctl", f"--root={partial}", "disable", unit)
    shutil.move(partial, image)
