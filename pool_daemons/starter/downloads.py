"""Inputs named by URL, fetched by the execute host."""

import base64
import errno
import http.client
import os
import urllib.parse
import urllib.request
from collections.abc import Callable, Collection

from pool_daemons.transfer.records import TransferError, check_name, shown
from pool_daemons.wire.files import CHUNK_BYTES

SCHEMES = ("http", "https", "file")
PATIENCE_SECONDS = 120


def download(url: str, directory: bytes, saved: Collection[bytes], check_wanted: Callable[[], None]) -> int:
    """Returns the bytes fetched. A file that an earlier run saved under the same name is kept instead."""
    try:
        parts = urllib.parse.urlsplit(url)
    except ValueError:
        raise TransferError("an input URL has a malformed host name") from None
    login, _, host = parts.netloc.rpartition("@")
    public = f"{parts.scheme}://{host}{parts.path}"  # without a password or a token
    name = urllib.parse.unquote_to_bytes(parts.path).rpartition(b"/")[2]
    if parts.scheme not in SCHEMES or not name:
        raise TransferError(f"cannot fetch {public}: it must name a file by {', '.join(SCHEMES)}")
    check_name(name)
    if name in saved:
        return 0
    try:
        request = urllib.request.Request(parts._replace(netloc=host).geturl())
        if login:  # not passed on to wherever the server redirects
            secret = base64.b64encode(urllib.parse.unquote_to_bytes(login)).decode()
            request.add_unredirected_header("Authorization", f"Basic {secret}")
        with (
            urllib.request.urlopen(request, timeout=PATIENCE_SECONDS) as reply,
            open(os.path.join(directory, name), "xb") as file,
        ):
            while data := reply.read(CHUNK_BYTES):
                check_wanted()
                file.write(data)
            if getattr(reply, "length", None):
                raise TransferError(f"cannot fetch {public}: the server hung up early", errno.EIO)
            return file.tell()
    except FileExistsError:
        raise TransferError(f"two inputs would both be named {shown(name)}; one is {public}", errno.EEXIST) from None
    except (OSError, ValueError, http.client.HTTPException) as error:
        cause = getattr(error, "reason", None)
        number = getattr(error, "code", None) or getattr(cause, "errno", None) or getattr(error, "errno", None)
        raise TransferError(f"cannot fetch {public}: {cause or error}", abs(number or 0)) from None
