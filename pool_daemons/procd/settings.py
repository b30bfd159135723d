"""What the master tells procd, which reads no configuration itself."""

import os
import zlib

from msgspec import Struct


class Settings(Struct, frozen=True):
    personal: bool
    condor_uid: int
    min_job_uid: int
    spool: str
    execute: str
    log_file: str
    log_bytes: int

    @property
    def pool_id(self) -> int:
        """32 bits that stay the same across restarts. The path alone would not do: a container may have it too."""
        status = os.stat(self.execute)
        return zlib.crc32(b"%d:%d:%b" % (status.st_dev, status.st_ino, os.fsencode(os.path.realpath(self.execute))))
