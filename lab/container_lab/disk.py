"""A node's disk: fresh, or a copy of another node's."""

import shutil
import uuid
from pathlib import Path

from . import cgroups
from .layout import Node
from .system import LabError, run, write


def create(node: Node, image: Path) -> None:
    _start_empty(node)
    etc = node.disk / "etc"
    write(etc / "hostname", f"{node.name}\n")
    # The loopback entry for the host's own name is what Debian's installer leaves.
    write(etc / "hosts", f"127.0.0.1\tlocalhost\n127.0.1.1\t{node.name}\n::1\tlocalhost ip6-localhost ip6-loopback\n")
    write(etc / "machine-id", f"{uuid.uuid4().hex}\n")
    (etc / "ssh").mkdir()
    run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", node.name, "-f", etc / "ssh/ssh_host_ed25519_key")
    write(node.disk / "root/.ssh/authorized_keys", node.lab.ssh_key.with_suffix(".pub").read_text())
    (node.disk / "root").chmod(0o700)
    _finish(node, image)


def clone(node: Node, original: Node) -> None:
    """Only the address differs: the hostname, machine id and every key are the original's."""
    if original.is_vm:
        raise LabError(f"{original.name} is a virtual machine, and only containers can be cloned.")
    _start_empty(node)
    cgroups.freeze(original, True)
    try:
        run("cp", "--archive", original.disk, node.disk)
    finally:
        cgroups.freeze(original, False)
    _finish(node, original.image.resolve())


def delete(node: Node) -> None:
    if node.directory.exists():
        shutil.rmtree(node.directory)


def _start_empty(node: Node) -> None:
    delete(node)
    for name in ("root", "work"):
        (node.directory / name).mkdir(parents=True)


def _finish(node: Node, image: Path) -> None:
    # The name must sort before systemd's own 80-container-host0.network.
    network = f"[Match]\nName=host0 eth0\n\n[Network]\nAddress={node.address}/24\n"
    write(node.disk / "etc/systemd/network/70-lab.network", network)
    node.image.symlink_to(image)
