"""What the commands that use the pool's token keys have in common."""

import contextlib
import os
from collections.abc import Iterator

from pool_daemons.config import Config
from pool_daemons.errors import PoolError
from pool_daemons.keys.tokens import Issuer


@contextlib.contextmanager
def issuing(config: Config) -> Iterator[Issuer]:
    issuer = Issuer(config)
    fix = "Run this as root, on the gateway host."
    try:
        with contextlib.suppress(FileNotFoundError):
            os.listdir(issuer.directory)
        yield issuer
    except OSError as error:
        raise PoolError(f"cannot use {error.filename or issuer.directory}: {error.strerror}", fix) from None


def full_identity(config: Config, name: str) -> str:
    return name if "@" in name else f"{name}@{config.text('UID_DOMAIN')}"
