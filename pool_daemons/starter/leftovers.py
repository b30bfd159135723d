"""What a job made in its scratch directory that will not be sent back, so that its log can say so."""

import contextlib
import itertools
import os
from collections.abc import Collection, Iterator

from pool_daemons.transfer.records import MAX_DEPTH, shown

MOST_NAMED = 20
MOST_COUNTED = 10_000


class Leftovers:
    def __init__(self, directory: bytes, outputs: list[bytes] | None, inputs: Collection[bytes], began: int) -> None:
        """`outputs` is None for the files at the top. `began` is when the inputs had arrived, in nanoseconds."""
        self.directory = directory
        self.sends_top = outputs is None
        self.listed = {os.path.normpath(name) for name in outputs or ()}
        self.inputs = inputs
        self.began = began

    def names(self, ignored: Collection[bytes]) -> list[str]:
        found = self._below(b"", b"." in self.listed, ignored)
        names = [shown(name)[:200] for name in itertools.islice(found, MOST_COUNTED)]
        more = f"and {len(names) - MOST_NAMED}{' or' if len(names) == MOST_COUNTED else ''} more"
        return names if len(names) <= MOST_NAMED else [*names[:MOST_NAMED], more]

    def _below(self, prefix: bytes, all_sent: bool, ignored: Collection[bytes] = ()) -> Iterator[bytes]:
        with contextlib.suppress(OSError):
            for entry in sorted(os.scandir(self.directory + b"/" + prefix), key=lambda entry: entry.name):
                name = prefix + entry.name
                if name not in ignored:
                    yield from self._entry(entry, name, all_sent or name in self.listed)

    def _entry(self, entry: os.DirEntry[bytes], name: bytes, is_sent: bool) -> Iterator[bytes]:
        if entry.is_dir(follow_symlinks=False):
            top, inside = name.partition(b"/")[0], name + b"/"
            if not (is_sent or top in self.inputs or any(listed.startswith(inside) for listed in self.listed)):
                yield inside
            elif name.count(b"/") < MAX_DEPTH:
                yield from self._below(inside, is_sent)
        elif os.path.isfile(entry.path) and (is_sent or (self.sends_top and b"/" not in name)):
            return
        elif not (is_sent and os.path.isdir(entry.path)) and self._is_new(entry, name):
            yield name

    def _is_new(self, entry: os.DirEntry[bytes], name: bytes) -> bool:
        status = entry.stat(follow_symlinks=False)
        return name.partition(b"/")[0] not in self.inputs or min(status.st_mtime_ns, status.st_ctime_ns) >= self.began
