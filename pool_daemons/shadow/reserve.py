"""Users' files share the spool's disk with the queue, which must always have room to be written."""

import errno
import os
from collections.abc import Iterable, Iterator

from pool_daemons.transfer.records import TransferError

MOST_KEPT_BYTES = 256 << 20
MOST_KEPT_SHARE = 0.1


def leaving_room(chunks: Iterable[bytes]) -> Iterator[bytes]:
    for chunk in chunks:
        disk = os.statvfs(b".")  # procd starts a shadow in its part of the spool
        kept = min(MOST_KEPT_BYTES, disk.f_blocks * disk.f_frsize * MOST_KEPT_SHARE)
        if kept and disk.f_bavail * disk.f_frsize < kept + len(chunk):
            cause = f"No space left in SPOOL, whose last {kept / 2**20:.3g} MiB are kept for the queue"
            raise TransferError(cause, errno.ENOSPC)
        yield chunk
