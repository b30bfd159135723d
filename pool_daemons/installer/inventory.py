"""The pool as the inventory describes it, checked before any host is contacted."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from pool_daemons.errors import PoolError, did_you_mean
from pool_daemons.installer import variables
from pool_daemons.installer.problems import Problem, refuse
from pool_daemons.keys.certificates import ROLES

# They shape etc/condor_config or the accounts, which are the same everywhere.
POOL_WIDE = (
    "pool_admin_email",
    "pool_dir",
    "pool_domain",
    "pool_gid",
    "pool_personal",
    "pool_port",
    "pool_reserved_uid",
    "pool_root_trust",
    "pool_shared_directory",
    "pool_source",
    "pool_uid",
    "pool_users",
)


@dataclass(frozen=True)
class Host:
    name: str
    roles: list[str]
    settings: variables.Settings
    reached_at: str

    def qualified(self, name: str) -> str:
        domain = self.settings["pool_domain"]
        return (f"{name}.{domain}" if domain and "." not in name else name).lower()

    @property
    def fqdn(self) -> str | None:
        """None if the inventory knows the host by an address alone, so that it keeps the name it has."""
        name = self.settings["pool_hostname"] or self.name
        if self.settings["pool_personal"]:
            return str(name).lower()
        return None if name == "localhost" or variables.is_address(name) else self.qualified(name)


def manager_of(hosts: list[Host]) -> Host:
    return next(host for host in hosts if "manager" in host.roles)


def read(groups: Mapping[str, list[str]], hostvars: Mapping[str, Mapping[str, Any]]) -> list[Host]:
    """The pool's hosts, sorted by name. Raises one PoolError that lists every mistake."""
    problems = [("", error) for error in _group_mistakes(groups)]
    hosts = []
    for name in sorted({name for role in ROLES for name in groups.get(role, [])}):
        own = hostvars[name]
        settings, errors = variables.read(own)
        problems += [(name, error) for error in errors]
        roles = [role for role in ROLES if name in groups.get(role, [])]
        hosts.append(Host(name, roles, settings, own.get("ansible_host", name)))
    refuse(problems)
    refuse(_pool_mistakes(hosts, hostvars))
    return hosts


def _group_mistakes(groups: Mapping[str, list[str]]) -> Iterator[PoolError]:
    for role in ROLES:
        if not groups.get(role):
            lookalike = next((group for group in groups if group != role and did_you_mean(group, [role])), None)
            fix = (
                f"Rename the group {lookalike} to {role}."
                if lookalike
                else "Put a host in it; it may be in others too."
            )
            yield PoolError(f"the group {role} has no host", fix)
    if len(managers := groups.get("manager", [])) > 1:
        yield PoolError(f"a pool has one manager, not {' and '.join(managers)}", "Keep one host in that group.")


def _pool_mistakes(hosts: list[Host], hostvars: Mapping[str, Mapping[str, Any]]) -> Iterator[Problem]:
    manager = manager_of(hosts)
    for host in hosts:
        for name in POOL_WIDE:
            if host.settings.get(name) != manager.settings.get(name):
                yield host.name, PoolError(f"{name} differs from {manager.name}'s", "Set it once, for the group all.")
    names = [user["name"] for user in manager.settings["pool_users"]]
    for name in sorted({name for name in names if names.count(name) > 1 or re.fullmatch("root|condor(-.*)?", name)}):
        yield "", PoolError(f"{name} is in pool_users twice, or is a reserved name", "Delete that entry.")
    if manager.settings["pool_personal"]:
        if len(hosts) > 1 or hostvars[manager.name].get("ansible_connection") != "local":
            yield "", PoolError("a personal pool is this machine alone", "Delete pool_personal, or the other hosts.")
    elif manager.settings["pool_dir"].startswith("~"):
        yield "", PoolError("pool_dir starts with ~, which suits only a personal pool", "Write the whole path.")
