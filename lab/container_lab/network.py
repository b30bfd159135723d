"""The lab's bridge. Its namespace has no uplink and no default route, so no packet can leave."""

from .layout import SUBNET, Lab, Node
from .system import run, succeeds

BRIDGE = "br0"


def create(lab: Lab) -> None:
    if lab.namespace_file.exists():
        return
    run("ip", "netns", "add", lab.namespace)
    ip = ("ip", "-n", lab.namespace)
    run(*ip, "link", "set", "lo", "up")
    # Without an address of its own a bridge borrows a port's, which changes as nodes come and go.
    run(*ip, "link", "add", BRIDGE, "address", "02:00:00:00:00:01", "up", "type", "bridge")
    run(*ip, "address", "add", f"{SUBNET}.1/24", "dev", BRIDGE)


def destroy(lab: Lab) -> None:
    if lab.namespace_file.exists():
        run("ip", "netns", "delete", lab.namespace)


def set_link(node: Node, up: bool) -> None:
    run("ip", "-n", node.lab.namespace, "link", "set", node.link, "up" if up else "down")


def unplug(node: Node) -> None:
    # A node that is off has no link to delete.
    succeeds("ip", "-n", node.lab.namespace, "link", "delete", node.link)
