"""Gathers every part. One that cannot be had is noted, and the others go on."""

import dataclasses
import importlib
import json
import os
import pwd
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pool_daemons.doctor.facts import OWN_SECRET, Account, Boot, Configuration, Facts, Request
from pool_daemons.doctor.probe import (
    boot,
    configuration,
    credentials,
    daemons,
    directories,
    network,
    programs,
    root_logins,
)
from pool_daemons.doctor.probe.reading import with_parents
from pool_daemons.errors import PoolError

TRUSTED_PATHS = """
    POOL_CA_FILE POOL_REVOKED_FILE POOL_TOKEN_KEY_DIR SEC_PASSWORD_DIRECTORY SEC_TOKEN_SYSTEM_DIRECTORY
    POOL_GATEWAY_MAP_FILE POOL_GATEWAY_BAN_FILE POOL_GATEWAY_CA_DIR
"""


def main(request: dict[str, Any]) -> None:
    print("\n" + json.dumps(dataclasses.asdict(gather(Request(**request)))))  # a login script may have printed too


def gather(request: Request) -> Facts:
    facts = Facts(socket.gethostname(), started=time.time(), is_root=os.geteuid() == 0)
    if request.pool_dir:
        with _part(facts, "what it shares with other hosts"):
            survey = importlib.import_module("pool_survey")
            facts.survey = survey.system() | survey.network()
    with _part(facts, "the service's settings"):
        facts.boot = boot.gather()
    with _part(facts, "the configuration"):
        facts.configuration = configuration.gather(request, facts.boot or Boot())
    found = facts.configuration
    facts.roles = request.roles or sorted(found.roles)
    if found.files:
        _gather_installation(facts, found)
        if not found.is_personal:
            _gather_system(facts, found)
    facts.ended = time.time()
    return facts


def _gather_installation(facts: Facts, found: Configuration) -> None:
    with _part(facts, "the programs"):
        facts.programs = programs.gather(found)
    with _part(facts, "the daemons"):
        facts.daemons = daemons.gather(found)
    with _part(facts, "the directories"):
        facts.directories = directories.gather(found)
    with _part(facts, "who can alter the installation"):
        paths = [*found.files, *(os.path.dirname(directory.entry.path) for directory in facts.directories)]
        paths += map(found.text, TRUSTED_PATHS.split())
        facts.guarded = with_parents([*paths, os.path.join(found.text("SBIN"), "condor_master")])
    with _part(facts, "the pool's keys"):
        facts.secrets += credentials.pool_secrets(found)
    with _part(facts, "the keys that sign tokens"):
        facts.secrets += credentials.token_keys(found)
    for directory, is_system in credentials.token_directories(found):
        with _part(facts, "tokens"):
            facts.secrets += credentials.secrets_in(directory, OWN_SECRET, 0 if is_system else os.geteuid())
            facts.tokens += credentials.tokens_in(directory, is_system)


def _gather_system(facts: Facts, found: Configuration) -> None:
    uid = found.text("CONDOR_IDS").partition(".")[0]
    facts.accounts = _accounts(int(uid) if uid.isdecimal() else None)
    with _part(facts, "the other hosts' names and ports"):
        facts.peers = network.recorded_peers(found)
    with _part(facts, "host names"):
        facts.names = network.names(found)
    with _part(facts, "the other hosts' ports"):
        facts.closed_ports = network.closed_ports(found, facts.roles, facts.peers)
    with _part(facts, "logins as root"):
        facts.root_logins = root_logins.gather()
    if not found.is_upstream:
        with _part(facts, "the certificates"):
            facts.certificates = credentials.certificates(found)
            if facts.certificates.has_key and not facts.is_root and facts.certificates.key_fits is None:
                facts.unchecked.append("whether the host's key fits its certificate")


def _accounts(uid: int | None) -> list[Account]:
    users = pwd.getpwall()
    try:  # a directory service may answer for one name, yet list none
        users.append(condor := pwd.getpwnam("condor"))
        uid = condor.pw_uid if uid is None else uid
    except KeyError:
        pass
    wanted = {user.pw_name: user for user in users if user.pw_name == "condor" or user.pw_uid == uid}
    return [Account(name, user.pw_uid, user.pw_gid) for name, user in wanted.items()]


@contextmanager
def _part(facts: Facts, what: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        facts.unchecked.append(f"{what} ({error.filename}: {error.strerror})")
    except ImportError as error:
        facts.unchecked.append(f"{what} (this host's Python has no {error.name})")
    except (PoolError, ValueError, KeyError, TypeError):
        facts.unchecked.append(f"{what} (a setting or file is damaged)")
