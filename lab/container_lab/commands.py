"""What each subcommand of lab.py does."""

import os
import shutil
import subprocess
import sys
from argparse import Namespace

from . import access, cgroups, disk, image, network, power
from .layout import CHECKOUT, HEAD, LABS, Lab, Node, node_names
from .system import VM_PACKAGE_OF_PROGRAM, LabError, require_packages


def up(lab: Lab, options: Namespace) -> None:
    nodes = [Node(lab, name) for name in options.nodes or node_names(options.workers)]
    original = lab.node(options.clone) if options.clone else None
    if options.vm:
        require_packages(VM_PACKAGE_OF_PROGRAM)
    access.create_key(lab)
    for node in nodes:
        if node.exists():
            continue
        if original:
            disk.clone(node, original)
        else:
            disk.create(node, image.ensure(options.debian, options.network_tools, options.vm, options.offer))
    network.create(lab)
    access.publish(lab)
    for node in nodes:
        power.boot(node)
    for node in nodes:
        power.wait_for_login(node)
        print(f"{node.name} is up on {node.address}")


def down(lab: Lab, options: Namespace) -> None:
    nodes = [Node(lab, name) for name in options.nodes] or lab.nodes()
    access.close_connections(lab)
    for node in nodes:
        power.kill(node)
        disk.delete(node)
    if lab.nodes():
        access.publish(lab)
        return
    network.destroy(lab)
    if lab.directory.exists():
        shutil.rmtree(lab.directory)


def pool(lab: Lab, options: Namespace) -> None:
    # sudo resets PATH, so look in the checkout's environment too.
    search_path = os.pathsep.join([str(CHECKOUT / ".venv/bin"), os.environ.get("PATH", "")])
    playbook = shutil.which("ansible-playbook", path=search_path)
    if not playbook:
        raise LabError("ansible-playbook is neither in .venv nor on PATH. Install the project as README.md says.")
    up(lab, Namespace(**vars(options), nodes=[], clone=None, network_tools=False, vm=False))
    sys.stdout.flush()
    installed = subprocess.run([playbook, "-i", lab.inventory, "site.yml"], cwd=CHECKOUT).returncode == 0
    command = f"sudo lab/lab.py --lab {lab.name}"
    print(f"Log in:     {command} ssh {HEAD}\nTear down:  {command} down")
    if not installed:
        raise LabError("site.yml failed, as shown above. The nodes are still up.")


def ssh(lab: Lab, options: Namespace) -> None:
    os.execvp("ssh", [*access.ssh_command(lab.node(options.node)), *options.command])


def reboot(lab: Lab, options: Namespace) -> None:
    power.reboot(_running(lab, options.node))


def kill(lab: Lab, options: Namespace) -> None:
    power.kill(lab.node(options.node))
    access.close_connections(lab)


def cut(lab: Lab, options: Namespace) -> None:
    network.set_link(_running(lab, options.node), up=False)
    access.close_connections(lab)


def mend(lab: Lab, options: Namespace) -> None:
    network.set_link(_running(lab, options.node), up=True)


def status(_lab: Lab, _options: Namespace) -> None:
    for directory in sorted(LABS.glob("*")):
        for node in Lab(directory.name).nodes():
            state = "running" if cgroups.is_running(node) else "off"
            print(f"{directory.name:<24} {node.name:<7} {node.address} {state}")


def _running(lab: Lab, name: str) -> Node:
    node = lab.node(name)
    if not cgroups.is_running(node):
        raise LabError(f"{name} is off. Boot it with: lab/lab.py --lab {lab.name} up {name}")
    return node
