"""HTCondor's FS method: a client on this host proves its uid by making a directory that we name."""

import os
import secrets
import stat

from pool_daemons.cedar.channel import Channel
from pool_daemons.errors import PoolError
from pool_daemons.wire.address import Address

PLACE = "/tmp"  # sticky, so that nobody can move another's directory to the name


async def prove_uid(channel: Channel) -> int:
    path = f"{PLACE}/FS_{channel.own_ip}_{channel.own_port}_{secrets.token_hex(12)}_"
    channel.send(path)
    answer = await channel.receive()
    was_made, suffix = answer.integer() == 0, answer.text() if answer.has_more else ""
    try:
        if not was_made:
            raise PoolError(f"it could not make a directory in {PLACE}")
        check_suffix(suffix, Address(channel.own_ip, channel.own_port))
        uid = owner_of(path + suffix)
    except PoolError:
        channel.send(-1)
        raise
    channel.send(0)
    return uid


def check_suffix(suffix: str, own: Address) -> None:
    """Newer clients add the address that they dialled, so that another server cannot pass their proof on to us."""
    if suffix and ("/" in suffix or suffix.partition("?")[0] != own.endpoint):
        raise PoolError(f"its proof is meant for {suffix[:100]}, and this is {own.endpoint}")


def owner_of(path: str) -> int:
    try:
        place, status = os.stat(PLACE), os.lstat(path)
    except OSError as error:
        fix = f"Run the client where {PLACE} is the host's own."
        raise PoolError(f"its directory cannot be seen: {error.strerror}", fix) from None
    if not place.st_mode & stat.S_ISVTX:
        raise PoolError(f"a directory in {PLACE} proves nothing", f"Run `chmod +t {PLACE}`.")
    if status.st_mode != stat.S_IFDIR | 0o700 or status.st_nlink > 2:
        raise PoolError(f"{path} is not a new directory of mode 0700")
    return status.st_uid
