"""The pool's hosts and how to log in to them, for tools that do without a playbook."""

import os
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ansible.module_utils.parsing.convert_bool import boolean

from pool_daemons.installer import inventory, loading, members


@dataclass(frozen=True)
class Host(inventory.Host):
    """Also has `name`, `fqdn`, `roles`, `reached_at`, and `settings`: every `pool_` variable, with its default."""

    address: str  # pool_address, or "" where the inventory leaves it to the host
    names: list[str]  # what every host's /etc/hosts should call it
    groups: list[str]
    is_local: bool
    ssh_port: int | None
    ssh_user: str | None
    ssh_key: str | None
    ssh_options: list[str]  # words of an ssh command line, such as ["-F", "ssh_config"]
    become: bool  # whether to use sudo where the login is not root


def read_hosts(inventory_path: str | os.PathLike[str]) -> list[Host]:
    """Sorted by name. Raises PoolError if the inventory cannot be read or has mistakes."""
    groups, hostvars = loading.load(inventory_path)
    groups_of = inventory.groups_by_host(groups)
    return [_with_login(host, groups_of[host.name], hostvars[host.name]) for host in inventory.read(groups, hostvars)]


def _with_login(host: inventory.Host, groups: list[str], variables: Mapping[str, Any]) -> Host:
    def either(name: str) -> Any:
        return variables.get(f"ansible_ssh_{name}", variables.get(f"ansible_{name}"))

    member = members.as_listed(host)
    options = " ".join(variables.get(f"ansible_ssh_{name}") or "" for name in ("args", "common_args", "extra_args"))
    return Host(
        host.name,
        host.roles,
        host.settings,
        reached_at=str(either("host") or host.name),
        address=member["address"],
        names=member["names"],
        groups=groups,
        is_local=variables.get("ansible_connection") == "local",
        ssh_port=int(either("port")) if either("port") else None,
        ssh_user=either("user"),
        ssh_key=either("private_key_file"),
        ssh_options=shlex.split(options),
        become=boolean(variables.get("ansible_become", not host.settings["pool_personal"]), strict=False),
    )
