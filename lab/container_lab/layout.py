"""Names, addresses and paths of a lab and its nodes."""

import re
from dataclasses import dataclass
from pathlib import Path

from .system import LabError

CHECKOUT = Path(__file__).resolve().parents[2]
LABS = Path("/var/lib/pool-lab")
SUBNET = "192.168.56"
HEAD = "c-head"
HEAD_OCTET = 210
MAX_WORKERS = 40


def node_names(workers: int) -> list[str]:
    if not 0 <= workers <= MAX_WORKERS:
        raise LabError(f"a lab has 0 to {MAX_WORKERS} workers, not {workers}.")
    return [HEAD, *(f"c-wn{number}" for number in range(1, workers + 1))]


@dataclass(frozen=True)
class Lab:
    name: str

    def __post_init__(self) -> None:
        # The name becomes part of socket paths, which are short, and of a directory that `down` deletes.
        if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,23}", self.name):
            raise LabError(f"{self.name!r} cannot name a lab. Use up to 24 lower-case letters, digits, - and _.")

    @property
    def directory(self) -> Path:
        return LABS / self.name

    @property
    def namespace(self) -> str:
        return f"pool-lab-{self.name}"

    @property
    def namespace_file(self) -> Path:
        return Path("/run/netns", self.namespace)

    @property
    def ssh_config(self) -> Path:
        return self.directory / "ssh_config"

    @property
    def ssh_key(self) -> Path:
        return self.directory / "id_ed25519"

    @property
    def ssh_sockets(self) -> Path:
        return self.directory / "sockets"

    @property
    def inventory(self) -> Path:
        return self.directory / "inventory"

    def nodes(self) -> list[Node]:
        return [node for name in node_names(MAX_WORKERS) if (node := Node(self, name)).exists()]

    def node(self, name: str) -> Node:
        node = Node(self, name)
        if not node.exists():
            raise LabError(f"lab {self.name} has no {name}. Make it with: lab/lab.py --lab {self.name} up {name}")
        return node


@dataclass(frozen=True)
class Node:
    lab: Lab
    name: str

    def __post_init__(self) -> None:
        if self.name not in node_names(MAX_WORKERS):
            raise LabError(f"{self.name!r} is not a node. Nodes are {HEAD} and c-wn1 to c-wn{MAX_WORKERS}.")

    @property
    def address(self) -> str:
        return f"{SUBNET}.{HEAD_OCTET + node_names(MAX_WORKERS).index(self.name)}"

    @property
    def groups(self) -> tuple[str, str]:
        return ("manager", "submit") if self.name == HEAD else ("execute", "submit")

    @property
    def link(self) -> str:
        """The bridge's end of the node's cable, as systemd-nspawn names it."""
        return f"vb-{self.name}"

    @property
    def directory(self) -> Path:
        return self.lab.directory / "nodes" / self.name

    @property
    def image(self) -> Path:
        return self.directory / "image"

    @property
    def disk(self) -> Path:
        """What the node has changed in its image."""
        return self.directory / "disk"

    @property
    def console(self) -> Path:
        return self.directory / "console.log"

    @property
    def cgroup_list(self) -> Path:
        return self.directory / "cgroups"

    @property
    def is_vm(self) -> bool:
        return (self.image / "vmlinuz").is_symlink()

    def exists(self) -> bool:
        return self.image.is_symlink()
