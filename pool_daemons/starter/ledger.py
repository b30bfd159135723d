"""What is known of each name in a standard job's scratch directory: where it came from, and how it arrived.

It lies beside the directory, outlives a starter, and travels with the job's checkpoints.
"""

import contextlib
import os
import stat
from collections.abc import Iterable, Iterator
from typing import Literal

import msgspec

from pool_daemons.starter.scratch import LEDGER, OURS, ScratchDirectory
from pool_daemons.transfer.records import MAX_DEPTH
from pool_daemons.wire.files import Original, Source

Mark = tuple[int, int, int, int]
UNSEEN = Original(0, 0)  # a file that was never asked for, such as a child's, must not replace one


class Entry(msgspec.Struct, array_like=True):
    """A "home" name was fetched from the initial directory, an "absent" one is not there, and the rest were "sent"."""

    name: bytes
    origin: Literal["home", "absent", "sent"]
    is_directory: bool = False
    mark: Mark | None = None  # of a file, unless it is known to have changed
    is_listed: bool = False  # a directory that has had all its entries
    original: Original | None = None  # unless the job replaced it unseen


def mark_of(path: bytes) -> Mark | None:
    try:
        status = os.lstat(path)
    except OSError:
        return None
    return (status.st_size, status.st_mtime_ns, status.st_ino, status.st_mode) if stat.S_ISREG(status.st_mode) else None


def walk(top: bytes, prefix: bytes = b"") -> Iterator[tuple[bytes, os.DirEntry[bytes]]]:
    for entry in list(os.scandir(os.path.join(top, prefix))):
        if (name := prefix + entry.name) not in OURS:
            yield name, entry
            if entry.is_dir(follow_symlinks=False) and name.count(b"/") < MAX_DEPTH:
                yield from walk(top, name + b"/")


class Ledger:
    def __init__(self, scratch: ScratchDirectory) -> None:
        self.top, self.path = scratch.path, scratch.beside(LEDGER)
        self.entries = {b"": Entry(b"", "sent", is_directory=True)}
        with contextlib.suppress(FileNotFoundError), open(self.path, "rb") as file:
            for line in file:
                with contextlib.suppress(msgspec.DecodeError):  # torn by a starter's death
                    entry = msgspec.json.decode(line, type=Entry)
                    self.entries[entry.name] = entry

    def locate(self, name: bytes) -> bytes:
        return os.path.join(self.top, name)

    def record(self, entries: Iterable[Entry], afresh: bool = False) -> None:
        entries = list(entries)
        with open(self.path, "wb" if afresh else "ab") as file:
            file.writelines(b"\n" + msgspec.json.encode(entry) for entry in entries)
        self.entries |= {entry.name: entry for entry in entries}

    def as_it_is(self, name: bytes, origin: Literal["home", "sent"]) -> Entry:
        mark = mark_of(self.locate(name))
        original = Original(*mark[:2]) if mark and origin == "home" else None
        return Entry(name, origin, os.path.isdir(self.locate(name)), mark, original=original)

    def may_have_more(self, directory: bytes) -> bool:
        """Whether the initial directory may hold entries of it that have not been asked for."""
        entry = self.entries.get(directory)
        return entry is not None and entry.is_directory and not entry.is_listed

    def note_inputs(self) -> None:
        self.record(self.as_it_is(name, "sent") for name, _ in walk(self.top))

    def note_changes(self) -> None:
        """Before a move, after which no mark would match."""
        changed = [entry for entry in self.entries.values() if entry.mark and not self._is_unchanged(entry)]
        self.record(msgspec.structs.replace(entry, mark=None) for entry in changed)

    def note_arrival(self) -> None:
        for entry in self.entries.values():
            entry.mark = entry.mark and mark_of(self.locate(entry.name))
        self.record(self.entries.values(), afresh=True)

    def changes(self) -> list[Source]:
        """What makes the initial directory as it would be had the job run there."""
        fetched = (name for name, entry in self.entries.items() if entry.origin == "home")
        gone = [name for name in fetched if not os.path.lexists(self.locate(name))]
        return [*self._changed_below(b""), *(Source(b"", name, removed=True) for name in sorted(gone, reverse=True))]

    def _changed_below(self, directory: bytes) -> Iterator[Source]:
        try:
            names = [os.path.join(directory, name) for name in sorted(os.listdir(self.locate(directory)))]
        except OSError:
            yield Source(self.locate(directory), directory)  # packing says why
            return
        for name in names:
            entry = self.entries.get(name)
            if entry and entry.is_directory and os.path.isdir(self.locate(name)):
                yield from self._changed_below(name)
            elif os.path.isdir(path := self.locate(name)) and not os.path.islink(path) and name.count(b"/") < MAX_DEPTH:
                yield Source(self.locate(name), name, empty=True)
                yield from self._changed_below(name)
            elif name not in OURS and not (entry and self._is_unchanged(entry)):
                yield Source(self.locate(name), name, optional=True, original=entry.original if entry else UNSEEN)

    def _is_unchanged(self, entry: Entry) -> bool:
        return entry.mark is not None and entry.mark == mark_of(self.locate(entry.name))
