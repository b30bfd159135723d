"""`poolctl salvage`, while the schedd is down. The other daemons and their jobs may run on."""

import os
from argparse import Namespace

from pool_daemons.errors import PoolError
from pool_daemons.poolctl.backup import archive, as_owner
from pool_daemons.schedd.salvage import salvage


def command(options: Namespace) -> int:
    spool = archive.spool_of(archive.installation(options.dir))
    try:
        uid, gid = as_owner.owner_of(spool)
        if uid != os.geteuid():  # so that no link in the spool can mislead root
            os.setgroups([])
            os.setgid(gid)
            os.setuid(uid)
    except OSError as error:
        raise PoolError(f"cannot work in {spool}: {error.strerror}", "Run this as root on the submit host.") from None
    print(*salvage(spool / archive.QUEUE), "Next: condor_on -schedd", sep="\n")
    return 0
