"""Writing a file so that nobody ever reads half of it."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable


def replace_file(path: str, lines: Iterable[str], *, durable: bool = False) -> None:
    with open(path + ".tmp", "w", encoding="utf-8", errors="surrogateescape") as file:
        file.writelines(line + "\n" for line in lines)
        if durable:
            file.flush()
            os.fdatasync(file.fileno())
    os.replace(path + ".tmp", path)
    if durable:
        sync_directory(path)


def sync_directory(path: str) -> None:
    """Make the name `path` survive a power cut."""
    descriptor = os.open(os.path.dirname(path), os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
