"""Each node's control groups: the only handle by which its processes are found and ended."""

import os
from contextlib import suppress
from pathlib import Path

from .layout import Node
from .system import wait_until

ROOT = Path("/sys/fs/cgroup")
V1_HIERARCHIES = {"name=systemd", "memory", "pids", "freezer", "cpu", "cpuacct", "cpu,cpuacct"}


def own_groups(proc_self_cgroup: str, hybrid: bool) -> list[Path]:
    """The caller's groups in the hierarchies that a node needs, the unified one first."""
    unified, others = [], []
    for line in proc_self_cgroup.splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers:
            unified.append((ROOT / "unified" if hybrid else ROOT) / path.lstrip("/"))
        elif controllers in V1_HIERARCHIES:
            others.append(ROOT / controllers.removeprefix("name=") / path.lstrip("/"))
    return unified + others


def create(node: Node) -> list[Path]:
    parents = own_groups(Path("/proc/self/cgroup").read_text(), hybrid=(ROOT / "unified").is_dir())
    groups = [parent / f"{node.lab.namespace}.{node.name}" for parent in parents]
    node.cgroup_list.write_text("".join(f"{group}\n" for group in groups))
    for group in groups:
        group.mkdir(exist_ok=True)
    return groups


def is_running(node: Node) -> bool:
    return any("populated 1" in events.read_text() for events in _unified_file(node, "cgroup.events"))


def freeze(node: Node, frozen: bool) -> None:
    for control in _unified_file(node, "cgroup.freeze"):
        control.write_text(str(int(frozen)))


def destroy(node: Node) -> None:
    for control in _unified_file(node, "cgroup.kill"):
        control.write_text("1")
    wait_until(lambda: not is_running(node), 30, f"{node.name}'s processes do not die. See {node.cgroup_list}.")
    wait_until(lambda: _remove(node), 30, f"the control groups in {node.cgroup_list} cannot be removed.")
    node.cgroup_list.unlink(missing_ok=True)


def _recorded(node: Node) -> list[Path]:
    return [Path(line) for line in node.cgroup_list.read_text().splitlines()] if node.cgroup_list.exists() else []


def _unified_file(node: Node, name: str) -> list[Path]:
    return [group / name for group in _recorded(node)[:1] if group.exists()]


def _remove(node: Node) -> bool:
    for group in _recorded(node):
        for directory, _, _ in os.walk(group, topdown=False):
            with suppress(OSError):  # Busy until the last killed process has gone.
                os.rmdir(directory)
    return not any(group.exists() for group in _recorded(node))
