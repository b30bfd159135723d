"""The `pool_` variables: which exist, going by every role's argument_specs, and what they may hold."""

import ipaddress
import re
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

import yaml
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from pool_daemons.errors import did_you_mean
from pool_daemons.installer import PLAYBOOKS
from pool_daemons.installer.problems import Mistake

Settings = dict[str, Any]

LOWEST_USER_ID = 1000  # no job runs under a lower one
LABEL = r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?"
HOST_NAME = (rf"(?i){LABEL}(\.{LABEL})*", "letters, digits, hyphens and dots")
ACCOUNT_NAME = (r"[A-Za-z_][A-Za-z0-9_.-]{0,31}", "up to 32 letters, digits and _.-, starting with a letter")
# These values go into configuration, unit and hosts files, where other characters have a meaning.
SHAPES = {
    "pool_admin_email": (r"\w[\w.+=-]*(@[\w.-]+)?", "one plain mail address"),
    "pool_aliases": HOST_NAME,
    "pool_dir": (r"~?(/[\w.@+-]+)+/?", "a path that starts with / or ~/, made of letters, digits and _.@+-"),
    "pool_domain": HOST_NAME,
    "pool_hostname": HOST_NAME,
    "pool_packages": (r"[A-Za-z0-9]([\w.+-]*[\w+])?", "a package's name"),
    "pool_upgrade_batch": (r"[1-9][0-9]*%?", "a number of hosts, or a share such as 25%"),
    "pool_workgroup": ACCOUNT_NAME,
}
RANGES = {
    "pool_gid": (1, 2**31),
    "pool_job_accounts": (0, 1000),
    "pool_memory_overcommit": (0.01, 100),
    "pool_port": (1, 65535),
    "pool_reserved_uid": (LOWEST_USER_ID, 2**31),
    "pool_uid": (1, 2**31),
}
# Outside a playbook, stands for a value that needs a fact, an extra variable or a vault's password.
UNRESOLVED = "{{ unresolved }}"
KNOB_NAME = r"(?i)(use +)?[a-z_][a-z0-9_.]*"


@cache
def specifications() -> dict[str, Any]:
    return {
        name: option
        for path in sorted(PLAYBOOKS.glob("roles/*/meta/argument_specs.yml"))
        for entry in yaml.safe_load(path.read_text())["argument_specs"].values()
        for name, option in entry.get("options", {}).items()
        if name.startswith("pool_")
    }


@cache
def defaults() -> Settings:
    files = sorted(PLAYBOOKS.glob("roles/*/defaults/main.yml"))
    return {name: value for path in files for name, value in (yaml.safe_load(path.read_text()) or {}).items()}


def read(variables: Mapping[str, Any]) -> tuple[Settings, list[Mistake]]:
    """One host's settings, in their declared types, and what is wrong with them. Defaults stand in for the rest."""
    settings, mistakes = dict(defaults()), []
    for name in [name for name in variables if name.lower().startswith("pool_")]:
        try:
            settings[name] = _typed(name, variables[name])
        except Mistake as mistake:
            mistakes.append(mistake)
    return settings, [*mistakes, *_bad_values(settings)]


def is_address(text: str) -> bool:
    try:
        ipaddress.IPv4Address(text)
    except ValueError:
        return False
    return True


def _typed(name: str, value: object) -> object:
    if name == "pool_password":
        raise Mistake("I03", name, f"{name} is not a variable", "Delete it: the manager makes its own and keeps it.")
    if name not in specifications():
        # The shared prefix would make every name look close to every other.
        close = did_you_mean(name[len("pool_") :], [known.removeprefix("pool_") for known in specifications()])
        fix = close.replace("mean ", "mean pool_") or "docs/install.md lists the variables."
        raise Mistake("I04", name, f"no role reads {name}", fix)
    if value == UNRESOLVED:
        return defaults().get(name, "")
    if value is None:
        raise Mistake("I05", name, f"{name} is empty", "Give it a value or delete it.")
    result = ArgumentSpecValidator({name: specifications()[name]}).validate({name: value})
    if result.error_messages:
        raise Mistake("I05", name, "; ".join(result.error_messages), "See docs/install.md.")
    return result.validated_parameters[name]


def _bad_values(settings: Settings) -> Iterator[Mistake]:
    for name, shape in SHAPES.items():
        values = settings.get(name) or []
        for value in values if isinstance(values, list) else [values]:
            yield from _misshapen(name, name, value, shape)
    for name, (lowest, highest) in RANGES.items():
        if name in settings and not lowest <= settings[name] <= highest:
            yield Mistake("I05", name, f"{name} is {settings[name]}", f"Choose a value from {lowest} to {highest}.")
    for name in "pool_address", "pool_address_gateway", "pool_web_listen":
        if (address := settings.get(name)) and not is_address(address):
            yield Mistake("I05", name, f"{name} is {address!r}", "Write one IPv4 address, such as 192.0.2.10.")
    for name in "pool_gateway_networks", "pool_web_networks":
        for network in settings[name]:
            try:
                ipaddress.IPv4Network(network)
            except ValueError as error:
                yield Mistake("I05", name, f"{name}: {error}", "Write an IPv4 network, such as 192.0.2.0/24.")
    for user in settings["pool_users"]:
        yield from _misshapen("pool_users", "a name in pool_users", user["name"], ACCOUNT_NAME)
        if user["workgroup"]:
            yield from _misshapen("pool_users", f"the workgroup of {user['name']}", user["workgroup"], ACCOUNT_NAME)
        if user["uid"] is not None and user["uid"] < LOWEST_USER_ID:
            cause = f"{user['name']} has uid {user['uid']}, which marks a system account"
            yield Mistake("I05", "pool_users", cause, f"Choose {LOWEST_USER_ID} or more.")
    for knob, value in settings["pool_config"].items():
        keys = ["pool_config", str(knob)]
        if not re.fullmatch(KNOB_NAME, str(knob)):
            yield Mistake("I05", keys, f"{knob!r} in pool_config is not a knob's name", "Write NAME: value.")
        elif isinstance(value, dict) or str(value).rstrip().endswith("\\"):
            cause = f"{knob} in pool_config is a mapping or ends in a backslash"
            yield Mistake("I05", keys, cause, "Give it text or a number.")


def _misshapen(name: str, what: str, value: object, shape: tuple[str, str]) -> Iterator[Mistake]:
    pattern, description = shape
    if not re.fullmatch(pattern, str(value)):
        yield Mistake("I05", name, f"{what} is {value!r}", f"Use {description}.")
