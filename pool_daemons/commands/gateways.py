"""When a command goes through a gateway, and the configuration of a machine that has no pool."""

from __future__ import annotations

import os

from pool_daemons.commands import last_good
from pool_daemons.config import Config, loader
from pool_daemons.config.settings import ENVIRONMENT, Setting
from pool_daemons.errors import PoolError
from pool_daemons.wire.client import uses_gateway


def user_config(subsystem: str = "TOOL") -> Config:
    """The pool's configuration, or on a machine with none, the user's own file and the environment."""
    return last_good.load(subsystem) if has_pool() else loader.read_personal(Config(subsystem, os.environ))


def has_pool() -> bool:
    return bool(os.environ.get("CONDOR_CONFIG")) or any(map(os.path.exists, loader.usual_places(os.environ)))


def command_config(remote: str, named: str, subsystem: str = "TOOL") -> Config:
    """`remote` is a gateway for certain. `named` is one if this machine could reach it in no other way."""
    config = user_config(subsystem)
    if remote or (named and not uses_gateway(config) and (not has_pool() or is_beyond_reach(config, named))):
        config.assign(Setting("POOL_GATEWAY", (remote or named).strip("<>"), ENVIRONMENT))
    if not uses_gateway(config) and not has_pool():
        raise PoolError(
            f"there is no configuration in any of {', '.join(loader.usual_places(os.environ))}",
            "Start a personal pool with `make pool`, set CONDOR_CONFIG to your pool's file, or use -remote GATEWAY.",
        )
    return config


def is_beyond_reach(config: Config, named: str) -> bool:
    """A personal pool has no key, and so no other hosts."""
    from pool_daemons.wire.address import Address
    from pool_daemons.wire.wallet import has_credentials

    if os.path.lexists(config.text("POOL_KEY_FILE")) or not has_credentials(config):
        return False
    own = ["localhost", "127.0.0.1", *map(config.text, ("FULL_HOSTNAME", "HOSTNAME", "IP_ADDRESS"))]
    return Address.parse(named.rpartition("@")[2]).ip.lower() not in map(str.lower, own)
