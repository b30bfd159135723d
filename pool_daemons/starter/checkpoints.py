"""A standard job's scratch directory to a checkpoint set and back. The program and its inputs are part of the set."""

import os
import stat
from collections.abc import Iterable, Iterator

from pool_daemons.starter.ledger import Ledger, walk
from pool_daemons.starter.scratch import IMAGE, LEDGER, ScratchDirectory
from pool_daemons.transfer import sets
from pool_daemons.transfer.packing import pack
from pool_daemons.transfer.records import failed, shown
from pool_daemons.transfer.unpacking import Scratch, unpack
from pool_daemons.wire.files import STDERR, STDOUT, Source, Trouble

IN_SET = {IMAGE: b"_condor_image", LEDGER: b"_condor_ledger"}


def obstacle(scratch: ScratchDirectory) -> str:
    """Why the directory would not be the same after a move, or ""."""
    try:
        for name, entry in walk(scratch.path):
            status = entry.stat(follow_symlinks=False)
            if not (stat.S_ISDIR(status.st_mode) or (stat.S_ISREG(status.st_mode) and status.st_nlink == 1)):
                return f"it has made {shown(name)}, which is a link or a special file"
    except OSError as error:
        return f"its files cannot be listed: {error.strerror}"
    return ""


def packed(scratch: ScratchDirectory) -> Iterator[bytes]:
    Ledger(scratch).note_changes()
    sources = scratch.located(Source(b".", b""))
    sources += [Source(scratch.beside(stream), stream) for stream in (STDOUT, STDERR)]
    sources += [Source(scratch.beside(part), name) for part, name in IN_SET.items()]
    return sets.sealed(pack(sources, hide=scratch.path + b"/"))


def restore(scratch: ScratchDirectory, chunks: Iterable[bytes]) -> tuple[int, Trouble | None]:
    outcome = unpack(sets.unsealed(chunks), Scratch(scratch.path, exact_modes=True))
    try:
        for part, name in IN_SET.items():
            os.rename(scratch.locate(name), scratch.beside(part))
        Ledger(scratch).note_arrival()
    except OSError as error:
        raise failed("write in", scratch.path, error) from None
    return outcome
