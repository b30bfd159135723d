"""The pool as the inventory describes it, checked before any host is contacted."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from pool_daemons.errors import did_you_mean
from pool_daemons.installer import engines, gateway, variables
from pool_daemons.installer.problems import Mistake, refuse
from pool_daemons.keys.certificates import ROLES

REQUIRED_ROLES = ("manager", "submit", "execute")
# They shape etc/condor_config or the accounts, which are the same everywhere.
POOL_WIDE = (
    "pool_admin_email",
    "pool_dir",
    "pool_domain",
    "pool_engine",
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

NEED_ROOT = ("pool_java", "pool_packages", "pool_web")

Groups = Mapping[str, list[str]]
HostVars = Mapping[str, Mapping[str, Any]]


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

    @property
    def serves_page(self) -> bool:
        return self.settings["pool_web"] and "manager" in self.roles

    @property
    def runs_java(self) -> bool:
        return self.settings["pool_java"] and "execute" in self.roles

    @property
    def has_services(self) -> bool:
        return self.serves_page or self.runs_java or not set(self.roles) <= set(REQUIRED_ROLES)


def manager_of(hosts: list[Host]) -> Host:
    return next(host for host in hosts if "manager" in host.roles)


def read(groups: Groups, hostvars: HostVars) -> list[Host]:
    """The pool's hosts, sorted by name. Raises one PoolError that lists every mistake."""
    hosts, mistakes = examine(groups, hostvars)
    refuse(mistakes)
    return hosts


def examine(groups: Groups, hostvars: HostVars) -> tuple[list[Host], list[tuple[str, Mistake]]]:
    """The pool's hosts, and each mistake with the host concerned, or "" for the pool as a whole."""
    mistakes = [("", mistake) for mistake in _group_mistakes(groups)]
    members = {role: set(groups.get(role, [])) for role in ROLES}
    members["submit"] |= members["gateway"]  # a gateway puts its callers' jobs in its own queue
    hosts = []
    for name in sorted(set().union(*members.values())):
        own = hostvars[name]
        settings, own_mistakes = variables.read(own)
        mistakes += [(name, mistake) for mistake in own_mistakes]
        if name in members["gateway"]:
            mistakes += [(name, mistake) for mistake in gateway.mistakes(settings)]
        roles = [role for role in ROLES if name in members[role]]
        hosts.append(Host(name, roles, settings, own.get("ansible_host", name)))
    return hosts, mistakes or list(_pool_mistakes(hosts, hostvars))


def groups_by_host(groups: Groups) -> dict[str, list[str]]:
    """Each host's groups, smallest first, since a child group's variables override its parent's."""
    found: dict[str, list[str]] = {}
    for group in sorted(groups, key=lambda group: (len(groups[group]), group == "all")):
        for host in groups[group]:
            found.setdefault(host, []).append(group)
    return found


def lookalike(role: str, groups: Groups) -> str:
    """A group whose name is probably meant to be `role`."""
    return next((group for group in groups if group != role and did_you_mean(group, [role])), "")


def _group_mistakes(groups: Groups) -> Iterator[Mistake]:
    for role in REQUIRED_ROLES:
        if not groups.get(role) and not (role == "submit" and groups.get("gateway")):
            meant = lookalike(role, groups)
            fix = f"Rename the group {meant} to {role}." if meant else "Put a host in it; it may be in others too."
            yield Mistake("I01", meant or role, f"the group {role} has no host", fix)
    if len(managers := groups.get("manager", [])) > 1:
        cause = f"a pool has one manager, not {' and '.join(managers)}"
        yield Mistake("I01", "manager", cause, "Keep one host in that group.")


def _pool_mistakes(hosts: list[Host], hostvars: HostVars) -> Iterator[tuple[str, Mistake]]:
    manager = manager_of(hosts)
    for host in hosts:
        yield from ((host.name, mistake) for mistake in engines.mistakes(host))
        for name in POOL_WIDE:
            if host.settings.get(name) != manager.settings.get(name):
                cause = f"{name} differs from {manager.name}'s"
                yield host.name, Mistake("I05", name, cause, "Set it once, for the group all.")
    names = Counter(user["name"] for user in manager.settings["pool_users"])
    for name in sorted(name for name in names if names[name] > 1 or re.fullmatch("root|condor(-.*)?", name)):
        cause = f"{name} is in pool_users twice, or is a reserved name"
        yield "", Mistake("I05", "pool_users", cause, "Delete that entry.")
    if manager.settings["pool_personal"]:
        if len(hosts) > 1 or hostvars[manager.name].get("ansible_connection") != "local":
            fix = "Delete pool_personal, or the other hosts."
            yield "", Mistake("I05", "pool_personal", "a personal pool is this machine alone", fix)
        for name in filter(manager.settings.get, NEED_ROOT):
            fix = f"Delete it, and {'run `poolctl web`' if name == 'pool_web' else 'install the packages'} yourself."
            yield "", Mistake("I05", name, f"{name} needs root, which a personal pool does without", fix)
        if "gateway" in manager.roles:
            yield (
                "",
                Mistake("I01", "gateway", "a personal pool serves this machine alone", "Delete the group gateway."),
            )
    elif manager.settings["pool_dir"].startswith("~"):
        cause = "pool_dir starts with ~, which suits only a personal pool"
        yield "", Mistake("I05", "pool_dir", cause, "Write the whole path.")
