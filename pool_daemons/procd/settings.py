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
        """32 bits that tell this pool from others on the host, and stay the same across restarts."""
        return zlib.crc32(os.fsencode(os.path.realpath(self.execute)))
