"""How ssh and Ansible get into a lab."""

import json
from typing import Any

from .layout import CHECKOUT, Lab, Node
from .system import run, succeeds, write


def ssh_config(lab: Lab, nodes: list[Node]) -> str:
    names = "".join(f"Host {node.name}\n  HostName {node.address}\n" for node in nodes)
    return f"""{names}
# Every connection starts inside the lab's namespace, where only its own nodes can answer.
Host *
  ProxyCommand nsenter --net={lab.namespace_file} nc -n %h %p
  User root
  IdentityFile {lab.ssh_key}
  IdentitiesOnly yes
  StrictHostKeyChecking no
  UserKnownHostsFile {lab.directory}/known_hosts
  LogLevel ERROR
  ServerAliveInterval 5
"""


def inventory(lab: Lab, nodes: list[Node]) -> dict[str, Any]:
    groups: dict[str, Any] = {group: {"hosts": {}} for group in ("manager", "submit", "execute")}
    for node in nodes:
        for group in node.groups:
            groups[group]["hosts"][node.name] = {}
    return {
        "all": {
            "hosts": {node.name: {"ansible_host": node.address, "pool_address": node.address} for node in nodes},
            "children": groups,
            "vars": {
                "ansible_python_interpreter": "/usr/bin/python3",
                "ansible_ssh_common_args": f"-F {lab.ssh_config}",
                # Labs use the same addresses, so they must not share open connections.
                "ansible_control_path_dir": str(lab.ssh_sockets),
            },
        }
    }


def create_key(lab: Lab) -> None:
    lab.directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not lab.ssh_key.exists():
        run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", lab.namespace, "-f", lab.ssh_key)


def publish(lab: Lab) -> None:
    nodes = lab.nodes()
    write(lab.ssh_config, ssh_config(lab, nodes))
    # An address may be a new node's now. ssh notes each key again at its next connection.
    (lab.directory / "known_hosts").unlink(missing_ok=True)
    write(lab.inventory / "hosts.json", json.dumps(inventory(lab, nodes), indent=2) + "\n")
    group_vars = lab.inventory / "group_vars"
    group_vars.unlink(missing_ok=True)
    group_vars.symlink_to(CHECKOUT / "inventories/lab/group_vars")


def ssh_command(node: Node, *options: str) -> list[str]:
    return ["ssh", "-F", str(node.lab.ssh_config), *options, node.name]


def close_connections(lab: Lab) -> None:
    """Ends Ansible's idle connections, which would hang on a node that vanished."""
    for socket in lab.ssh_sockets.glob("*"):
        succeeds("ssh", "-F", lab.ssh_config, "-S", socket, "-O", "stop", "any")
