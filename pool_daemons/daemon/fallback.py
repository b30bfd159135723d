"""The last configuration that a daemon accepted, so that a restart after a bad edit does not leave it down.

It lies in a memory file that the master holds, and so lasts as long as the master does.
"""

from __future__ import annotations

import contextlib
import marshal
import os
from typing import TYPE_CHECKING

from pool_daemons import config as configuration
from pool_daemons.config import Config
from pool_daemons.errors import PoolError

if TYPE_CHECKING:
    from pool_daemons.config.settings import Snapshot


class Fallback:
    def __init__(self, handle: int) -> None:
        self.handle = handle
        self.accepted: Snapshot | None = None
        self.rejected: Snapshot | None = None
        self.masters: Snapshot | None = None  # for a daemon that has never run, if the files cannot be read
        self.complaint = ""
        with contextlib.suppress(EOFError, ValueError):  # it is empty, or its writer was killed
            stored = os.pread(handle, os.fstat(handle).st_size, 0)
            self.accepted, self.rejected, self.masters, self.complaint = marshal.loads(stored)

    def choose(self, subsystem: str) -> tuple[Config, str]:
        """With what is wrong in the files, if they are passed over."""
        try:
            config = configuration.load(subsystem)
        except PoolError as error:
            if (earlier := self.accepted or self.masters) is None:
                raise
            return restored(subsystem, earlier), str(error)
        if self.accepted is not None and config.snapshot() == self.rejected:
            return restored(subsystem, self.accepted), self.complaint
        return config, ""

    def lend(self, config: Config) -> None:
        self.masters = config.snapshot()
        self._save()

    def accept(self, config: Config) -> None:
        self.accepted = config.snapshot()
        self._save()

    def reject(self, config: Config, error: PoolError) -> None:
        """If the accepted one fails too, then the edit was not to blame."""
        self.rejected = None if config.snapshot() == self.accepted else config.snapshot()
        self.complaint = str(error)
        self._save()

    def _save(self) -> None:
        rejected = None if self.rejected == self.accepted else self.rejected
        os.pwrite(self.handle, marshal.dumps((self.accepted, rejected, self.masters, self.complaint)), 0)


def restored(subsystem: str, settings: Snapshot) -> Config:
    config = Config(subsystem, os.environ)
    config.restore(settings)
    config.loading = False
    return config
