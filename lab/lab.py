#!/usr/bin/env python3
"""A pool's hosts as containers with systemd and sshd on a private bridge. See docs/lab.md."""

import argparse
import os
import sys

from container_lab import commands, system
from container_lab.image import SUITES
from container_lab.layout import Lab

NODE_COMMANDS = {
    "reboot": "reboot a node and wait for it",
    "kill": "pull a node's plug; `up` boots it again with its disk kept",
    "cut": "take a node's link down",
    "mend": "bring a node's link back",
}


def parser() -> argparse.ArgumentParser:
    main = argparse.ArgumentParser(description=__doc__)
    main.add_argument("--lab", default=os.environ.get("POOL_LAB", "pool"), help="default: $POOL_LAB, or pool")
    subcommand = main.add_subparsers(dest="subcommand", required=True).add_parser

    setup = subcommand("setup", help="install the packages that the lab needs on this machine")
    setup.add_argument("--vm", action="store_true", help="also those that `up --vm` needs")
    pool = subcommand("pool", help="start a lab and install the pool on it")
    up = subcommand("up", help="make and boot bare nodes; those that exist keep their disks")
    for starter in (pool, up):
        starter.add_argument("--workers", type=int, default=2, help="how many workers (default: 2)")
        starter.add_argument("--debian", choices=SUITES, default="12", help="release of new nodes (default: 12)")
        starter.add_argument("--offer", default="", metavar="PACKAGE,...", help="what apt can install on new nodes")
    up.add_argument("nodes", nargs="*", help="only these nodes")
    up.add_argument("--clone", metavar="NODE", help="new nodes get a copy of this node's disk")
    up.add_argument("--network-tools", action="store_true", help="add other network managers, firewalls and NFS")
    up.add_argument("--vm", action="store_true", help="new nodes are QEMU machines, with Debian's own kernel")
    subcommand("down", help="delete nodes, or the whole lab").add_argument("nodes", nargs="*")
    subcommand("status", help="list the nodes of every lab")
    ssh = subcommand("ssh", help="log in as root, or run a command")
    ssh.add_argument("node")
    ssh.add_argument("command", nargs=argparse.REMAINDER)
    for name, summary in NODE_COMMANDS.items():
        subcommand(name, help=summary).add_argument("node")
    return main


def main() -> None:
    options = parser().parse_args()
    os.umask(0o022)  # Files made here become the nodes' /etc.
    try:
        lab = Lab(options.lab)
        system.require_root()
        if options.subcommand == "setup":
            system.install_packages(system.PACKAGE_OF_PROGRAM | (system.VM_PACKAGE_OF_PROGRAM if options.vm else {}))
        else:
            system.require_packages(system.PACKAGE_OF_PROGRAM)
            getattr(commands, options.subcommand)(lab, options)
    except system.LabError as error:
        sys.exit(f"lab: {error}")


if __name__ == "__main__":
    main()
