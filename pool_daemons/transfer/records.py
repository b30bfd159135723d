"""The stream is a series of records: a header, a name, and for a file its contents."""

import struct

from pool_daemons.wire.files import Trouble

# kind, permission bits (an errno for PROBLEM), length of the name, size, modification time in nanoseconds
HEADER = struct.Struct("!cHHQq")
FILE, DIRECTORY = b"F", b"D"
SAVED = b"S"  # the files after this were saved by an earlier run
PROBLEM = b"P"  # the name says what could not be sent; the stream goes on
REMOVED = b"R"  # the job removed this name
ORIGINAL, APPENDED = b"O", b"A"  # the size and time that the next file had when the job fetched it
END = b"E"

MAX_NAME_BYTES = 4096
MAX_DEPTH = 100
MAX_NAME_DEPTH = 3 * MAX_DEPTH  # a directory may itself lie below others


class TransferError(Exception):
    def __init__(self, cause: str, errno: int = 0) -> None:
        super().__init__(cause)
        self.trouble = Trouble(cause, errno)


def record(kind: bytes, name: bytes = b"", mode: int = 0, size: int = 0, modified: int = 0) -> bytes:
    return HEADER.pack(kind, mode, len(name), size, modified) + name


def shown(path: bytes) -> str:
    return path.decode(errors="backslashreplace")


def failed(action: str, path: bytes, error: OSError) -> TransferError:
    return TransferError(f"cannot {action} {shown(path)}: {error.strerror}", error.errno or 0)


def check_name(name: bytes) -> None:
    """A name comes from the other host, and must stay below the directory that it is put in."""
    if len(name) > MAX_NAME_BYTES or name.count(b"/") > MAX_NAME_DEPTH:
        raise TransferError(f"the name {shown(name[:80])!r}... is too long or too deep")
    if b"\0" in name or any(part in (b"", b".", b"..") for part in name.split(b"/")):
        raise TransferError(f"the other host sent a file named {shown(name)!r}, which is not allowed")
