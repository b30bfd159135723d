"""The daemons that DAEMON_LIST may name."""

from pool_daemons.config import Config
from pool_daemons.errors import PoolError, did_you_mean

DAEMONS = ("collector", "negotiator", "schedd", "startd", "gateway", "ckpt_server")
BUILT_IN = ("master", "procd", "shared_port", "kbdd")  # their work is done whether or not they are listed


def listed_daemons(config: Config) -> list[str]:
    names = [name.lower() for name in config.items("DAEMON_LIST")]
    for name in names:
        if name not in DAEMONS + BUILT_IN and (suggestion := did_you_mean(name, [*map(str.upper, DAEMONS)])):
            raise PoolError(f"{config.source('DAEMON_LIST')}: there is no daemon called {name.upper()}", suggestion)
    return names
