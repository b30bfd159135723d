"""Making what has been written survive a power cut."""

import os


def sync_path(path: str | bytes) -> None:
    handle = os.open(path, os.O_RDONLY)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)
