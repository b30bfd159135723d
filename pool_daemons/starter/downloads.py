"""Inputs named by URL, fetched by the execute host."""

import errno
import http.client
import os
import shutil
import urllib.parse
import urllib.request

from pool_daemons.transfer.records import TransferError, check_name

SCHEMES = ("http", "https", "file")
PATIENCE_SECONDS = 120


def download(url: str, directory: bytes) -> int:
    """Returns the file's size."""
    try:
        parts = urllib.parse.urlsplit(url)
    except ValueError as error:
        raise TransferError(f"an input URL is malformed: {error}") from None
    public = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"  # without a password or a token
    name = urllib.parse.unquote_to_bytes(parts.path).rpartition(b"/")[2]
    if parts.scheme not in SCHEMES or not name:
        raise TransferError(f"cannot fetch {public}: it must name a file by {', '.join(SCHEMES)}")
    check_name(name)
    try:
        with (
            urllib.request.urlopen(
                urllib.parse.quote(url, safe="%/:=&?~#+!$,;'@()*[]"), timeout=PATIENCE_SECONDS
            ) as reply,
            open(os.path.join(directory, name), "xb") as file,
        ):
            shutil.copyfileobj(reply, file)
            if getattr(reply, "length", None):
                raise TransferError(f"cannot fetch {public}: the server hung up early", errno.EIO)
            return file.tell()
    except (OSError, ValueError, http.client.HTTPException) as error:
        cause = getattr(error, "reason", None)
        number = getattr(error, "code", None) or getattr(cause, "errno", None) or getattr(error, "errno", None)
        raise TransferError(f"cannot fetch {public}: {error}", abs(number or 0)) from None
