"""`poolctl salvage`, while the schedd is down. The other daemons and their jobs may run on."""

import os
import subprocess
import sys
from argparse import Namespace

from pool_daemons.errors import PoolError
from pool_daemons.poolctl.backup import archive, as_owner


def command(options: Namespace) -> int:
    spool = archive.spool_of(archive.installation(options.dir))
    words = [sys.executable, "-I", "-m", "pool_daemons.schedd.salvage", str(spool / archive.QUEUE)]
    try:
        uid, gid = as_owner.owner_of(spool)
        if uid == os.geteuid():
            return subprocess.call(words)
        # As the spool's owner, so that no link in it can mislead root.
        return subprocess.call(words, user=uid, group=gid, extra_groups=[], env={}, cwd="/", start_new_session=True)
    except OSError as error:
        raise PoolError(f"cannot work in {spool}: {error.strerror}", "Run this as root on the submit host.") from None
