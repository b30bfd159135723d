"""Who is in the pool, under what name and address, including hosts that cannot be asked just now."""

import re
from collections.abc import Iterator
from typing import Any, TypedDict

from pool_daemons.errors import PoolError
from pool_daemons.installer import variables
from pool_daemons.installer.inventory import Host
from pool_daemons.installer.problems import Mistake, Problem

Survey = dict[str, Any]  # what plugins/modules/pool_survey.py returns

# What a host says of itself goes into the other hosts' files, so it has to have the right shape.
SSH_KEY = r"[\w@.-]+ [\w+/=]+"


class Member(TypedDict):
    name: str
    fqdn: str
    address: str
    roles: list[str]
    names: list[str]  # all that it answers to, the fqdn first
    machine_id: str
    ssh_keys: list[str]


def describe(host: Host, survey: Survey | None, record: Member | None) -> Member:
    """The inventory's word comes first, then the host's own, then the manager's record of an earlier run."""
    known: Survey = survey or dict(record or {})
    fqdn = host.fqdn or host.qualified(known.get("hostname") or known.get("fqdn") or host.name)
    full_names = [fqdn, *map(host.qualified, host.settings["pool_aliases"])]
    return Member(
        name=host.name,
        fqdn=fqdn,
        address=_address(host, survey, record),
        roles=host.roles,
        names=list(dict.fromkeys(form for name in full_names for form in (name, short(name)))),
        machine_id=known.get("machine_id", ""),
        ssh_keys=[key for key in known.get("ssh_keys", []) if re.fullmatch(SSH_KEY, key)],
    )


def as_listed(host: Host) -> Member:
    """What the inventory alone says. It has no names for a host that it lists by address."""
    member = describe(host, None, None)
    if not host.fqdn:
        member["names"] = []
    return member


def short(name: str) -> str:
    return name.partition(".")[0]


def name_clashes(members: list[Member]) -> Iterator[tuple[str, Mistake]]:
    owners: dict[str, str] = {}
    for member in members:
        name = member["name"]
        if not re.fullmatch(variables.HOST_NAME[0], member["fqdn"]):
            cause = f"{member['fqdn']!r} cannot be a host name"
            yield name, Mistake("I05", name, cause, "Set pool_hostname for this host.")
        for what in [*member["names"], member["address"]]:
            if what and (owner := owners.setdefault(what, name)) != name:
                is_address = what == member["address"]
                fix = f"Give each host its own {'pool_address' if is_address else 'pool_hostname and pool_aliases'}."
                yield name, Mistake("I02", "pool_address" if is_address else name, f"{what} is also {owner}'s", fix)


def clashes(members: list[Member], surveys: dict[str, Survey]) -> Iterator[Problem]:
    yield from name_clashes(members)
    owners = {member["address"]: member["name"] for member in reversed(members)}
    for member in members:
        if (name := member["name"]) in surveys and not member["address"]:
            found = ", ".join(surveys[name]["addresses"]) or "none"
            yield name, PoolError(f"it is not clear which address the pool should use ({found})", "Set pool_address.")

    machines: dict[str, str] = {}
    for name, survey in surveys.items():
        machine = repr([survey["boot_id"], survey["machine_id"], survey["addresses"]])
        if (first := machines.setdefault(machine, name)) != name:
            yield name, PoolError(f"this is the same machine as {first}", "List it once, or correct ansible_host.")
        for address in survey["addresses"]:
            wanted_by = owners.get(address, name)
            if wanted_by in surveys and address not in surveys[wanted_by]["addresses"]:
                yield wanted_by, PoolError(f"{name} is using {address}", "Choose another pool_address.")


def _address(host: Host, survey: Survey | None, record: Member | None) -> str:
    if host.settings["pool_personal"]:
        return "127.0.0.1"
    if host.settings.get("pool_address"):
        return str(host.settings["pool_address"])
    recorded = record["address"] if record else ""
    if survey is None:
        return recorded
    own: list[str] = list(filter(variables.is_address, survey["addresses"]))
    likely = [recorded, host.reached_at, survey["routed_address"], *(own if len(own) == 1 else [])]
    return next((address for address in likely if address in own), "")
