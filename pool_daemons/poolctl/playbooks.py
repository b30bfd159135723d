"""`poolctl init` and `deploy`: the packaged playbooks, from any directory."""

import importlib.util
import os
import shutil
import subprocess
import sys
from argparse import Namespace
from pathlib import Path

from pool_daemons.errors import PoolError, did_you_mean

NAMES = ["site", "verify", "add-node", "remove-node", "rename-node", "upgrade", "restore", "uninstall"]
INVENTORY = "inventory.yml"
ANSIBLES_OWN_WARNING = "ignore:DSA is deprecated"


def init(options: Namespace) -> int:
    inventory = options.directory / INVENTORY
    if inventory.exists():
        raise PoolError(f"{inventory} exists already", "Edit it, or name another directory.")
    local, example = (home() / "inventories" / name / "hosts.yml" for name in ("local", "example"))
    try:
        options.directory.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(local, inventory)
        with inventory.open("a") as starter:
            starter.write("\n# For a pool of several hosts, delete the lines above and uncomment those below.\n\n")
            starter.writelines(f"# {line}".rstrip() + "\n" for line in example.read_text().splitlines()[1:])
    except OSError as error:
        raise PoolError(f"cannot write {inventory}: {error.strerror}", "Name a directory of your own.") from None
    print(f"Wrote {inventory}. Next: cd {options.directory} && poolctl deploy")
    return 0


def deploy(options: Namespace) -> int:
    arguments: list[str] = options.passed_on
    name = (
        Path(arguments.pop(0)).name.removesuffix(".yml") if arguments and not arguments[0].startswith("-") else "site"
    )
    if name not in NAMES:
        raise PoolError(f"there is no playbook {name}", did_you_mean(name, NAMES) or f"Use one of {', '.join(NAMES)}.")
    if not any(argument.startswith(("-i", "--inventory")) for argument in arguments):
        if not Path(INVENTORY).exists():
            raise PoolError(f"this directory has no {INVENTORY}", "Write one with `poolctl init .`, or add -i PATH.")
        arguments += ["--inventory", INVENTORY]
    return run(name, arguments)


def run(name: str, arguments: list[str]) -> int:
    environment = os.environ | {"ANSIBLE_CONFIG": str(home() / "ansible.cfg")}
    command = [sys.executable, "-P", "-W", ANSIBLES_OWN_WARNING, "-m", "ansible", "playbook"]
    return subprocess.run([*command, home() / "playbooks" / f"{name}.yml", *arguments], env=environment).returncode


def home() -> Path:
    if not importlib.util.find_spec("ansible"):
        raise PoolError("a pool host has no installer", "Run this on the machine that you install from.")
    from pool_daemons.installer import PLAYBOOKS

    return PLAYBOOKS
