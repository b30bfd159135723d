"""Make this host's key if it needs one, and return a request to sign it."""

from pool_daemons.keys import host
from pool_daemons.poolctl.installation import Installation
from pool_daemons.poolctl.steps import Result


def step(pool: Installation, check: bool, name: str) -> Result:
    changed = host.needs_key(pool.key_dir, name)
    if changed:
        if check:
            return {"changed": True}
        host.create_key(pool.key_dir)
    return {"changed": changed, "request": host.signing_request(pool.key_dir)}
