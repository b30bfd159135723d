"""Files whose changes count at once, without being read for every question."""

import os
from collections.abc import Callable
from typing import Generic, TypeVar

from pool_daemons.errors import PoolError
from pool_daemons.wire.list_files import files_in

Content = TypeVar("Content")


class Watched(Generic[Content]):
    def __init__(self, path: str, read: Callable[[str], Content]) -> None:
        self.path = path
        self.read = read
        self.last: tuple[object, Content] | None = None

    def current(self) -> Content:
        """A file that is there but cannot be read is an error: it may be the one that says no."""
        try:
            version = self._version()
            if self.last is None or self.last[0] != version:
                self.last = version, self.read(self.path)
        except OSError as error:
            cause = f"cannot read {error.filename or self.path}: {error.strerror}"
            raise PoolError(cause, "The pool's administrator must let the condor account read it.") from None
        return self.last[1]

    def _version(self) -> object:
        return version_of(self.path)


class WatchedDirectory(Watched[Content]):
    def _version(self) -> object:
        return [(path, version_of(path)) for path in files_in(self.path)]


def version_of(path: str) -> object:
    try:
        status = os.stat(path)
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_ctime_ns, status.st_size
