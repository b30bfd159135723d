"""A message is a run of packets, each with a byte that marks the last, a four-byte length and a body."""

import hashlib
import struct

from pool_daemons.wire.cedar import ProtocolError
from pool_daemons.wire.cedar.cipher import Direction

HEADER = struct.Struct("!BI")
MAX_PACKET_BYTES = 1 << 20
BODY_BYTES = 1 << 19  # what we put in one, which leaves room for the cipher


class Packets:
    """Both directions of a connection. `limit` is the most bytes that an incoming message may have."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self._incoming = bytearray()
        self._message = bytearray()
        self._sealer: Direction | None = None
        self._opener: Direction | None = None
        self.begin_transcript()

    @property
    def is_encrypted(self) -> bool:
        return self._sealer is not None

    @property
    def waiting_bytes(self) -> int:
        return len(self._incoming) + len(self._message)

    def begin_transcript(self) -> None:
        self._sent, self._received = hashlib.sha256(), hashlib.sha256()
        self._is_recording = True

    def end_transcript(self, key: bytes | None) -> None:
        """The handshake is over. With a key, all that follows is encrypted."""
        self._is_recording = False
        if key:
            sent, received = self._sent.digest(), self._received.digest()
            self._sealer, self._opener = Direction(key, sent + received), Direction(key, received + sent)

    def drop_waiting(self) -> None:
        self._incoming, self._message = bytearray(), bytearray()

    def feed(self, data: bytes) -> int:
        """Returns how many bytes are still to be looked at."""
        self._incoming += data
        return len(self._incoming)

    def next_message(self) -> bytes | None:
        """None until a whole one has been fed."""
        incoming = self._incoming
        while len(incoming) >= HEADER.size:
            is_last, length = HEADER.unpack_from(incoming)
            if is_last > 1 or not 0 < length <= MAX_PACKET_BYTES:
                raise ProtocolError("a packet's header makes no sense")
            if len(self._message) + length > self.limit:
                raise ProtocolError(f"a message is over the limit of {self.limit:,} bytes")
            end = HEADER.size + length
            if len(incoming) < end:
                break
            body = bytes(incoming[HEADER.size : end])
            if self._opener:
                body = self._opener.unseal(bytes(incoming[: HEADER.size]), body)
            elif self._is_recording:
                self._received.update(incoming[:end])
            del incoming[:end]
            if not is_last:
                self._message += body
                continue
            if self._message:
                body, self._message = bytes(self._message) + body, bytearray()
            return body
        return None

    def pack(self, data: bytes, ends: bool = True) -> bytes:
        """A message, or unless it `ends` a part of one."""
        if len(data) > BODY_BYTES:
            starts = range(0, len(data), BODY_BYTES)
            return b"".join([self.pack(data[at : at + BODY_BYTES], ends and at == starts[-1]) for at in starts])
        if self._sealer:
            header = HEADER.pack(ends, len(data) + self._sealer.overhead)
            return header + self._sealer.seal(header, data)
        packet = HEADER.pack(ends, len(data)) + data
        if self._is_recording:
            self._sent.update(packet)
        return packet
