"""Turning nodes on and off."""

import subprocess
from pathlib import Path

from . import access, cgroups, network
from .layout import Node
from .system import LabError, run, succeeds, wait_until

BOOT_SCRIPT = Path(__file__).with_name("boot.sh")
BOOT_SECONDS = 120
EMULATED_BOOT_SECONDS = 600


def boot(node: Node) -> None:
    if cgroups.is_running(node):
        return
    kill(node)
    groups = cgroups.create(node)
    enter = ("setsid", "--fork", "nsenter", f"--net={node.lab.namespace_file}", "unshare", "--mount")
    with node.console.open("a") as console:
        subprocess.run(
            [*enter, "sh", BOOT_SCRIPT, "vm" if node.is_vm else "container", node.name, network.BRIDGE, *groups],
            cwd=node.directory,
            env={"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"},
            stdin=subprocess.DEVNULL,
            stdout=console,
            stderr=console,
            check=True,
        )
    wait_until(lambda: cgroups.is_running(node), 10, f"{node.name} did not start. See {node.console}.")


def wait_for_login(node: Node, condition: str = "true") -> None:
    def logged_in() -> bool:
        if not cgroups.is_running(node):
            raise LabError(f"{node.name} stopped while booting:\n{node.console.read_text(errors='replace')[-1000:]}")
        return succeeds(*access.ssh_command(node, "-o", f"ConnectTimeout={30 if node.is_vm else 3}"), condition)

    seconds = EMULATED_BOOT_SECONDS if node.is_vm else BOOT_SECONDS
    wait_until(logged_in, seconds, f"{node.name} does not answer on {node.address}. See {node.console}.")


def reboot(node: Node) -> None:
    marker = "/run/pool-lab-rebooting"
    run(
        *access.ssh_command(node),
        f"touch {marker} && systemd-run --on-active=0.2 --timer-property=AccuracySec=1ms reboot",
    )
    wait_for_login(node, f"test ! -e {marker}")


def kill(node: Node) -> None:
    """Like pulling the plug: peers hear nothing, and the disk is kept."""
    network.unplug(node)
    cgroups.destroy(node)
