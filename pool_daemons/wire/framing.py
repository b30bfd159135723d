"""A connection carries frames: a four-byte length, then one MessagePack map. An empty frame keeps it alive."""

HEADER_BYTES = 4
MAX_FRAME_BYTES = 16 * 1024 * 1024

# A TCP connection opens with this, in clear, so that the master can hand it to the daemon that does the TLS.
PREAMBLE_MAGIC = b"POOL1 "
PREAMBLE_BYTES = 16


def frame(body: bytes) -> bytes:
    return len(body).to_bytes(HEADER_BYTES, "big") + body


def preamble(daemon: str) -> bytes:
    return (PREAMBLE_MAGIC + daemon.encode()).ljust(PREAMBLE_BYTES)[:PREAMBLE_BYTES]
