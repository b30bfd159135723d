"""The `pool_` variables: which exist, going by every role's argument_specs, and what they may hold."""

import ipaddress
import re
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

import yaml
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from pool_daemons.errors import PoolError, did_you_mean
from pool_daemons.installer import PLAYBOOKS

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


def read(variables: Mapping[str, Any]) -> tuple[Settings, list[PoolError]]:
    """One host's settings, in their declared types and with defaults filled in, and what is wrong with them."""
    names = [name for name in variables if name.lower().startswith("pool_")]
    known = specifications()
    errors = [_unknown(name) for name in names if name not in known]
    given = {name: variables[name] for name in names if name in known}
    errors += [PoolError(f"{name} is empty", "Give it a value or delete it.") for name in given if given[name] is None]
    if errors:
        return {}, errors
    result = ArgumentSpecValidator({name: known[name] for name in given}).validate(given)
    if result.error_messages:
        return {}, [PoolError(message, "See docs/install.md.") for message in result.error_messages]
    settings = defaults() | result.validated_parameters
    return settings, list(_bad_values(settings))


def is_address(text: str) -> bool:
    try:
        ipaddress.IPv4Address(text)
    except ValueError:
        return False
    return True


def _unknown(name: str) -> PoolError:
    if name == "pool_password":
        return PoolError("pool_password is not a variable", "Delete it: the manager makes its own and keeps it.")
    # The shared prefix would make every name look close to every other.
    close = did_you_mean(name[len("pool_") :], [known.removeprefix("pool_") for known in specifications()])
    fix = close.replace("mean ", "mean pool_") or "docs/install.md lists the variables."
    return PoolError(f"no role reads {name}", fix)


def _bad_values(settings: Settings) -> Iterator[PoolError]:
    for name, shape in SHAPES.items():
        values = settings.get(name) or []
        for value in values if isinstance(values, list) else [values]:
            yield from _misshapen(name, value, shape)
    for name, (lowest, highest) in RANGES.items():
        if name in settings and not lowest <= settings[name] <= highest:
            yield PoolError(f"{name} is {settings[name]}", f"Choose a value from {lowest} to {highest}.")
    if (address := settings.get("pool_address")) and not is_address(address):
        yield PoolError(f"pool_address is {address!r}", "Write one IPv4 address, such as 192.0.2.10.")
    for user in settings["pool_users"]:
        yield from _misshapen("a name in pool_users", user["name"], ACCOUNT_NAME)
        if user["workgroup"]:
            yield from _misshapen(f"the workgroup of {user['name']}", user["workgroup"], ACCOUNT_NAME)
        if user["uid"] is not None and user["uid"] < LOWEST_USER_ID:
            yield PoolError(
                f"{user['name']} has uid {user['uid']}, which marks a system account",
                f"Choose {LOWEST_USER_ID} or more.",
            )
    for knob, value in settings["pool_config"].items():
        if not re.fullmatch(KNOB_NAME, str(knob)):
            yield PoolError(f"{knob!r} in pool_config is not a knob's name", "Write NAME: value.")
        elif isinstance(value, dict) or str(value).rstrip().endswith("\\"):
            yield PoolError(f"{knob} in pool_config is a mapping or ends in a backslash", "Give it text or a number.")


def _misshapen(what: str, value: object, shape: tuple[str, str]) -> Iterator[PoolError]:
    pattern, description = shape
    if not re.fullmatch(pattern, str(value)):
        yield PoolError(f"{what} is {value!r}", f"Use {description}.")
