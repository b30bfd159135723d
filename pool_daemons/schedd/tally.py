"""A count of the queue's commits, kept outside it.

SQLite takes a missing or damaged write-ahead log for one that was never written, and quietly gives an older queue. The
count is written after each commit and never synced, so it can lag behind a whole queue but never lead it.
"""

import contextlib
import fcntl
import os
import re

from pool_daemons.errors import PoolError

SUFFIX = "-commits"


class Tally:
    """Whoever has it open has the queue to themselves."""

    def __init__(self, queue_path: str) -> None:
        self.handle = os.open(queue_path + SUFFIX, os.O_RDWR | os.O_CREAT, 0o600)
        try:
            fcntl.flock(self.handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self.close()
            raise PoolError(f"{queue_path} is in use", "If the schedd has it, run `condor_off -schedd`.") from None
        found = re.match(rb"([0-9A-F]{32}) (\d{20})\n", os.read(self.handle, 100))
        self.identity, self.commits = (found[1].decode(), int(found[2])) if found else ("", 0)

    def record(self, identity: str, commits: int) -> None:
        with contextlib.suppress(OSError):
            os.pwrite(self.handle, f"{identity} {commits:020}\n".encode(), 0)

    def close(self) -> None:
        os.close(self.handle)
