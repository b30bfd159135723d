"""On a gateway: make the first key that signs tokens, and repair the keys' owners and modes."""

import grp
import os
import stat

from pool_daemons.keys import tokens
from pool_daemons.poolctl.installation import Installation
from pool_daemons.poolctl.steps import Result
from pool_daemons.wire.list_files import files_in

DIRECTORY_MODE = 0o750


def step(pool: Installation, check: bool) -> Result:
    directory, group = pool.key_dir / "tokens", grp.getgrnam("condor").gr_gid
    keys = files_in(str(directory))
    if not keys:  # rotation deletes the first key, which must not come back
        return {"changed": check or tokens.create_key(directory, group=group)}
    changed = False
    for path, mode in [(str(directory), DIRECTORY_MODE), *((key, tokens.KEY_MODE) for key in keys)]:
        status = os.stat(path)
        if (status.st_uid, status.st_gid, stat.S_IMODE(status.st_mode)) != (0, group, mode):
            changed = True
            if not check:
                os.chown(path, 0, group)
                os.chmod(path, mode)
    return {"changed": changed}
