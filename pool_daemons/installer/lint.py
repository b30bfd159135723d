"""The inventory's mistakes, and those of the configuration that it gives each host, as findings with a place."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from ipaddress import IPv4Address, IPv4Network

from pool_daemons.errors import PoolError, did_you_mean
from pool_daemons.installer import inventory, knobs, loading, members, variables
from pool_daemons.installer.inventory import Groups, Host, HostVars
from pool_daemons.installer.places import Mention, Places
from pool_daemons.installer.problems import Mistake
from pool_daemons.keys.certificates import ROLES
from pool_daemons.lint import lint_config_text
from pool_daemons.lint.findings import Finding
from pool_daemons.lint.rule import ERROR, WARNING

USUAL_PREFIX = 24
# Hosts behind one address differ in one of these.
ROUTE_TO_A_HOST = (
    "ansible_port",
    "ansible_ssh_port",
    "ansible_ssh_args",
    "ansible_ssh_common_args",
    "ansible_ssh_extra_args",
)


def lint_inventory(path: str | os.PathLike[str]) -> list[Finding]:
    """`path` is a file or a directory. The group_vars and host_vars beside a file are read too."""
    places = Places([os.fspath(path)])
    if places.syntax_errors:
        return [_at(place, "I06", problem, "Correct the YAML.") for place, problem in places.syntax_errors]
    try:
        linter = Linter(places, *loading.load(path, inert=True))
    except PoolError as error:
        return [_at(places.top, "I06", error.cause, error.fix)]
    findings = linter.inventory()
    if not linter.mistakes:
        findings += linter.configuration(
            {host.name: knobs.as_lines(host.settings["pool_config"]) for host in linter.hosts}
        )
    return in_order(findings)


def in_order(findings: Iterable[Finding]) -> list[Finding]:
    """What a group gives to many hosts is reported once."""
    return sorted(set(findings), key=lambda finding: (finding.path, finding.line, finding.column, str(finding)))


class Linter:
    def __init__(self, places: Places, groups: Groups, hostvars: HostVars) -> None:
        self.places = places
        self.groups = groups
        self.hostvars = hostvars
        self.groups_of = inventory.groups_by_host(groups)
        self.hosts, self.mistakes = inventory.examine(groups, hostvars)

    def inventory(self) -> list[Finding]:
        misnamed = {host for host, mistake in self.mistakes if mistake.keys[0] in ("pool_domain", "pool_hostname")}
        listed = [members.as_listed(host) for host in self.hosts if host.name not in misnamed]
        errors = [*self.mistakes, *members.name_clashes(listed), *self._shared_logins()]
        doubts = [*self._misspelt_groups(), *_outside_the_network(self.hosts)]
        return in_order(
            [
                *(self._place(host, mistake, ERROR) for host, mistake in errors),
                *(self._place(host, mistake, WARNING) for host, mistake in doubts),
                *self._unread_files(),
                *self._clear_secrets(),
            ]
        )

    def configuration(self, texts: dict[str, str]) -> list[Finding]:
        """`texts` has the configuration of some hosts. A finding points at the knob in pool_config that caused it."""
        lint = cache(lint_config_text)
        findings = []
        for host in self.hosts:
            text = texts.get(host.name, "")
            own = dict(
                zip(
                    knobs.as_lines(host.settings["pool_config"]).splitlines(), host.settings["pool_config"], strict=True
                )
            )
            for found in lint(text, "condor_config", host.settings["pool_engine"]) if text else []:
                line = text.splitlines()[found.line - 1]
                # pool_config is meant to override what the installer writes.
                if found.rule != "C09":
                    keys = ["pool_config", own[line]] if line in own else ["pool_config"]
                    cause = found.cause if line in own else f"in the installer's line `{line}`: {found.cause}"
                    findings.append(self._place(host.name, Mistake(found.rule, keys, cause, found.fix), found.severity))
        return in_order(findings)

    def _place(self, host: str, mistake: Mistake, severity: str) -> Finding:
        owners = [host, *self.groups_of[host]] if host else []
        return _at(self.places.find(mistake.keys, owners), mistake.rule, mistake.cause, mistake.fix, severity)

    def _shared_logins(self) -> Iterator[tuple[str, Mistake]]:
        owners: dict[str, str] = {}
        for host in self.hosts:
            login = repr([host.reached_at, *map(self.hostvars[host.name].get, ROUTE_TO_A_HOST)])
            if host.reached_at and (owner := owners.setdefault(login, host.name)) != host.name:
                cause = f"{host.reached_at} is also {owner}'s"
                yield host.name, Mistake("I02", "ansible_host", cause, "Give each host its own ansible_host.")

    def _misspelt_groups(self) -> Iterator[tuple[str, Mistake]]:
        for role in ROLES:
            meant = inventory.lookalike(role, self.groups)
            if meant and not self.groups.get(role) and role not in inventory.REQUIRED_ROLES:
                yield "", Mistake("I01", meant, f"the group {meant} installs nothing", f"Did you mean {role}?")

    def _unread_files(self) -> Iterator[Finding]:
        for path, (directory, owner) in self.places.variable_files.items():
            if directory == "group_vars" and owner not in self.groups and (fix := did_you_mean(owner, [*self.groups])):
                cause = f"there is no group {owner}, so this file is not read"
                yield Finding("I01", str(path), 1, 1, cause, fix, WARNING)

    def _clear_secrets(self) -> Iterator[Finding]:
        for name in filter(loading.SECRET.fullmatch, self.places.by_name):
            for mention in self.places.by_name[name]:
                if mention.plain_value and "{{" not in mention.plain_value:
                    fix = "Encrypt it with `ansible-vault encrypt_string`, or have Ansible ask for it."
                    yield _at(mention, "I03", f"{name} is in clear text", fix, WARNING)


def _outside_the_network(hosts: list[Host]) -> Iterator[tuple[str, Mistake]]:
    """One host alone on a network, when the others share one, is usually a slip of the finger."""
    networks = {
        host.name: IPv4Network((address, host.settings["pool_address_prefix"] or USUAL_PREFIX), strict=False)
        for host in hosts
        if variables.is_address(address := host.settings.get("pool_address", ""))
        and 0 <= host.settings["pool_address_prefix"] <= 32
    }
    sizes = Counter(networks.values()).most_common()
    if len(sizes) != 2 or sizes[0][1] == 1 or sizes[1][1] > 1:
        return
    (usual, _), (odd, _) = sizes
    for host in hosts:
        address = host.settings.get("pool_address", "")
        is_routed = host.settings["pool_address_gateway"]
        if networks.get(host.name) == odd and IPv4Address(address) not in usual and not is_routed:
            cause = f"{address} is outside {usual}, where the other hosts are"
            fix = "Correct it, or set pool_address_gateway if a router joins the two networks."
            yield host.name, Mistake("I02", "pool_address", cause, fix)


def _at(place: Mention, rule: str, cause: str, fix: str, severity: str = "") -> Finding:
    return Finding(rule, place.path, place.line, place.column, cause, fix, severity)
