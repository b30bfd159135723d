"""A file stream into each kind of destination. Nothing lands outside the directory, and nothing tries to."""

import contextlib
import os
import shutil

import confinement

from pool_daemons.transfer import records
from pool_daemons.transfer.merging import Merging
from pool_daemons.transfer.records import TransferError, record
from pool_daemons.transfer.staging import Staging
from pool_daemons.transfer.unpacking import Scratch, unpack
from pool_daemons.wire.files import Placement


def file(name: bytes, content: bytes = b"new text") -> bytes:
    return record(records.FILE, name, 0o644, len(content), 10**18) + content


SEEDS = [
    stream + record(records.END)
    for stream in (
        file(b"a") + record(records.DIRECTORY, b"d", 0o755) + file(b"d/b", bytes(9)) + file(b"a"),
        file(b"from") + file(b"log") + file(b"watched") + record(records.PROBLEM) + record(records.PROBLEM, b"why", 5),
        file(b"a") + record(records.SAVED) + file(b"a", b"other"),
        record(records.APPENDED, b"old", 0, 3, 1) + file(b"old", b"old and more") + record(records.REMOVED, b"old"),
        file(b"../beside"),
        file(b"d/../../beside"),
        file(b"/beside"),
    )
]
WORDS = ["..", "../", "/", "old", "log", "from", "watched"]


def check(data: bytes) -> None:
    inside = os.path.abspath(b"inside")
    placement = Placement(inside, {b"from": b"to"}, [b"watched"], [inside + b"/log"])
    for destination in (Scratch(inside), Staging(placement, "1-0"), Merging(placement, "1-0")):
        os.mkdir(inside)
        with open(inside + b"/old", "wb") as old:
            old.write(b"old text")
        chunks = [data[start : start + 61] for start in range(0, len(data), 61)]
        with contextlib.suppress(TransferError):
            if isinstance(destination, Staging):
                unpack(chunks, destination, destination.take_note)
                destination.commit()
            else:
                unpack(chunks, destination)
        assert os.listdir() == ["inside"] and not confinement.refused, confinement.refused
        shutil.rmtree(inside)
