"""Whether another host's port answers. The doctor sends this to hosts, so it imports no library."""

import socket

from pool_daemons.errors import PoolError

CONNECT_SECONDS = 5


def knock(peer: str, port: int, address: str = "") -> PoolError | None:
    try:
        socket.create_connection((address or peer, port), CONNECT_SECONDS).close()
    except ConnectionRefusedError:
        fix = f"Run `systemctl status condor` on {peer}; if it is up, open {port}/tcp in its firewall."
        return PoolError(f"{peer} refuses port {port}", fix)
    except socket.gaierror:
        return PoolError(f"it does not know the name {peer}", "Run site.yml on every host.")
    except OSError as error:
        fix = f"Check that {peer} is up, and open {port}/tcp in every firewall between the two."
        return PoolError(f"it cannot reach port {port} on {peer}: {error.strerror or error}", fix)
    return None
