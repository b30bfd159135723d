"""Care for stored data: making it survive a power cut, and never taking what is unreadable for absent."""

import os


def sync_path(path: str | bytes) -> None:
    handle = os.open(path, os.O_RDONLY)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)


def is_there(path: os.PathLike[str]) -> bool:
    """Raises OSError if that cannot be told, where Path.exists says no from Python 3.14 on."""
    try:
        os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return False
    return True
