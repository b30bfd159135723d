"""condor_token_revoke: stop tokens from working, on open connections too."""

import os

from pool_daemons.commands import cli
from pool_daemons.commands.cli import Arguments, Flag
from pool_daemons.commands.token_keys import full_identity, issuing
from pool_daemons.config import load
from pool_daemons.disk import sync_path
from pool_daemons.errors import PoolError, did_you_mean
from pool_daemons.keys import ledger
from pool_daemons.wire.claims import is_name

USAGE = """
condor_token_revoke [options] [ID]...

Run it as root on the gateway host. `condor_token_list -issued` shows the ids. Queued jobs are left alone.
"""
FLAGS = [
    Flag("i|dentity", "NAME", "every token issued to this identity so far"),
    Flag("k|ey", "NAME", "delete this signing key, and with it every token that it signed"),
    Flag("f|orce", "", "accept an id that this host has no record of"),
]


def main() -> int:
    return cli.run(condor_token_revoke, USAGE, FLAGS)


def condor_token_revoke(arguments: Arguments) -> int:
    if not (arguments.words or "identity" in arguments or "key" in arguments):
        raise PoolError("say what to revoke", "Give a token's id, -identity NAME or -key NAME.")
    config = load()
    with issuing(config) as issuer:
        holders = {claims.id: claims.identity for claims in ledger.issued(issuer)}
        ids = [known_id(word, holders, "force" in arguments) for word in arguments.words]
        for name in arguments.values("identity"):
            ids += ids_of(full_identity(config, name), holders)
        for key in (keys := dict.fromkeys(arguments.values("key"))):
            if key not in issuer.key_names():
                raise PoolError(f"there is no key named {key}", f"The keys are: {', '.join(issuer.key_names())}.")
        if ids:
            ledger.revoke(issuer, ids)
        for token in ids:
            print(f"Revoked {token} of {holders.get(token, 'an unknown holder')}")
        for key in keys:
            os.unlink(issuer.file(key))
            sync_path(issuer.directory)
            print(f"Deleted the key {key}")
    return 0


def known_id(word: str, holders: dict[str, str], force: bool) -> str:
    if word.lower() in holders:
        return word.lower()
    if not (force and is_name(word)):
        fix = "`condor_token_list -issued` shows the ids; -force revokes one that was issued elsewhere."
        raise PoolError(f"this host has issued no token with the id {word[:80]!r}", fix)
    return word


def ids_of(identity: str, holders: dict[str, str]) -> list[str]:
    if not (ids := [token for token, holder in holders.items() if holder.lower() == identity.lower()]):
        raise PoolError(f"this host has issued no token to {identity}", did_you_mean(identity, list(holders.values())))
    return ids
