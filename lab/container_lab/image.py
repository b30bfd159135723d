"""Debian root file systems, built on demand and shared read-only by every node."""

import fcntl
import hashlib
import shlex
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
# Nodes reach no mirror, so the packages on offer, with all that they need, make a small one on their own disk.
MIRROR_HOOK = (
    'mkdir -p "$1/srv/mirror/partial" && cd "$1/srv/mirror" && APT_CONFIG=$MMDEBSTRAP_APT_CONFIG '
    'apt-get install --yes --download-only -o Dir::Cache::Archives="$PWD" {packages} '
    '&& for file in *%*.deb; do mv "$file" "$(echo "$file" | tr -d %)"; done; dpkg-scanpackages . >Packages'
)


def ensure(debian: str, network_tools: bool, vm: bool, offered: str) -> Path:
    packages = ",".join([PACKAGES, *([NETWORK_TOOLS] if network_tools else []), *([VM_PACKAGES] if vm else [])])
    image = CACHE / f"debian{debian}-{hashlib.sha256(f'{packages} {offered}'.strip().encode()).hexdigest()[:8]}"
    CACHE.mkdir(parents=True, exist_ok=True)
    with image.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not image.exists():
            print(f"Building {image}, once. This takes a minute or two.", file=sys.stderr)
            _build(image, SUITES[debian], packages, NETWORK_TOOL_UNITS if network_tools else (), offered)
    return image


def _build(image: Path, suite: str, packages: str, units_off: tuple[str, ...], offered: str) -> None:
    partial = image.with_suffix(".partial")
    if partial.exists():
        # An interrupted build may have left /dev or /proc mounted inside.
        run("rm", "-rf", "--one-file-system", partial)
    options = ["--variant=apt", "--skip=output/dev", f"--include={packages}"]
    if offered:
        options.append(f"--customize-hook={MIRROR_HOOK.format(packages=shlex.join(offered.split(',')))}")
    run("unshare", "--mount", "mmdebstrap", *options, suite, partial)
    if offered:
        (partial / "etc/apt/sources.list").write_text("deb [trusted=yes] file:/srv/mirror ./\n")
    for pattern in PER_HOST_FILES:
        for path in partial.glob(pattern):
            path.unlink()
    run("systemctl", f"--root={partial}", "enable", "systemd-networkd")
    for unit in units_off:
        run("systemctl", f"--root={partial}", "disable", unit)
    shutil.move(partial, image)
