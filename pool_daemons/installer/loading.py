"""Reads an inventory outside a playbook, with Ansible's own code and our ansible.cfg.

Ansible reads its configuration once, when it is imported, so that happens in a process of its own.
"""

import json
import os
import re
import subprocess
import sys
from typing import Any

from pool_daemons.errors import PoolError
from pool_daemons.installer import PLAYBOOKS
from pool_daemons.installer.places import YAML_SUFFIXES
from pool_daemons.installer.variables import UNRESOLVED

WANTED = re.compile(
    r"(?i)pool_|ansible_(ssh_)?(host|port|user|private_key_file|(common_|extra_)?args|become.*|conn.*)$"
)
PLUGIN_FAILURE = re.compile(r"with '(\w+)' plugin: (?:Failed to parse inventory: )?(.*)")
SECRET = re.compile(r"ansible_\w*pass(word)?")


def load(path: str | os.PathLike[str], inert: bool = False) -> tuple[dict[str, list[str]], dict[str, dict[str, Any]]]:
    """The hosts of each group, and each host's `pool_` and connection variables, templated and without passwords.

    If `inert`, nothing that the inventory names is run: no script, no inventory plugin and no lookup.
    """
    if not os.path.exists(path):
        raise PoolError(f"there is no inventory {path}", "Name a file or a directory.")
    environment = os.environ | {"ANSIBLE_CONFIG": str(PLAYBOOKS / "ansible.cfg"), "ANSIBLE_NOCOLOR": "1"}
    environment["LC_ALL"] = "C.UTF-8"  # Ansible refuses any other encoding
    environment |= {"ANSIBLE_INVENTORY_ENABLED": "yaml,pool_ini,toml"} if inert else {}
    command = [sys.executable, "-P", "-m", __name__, os.path.abspath(path), *(["inert"] if inert else [])]
    child = subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    answer: dict[str, Any]
    answer = json.loads(child.stdout.splitlines()[-1]) if not child.returncode else {"error": child.stderr}
    if "error" in answer:
        reasons = dict(PLUGIN_FAILURE.findall(child.stderr))
        # Each plugin tries the file. For YAML, what the INI plugin says is beside the point.
        is_yaml = "yaml" in reasons and answer["error"].lower().endswith(YAML_SUFFIXES)
        why = reasons.get("yaml" if is_yaml else "pool_ini", answer["error"])
        fix = "Correct it." + (
            " For a dynamic one, lint what `ansible-inventory --list --yaml` prints." if inert else ""
        )
        raise PoolError(f"Ansible cannot read the inventory {path}: {' '.join(why.split())}", fix)
    return answer["groups"], answer["hostvars"]


def _read(path: str, inert: bool) -> dict[str, Any]:
    from ansible import constants
    from ansible.cli import CLI
    from ansible.errors import AnsibleError
    from ansible.inventory.manager import InventoryManager
    from ansible.parsing.dataloader import DataLoader
    from ansible.plugins.loader import init_plugin_loader, lookup_loader
    from ansible.template import Templar
    from ansible.vars.manager import VariableManager

    def templated(variables: dict[str, Any]) -> dict[str, Any]:
        templar, values = Templar(loader, variables), {}
        for name in variables:
            if WANTED.match(name) and not SECRET.fullmatch(name):
                try:
                    values[name] = json.loads(json.dumps(templar.template(variables[name]), default=str))
                except AnsibleError:
                    values[name] = UNRESOLVED if name.lower().startswith("pool_") else None
        return values

    def no_lookup(*arguments: object, **options: object) -> None:
        raise AnsibleError("lookups are off")

    init_plugin_loader()
    if inert:
        lookup_loader.get = no_lookup
    loader = DataLoader()
    try:
        CLI.setup_vault_secrets(loader, vault_ids=constants.DEFAULT_VAULT_IDENTITY_LIST, auto_prompt=False)
        inventory = InventoryManager(loader, [path])
        manager = VariableManager(loader, inventory)
        hostvars = {host.name: templated(manager.get_vars(host=host)) for host in inventory.get_hosts()}
    except AnsibleError as error:
        return {"error": str(error)}
    return {"groups": inventory.get_groups_dict(), "hostvars": hostvars}


if __name__ == "__main__":
    print(json.dumps(_read(sys.argv[1], sys.argv[2:] == ["inert"])))
