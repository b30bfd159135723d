"""Restore a backup with its keys, and tell the authority what has been signed and revoked since."""

from pathlib import Path

from pool_daemons.keys import authority
from pool_daemons.poolctl.backup.restore import restore
from pool_daemons.poolctl.installation import Installation
from pool_daemons.poolctl.steps import Result


def step(pool: Installation, check: bool, backup: str, force: bool, certificates: list[str], revoked: str) -> Result:
    """`certificates` and `revoked` are what the pool's hosts hold."""
    said = restore(pool, Path(backup), replace_queue=force, replace_keys=True)
    if authority.exists(pool.key_dir):
        authority.adopt(pool.key_dir, certificates, revoked)
    return {"changed": True, "said": "\n".join(said)}
