"""On an HTCondor manager: make the signing key, and a token for each other host that allows what its roles need."""

import hashlib
import secrets
from typing import Any

from pool_daemons.keys import files
from pool_daemons.poolctl.installation import Installation
from pool_daemons.poolctl.steps import Result

EVERY_HOST = ["READ", "ADVERTISE_MASTER"]
BY_ROLE = {"submit": "ADVERTISE_SCHEDD", "execute": "ADVERTISE_STARTD"}


def step(pool: Installation, check: bool, members: list[dict[str, Any]], issuer: str) -> Result:
    """Returns the file that has each host's token. No secret is in the result, which Ansible may print."""
    key_file, issued = pool.key_dir / "passwords.d/POOL", pool.key_dir / "issued-tokens"
    changed = not key_file.exists()
    if changed:
        if check:
            return {"changed": True, "files": {}}
        for directory in key_file.parent, issued:
            directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        # HTCondor stops reading at a byte that unscrambles to zero, which no ASCII character does.
        files.write(key_file, secrets.token_urlsafe(48).encode(), files.SECRET)
    # The host's configuration is written later.
    pool.environment |= {
        "CONDOR_CONFIG": "ONLY_ENV",
        "_CONDOR_TRUST_DOMAIN": issuer,
        "_CONDOR_SEC_TOKEN_POOL_SIGNING_KEY_FILE": str(key_file),
    }
    paths = {}
    for member in (member for member in members if "manager" not in member["roles"]):
        levels = [*EVERY_HOST, *(BY_ROLE[role] for role in member["roles"])]
        words = ["-identity", f"pool-host@{member['fqdn']}", *(word for level in levels for word in ("-authz", level))]
        # A token is named after all that went into it, so any change makes a new one.
        path = issued / hashlib.sha256(repr([words, issuer, key_file.read_bytes()]).encode()).hexdigest()
        changed |= not path.exists()
        if not path.exists() and not check:
            files.write(path, pool.run("condor_token_create", *words).encode(), files.SECRET)
        if path.exists():
            paths[member["name"]] = str(path)
    for stale in {*map(str, issued.glob("*"))} - {*paths.values()} if not check else []:
        (issued / stale).unlink()
    return {"changed": changed, "files": paths}
