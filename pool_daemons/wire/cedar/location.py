"""What HTCondor's clients need to know before they connect."""

from pool_daemons import CONDOR_VERSION
from pool_daemons.config import Config
from pool_daemons.wire.address import Address

OPENING_BYTES = (b"\0", b"\1")  # a packet's first; our own connections open with a letter


def client_address(address: Address, daemon: str) -> str:
    """Without noUDP, condor_submit would try a datagram and complain."""
    return f"<{address.endpoint}?alias={address.host}&noUDP&sock={daemon}>"


def platform(config: Config) -> str:
    return f"$CondorPlatform: {config.text('ARCH')}-{config.text('OPSYSNAME')}_{config.text('OPSYSMAJORVER')} $"


def address_file_text(config: Config, address: Address, daemon: str) -> str:
    return f"{client_address(address, daemon)}\n{CONDOR_VERSION}\n{platform(config)}\n"
