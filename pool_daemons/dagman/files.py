"""Writing a file so that nobody ever reads half of it."""

from __future__ import annotations

import os

from pool_daemons.disk import sync_path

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
        sync_path(os.path.dirname(path))
