"""Which configuration the service finds at boot, and which one login shells are told of."""

import glob
import os
import re
import shlex
from collections.abc import Iterable
from contextlib import suppress
from string import Template

from pool_daemons.config.loader import SYSTEM_FILES
from pool_daemons.doctor.facts import Boot
from pool_daemons.doctor.probe.reading import lines_of, run

SHARED_PROFILES = ("/etc/environment", "/etc/profile", "/etc/profile.d/*sh", "/etc/bash.bashrc", "/etc/bashrc")
OWN_PROFILES = (".profile", ".bash_profile", ".bash_login", ".bashrc", ".zshenv", ".zshrc", ".cshrc", ".tcshrc")
ASSIGNMENT = re.compile(r"""(?:^|;)\s*(?:(?:export\s+)?(\w+)=|setenv\s+(\w+)\s+)("[^"]*"|'[^']*'|[^\s;]*)""")


def gather() -> Boot:
    boot = Boot()
    places = [*SYSTEM_FILES, os.path.expanduser("~condor/condor_config")]
    boot.default_config = next((os.path.realpath(path) for path in places if os.path.exists(path)), "")
    if os.path.isdir("/run/systemd/system"):
        shown, failure = run(["systemctl", "show", "--property=UnitFileState,Environment,EnvironmentFiles", "condor"])
        if not failure:
            boot.unit_state, boot.unit_variable = read_unit(shown)
    homes = [home for name in ("~root", "~condor") if (home := os.path.expanduser(name)) != name]
    profiles = [(path, "") for pattern in SHARED_PROFILES for path in sorted(glob.glob(pattern))]
    for path, home in profiles + [(os.path.join(home, name), home) for home in homes for name in OWN_PROFILES]:
        with suppress(PermissionError):
            if named := config_named_in(lines_of(path), home):
                boot.profiles[path] = os.path.realpath(named)
    return boot


def read_unit(shown: str) -> tuple[str, str]:
    """The unit's state and its CONDOR_CONFIG, from `systemctl show`. A file's value beats the unit's own."""
    properties = [line.partition("=")[::2] for line in shown.splitlines()]
    settings = dict(word.partition("=")[::2] for word in shlex.split(dict(properties).get("Environment", "")))
    named = settings.get("CONDOR_CONFIG", "")
    for name, value in properties:
        if name == "EnvironmentFiles":
            named = config_named_in(lines_of(value.rpartition(" (")[0]), "") or named
    return dict(properties).get("UnitFileState", ""), named and os.path.realpath(named)


def config_named_in(lines: Iterable[str], home: str) -> str:
    """A shell file's CONDOR_CONFIG, without running the file; "" if only running it would tell."""
    variables = {"HOME": home} if home else {}
    for line in lines:
        for name, csh_name, value in ASSIGNMENT.findall(line):
            value = re.sub("^~(?=/)", "$HOME", value).strip("\"'")
            variables[name or csh_name] = Template(value).safe_substitute(variables)[:4096]
    named = os.path.expanduser(variables.get("CONDOR_CONFIG", ""))
    return named if re.fullmatch("/[^$`]*", named) else ""
