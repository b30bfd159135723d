"""The files that a standard job reaches for. Each name comes from the execute host, and is not trusted."""

import errno
import os
from collections.abc import Iterable

from pool_daemons.transfer.packing import pack, pack_refusal
from pool_daemons.transfer.records import TransferError, check_name, failed, shown
from pool_daemons.wire.checkpoints import SendWanted
from pool_daemons.wire.files import Source


def pack_wanted(request: SendWanted) -> Iterable[bytes]:
    try:
        return pack(sources_for(request) if request.directory else [])
    except TransferError as error:
        return pack_refusal(error)


def sources_for(request: SendWanted) -> list[Source]:
    if request.name or request.extent != "listing":
        check_name(request.name)
    path = os.path.join(request.directory, request.name)
    if is_private(path, request.directory):
        raise TransferError(f"{shown(path)} is a hidden file of your home directory", errno.EACCES)
    if request.extent != "listing":
        # The job could not replace a read-only file, and must be left with the real one when it fails to.
        return [source(path, request.extent == "name" and os.access(path, os.W_OK))]
    try:
        paths = [os.path.join(path, name) for name in os.listdir(path)]
    except (FileNotFoundError, NotADirectoryError):  # it was sent as an input, from elsewhere
        return []
    except OSError as error:
        raise failed("list", path, error) from None
    return [source(path, False) for path in paths if not is_private(path, request.directory)]


def source(path: bytes, empty: bool) -> Source:
    return Source(path, os.path.basename(path), optional=True, empty=empty or os.path.isdir(path))


def is_private(path: bytes, directory: bytes) -> bool:
    """People submit from their home directory, which must not hand ~/.ssh to every worker."""
    hidden = os.path.realpath(os.path.expanduser(b"~")).rstrip(b"/") + b"/."
    return os.path.realpath(path).startswith(hidden) and not os.path.realpath(directory).startswith(hidden)
