"""condor_token_create: issue a token, or make a new signing key."""

import os
import sys
from pathlib import Path

from pool_daemons.commands import cli
from pool_daemons.commands.cli import Arguments, Flag
from pool_daemons.commands.token_keys import full_identity, issuing
from pool_daemons.config import Config, load
from pool_daemons.disk import is_there
from pool_daemons.errors import PoolError
from pool_daemons.keys import files, ledger, tokens
from pool_daemons.keys.mapping import IDENTITY, Mapping
from pool_daemons.wire.address import runs_here
from pool_daemons.wire.claims import LEVELS, SCOPE_PREFIX, is_name
from pool_daemons.wire.wallet import user_path

USAGE = """
condor_token_create -identity NAME [options]
       condor_token_create -new-key NAME

Run it as root on the gateway host. Whoever holds the token can act as NAME, so send it privately.
"""
FLAGS = [
    Flag("i|dentity", "NAME", "whom it is for; UID_DOMAIN is added to a name with no @"),
    Flag("a|uthz", "LEVEL", "READ to follow jobs, or WRITE (the default) to submit them and fetch output too"),
    Flag("l|ifetime", "SECONDS", "how long it lasts, in place of POOL_TOKEN_LIFETIME; -1 is for ever"),
    Flag("k|ey", "NAME", "sign with this key, in place of the newest"),
    Flag("t|oken", "FILE", "save it under this name in your own token directory, in place of printing it"),
    Flag("n|ew-key", "NAME", "make a signing key, for the tokens issued from now on"),
    Flag("d|ebug", "", "accepted; has no effect"),
]
LONGEST_LIFETIME = 100 * 365 * 86400


def main() -> int:
    return cli.run(condor_token_create, USAGE, FLAGS)


def condor_token_create(arguments: Arguments) -> int:
    if arguments.words or not (arguments.value("identity") or "new-key" in arguments):
        raise PoolError("say whom the token is for", "Write -identity NAME.")
    config = load()
    with issuing(config) as issuer:
        if "new-key" in arguments:
            make_key(config, issuer, name := arguments.value("new-key"))
            print(f"Made the key {name}. Older keys work until condor_token_revoke -key deletes them.", file=sys.stderr)
        if "identity" in arguments:
            issue(arguments, config, issuer)
    return 0


def make_key(config: Config, issuer: tokens.Issuer, name: str) -> None:
    host_key = Path(config.text("POOL_KEY_FILE"))  # the daemons read it through their group
    if not tokens.create_key(Path(issuer.directory), name, host_key.stat().st_gid if is_there(host_key) else -1):
        raise PoolError(f"there is already a key named {name}", "Choose another name.")


def issue(arguments: Arguments, config: Config, issuer: tokens.Issuer) -> None:
    identity = full_identity(config, arguments.value("identity"))
    if not is_name(identity) or not IDENTITY.fullmatch(identity) or set(identity) & set('"*'):
        raise PoolError(f"{identity[:300]!r} cannot be an identity", "Write it like an e-mail address.")
    levels, lifetime = chosen_levels(arguments), chosen_lifetime(arguments, config)
    destination = chosen_file(config, arguments.value("token")) if "token" in arguments else None
    if not issuer.key_names():
        make_key(config, issuer, tokens.FIRST_KEY)
    newest = max(issuer.key_names(), key=lambda name: os.stat(issuer.file(name)).st_mtime_ns)
    key = arguments.value("key") or config.text("SEC_TOKEN_ISSUER_KEY") or newest
    token = issuer.create(identity, levels, lifetime, key, pool_authority(config))
    ledger.record(issuer, token)
    if destination:
        destination.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        files.write(destination, token.encode() + b"\n", files.SECRET)
    else:
        print(token)
    warn_of_refusal(config, identity)


def warn_of_refusal(config: Config, identity: str) -> None:
    personal = config.boolean("PERSONAL_POOL", False)
    try:
        if not personal and not runs_here(config, "gateway"):
            raise PoolError("this host is not a gateway, and no other has its keys")
        Mapping(config, personal).account_of(identity)
    except PoolError as error:
        print(f"WARNING: {error.cause}, so the token will be refused for now.", file=sys.stderr)


def chosen_levels(arguments: Arguments) -> list[str]:
    typed = " ".join(arguments.values("authz")).replace(",", " ").split() if "authz" in arguments else LEVELS
    levels = [word.removeprefix(SCOPE_PREFIX).upper() for word in typed]
    if not levels or not set(levels) <= set(LEVELS):
        raise PoolError("a token's scope is READ or WRITE", "Daemons and administrators do not use tokens here.")
    return sorted(set(levels))


def chosen_lifetime(arguments: Arguments, config: Config) -> int | None:
    seconds = arguments.integer("lifetime", config.integer("POOL_TOKEN_LIFETIME"))
    if seconds != -1 and not 0 < seconds <= LONGEST_LIFETIME:
        raise PoolError(f"a token cannot last {seconds} seconds", "Give 1 or more, or -1 for one that never expires.")
    return None if seconds == -1 else seconds


def chosen_file(config: Config, name: str) -> Path:
    path = Path(user_path(config, "SEC_TOKEN_DIRECTORY"), name)
    if not name or "/" in name or name.startswith("."):
        raise PoolError("-token takes a plain file name", "To save it elsewhere, redirect the output.")
    if is_there(path):
        raise PoolError(f"{path} already exists", "Delete it, or choose another name.")
    return path


def pool_authority(config: Config) -> str:
    """The body of its PEM file. A personal pool has none."""
    path = Path(config.text("POOL_CA_FILE"))
    return "".join(path.read_text().split("-----")[2].split()) if is_there(path) else ""
