"""HTCondor's wire protocol, CEDAR, as a server speaks it. Bytes go in and bytes come out: there is no socket here."""

from pool_daemons.errors import PoolError


class ProtocolError(PoolError):
    """The peer broke the protocol, so nothing more on its connection can be understood."""
