"""Agreeing on a connection's key, and sealing its packets with AES-256-GCM."""

import base64
import os

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from pool_daemons.wire.cedar import ProtocolError

IV_BYTES = TAG_BYTES = 16
COUNTER_BYTES = 4
MOST_PACKETS = 1 << 32  # after which an IV would repeat


def derive(secret: bytes, salt: bytes, purpose: bytes) -> bytes:
    return HKDF(SHA256(), 32, salt, purpose).derive(secret)


class KeyExchange:
    def __init__(self) -> None:
        self._private = ec.generate_private_key(ec.SECP256R1())
        point = self._private.public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
        self.public = base64.b64encode(point).decode()

    def key_with(self, public: str) -> bytes:
        try:
            theirs = ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), base64.b64decode(public))
        except ValueError:
            raise ProtocolError("ECDHPublicKey is not a point of P-256") from None
        return derive(self._private.exchange(ec.ECDH(), theirs), b"htcondor", b"keygen")


class Direction:
    """One side's packets. The first carries the IV, and vouches for `transcript`: all that went before in clear."""

    def __init__(self, key: bytes, transcript: bytes) -> None:
        self._cipher = AESGCM(key)
        self._transcript = transcript
        self._count = 0
        self._iv = b""

    @property
    def overhead(self) -> int:
        return TAG_BYTES if self._count else TAG_BYTES + IV_BYTES

    def seal(self, header: bytes, body: bytes) -> bytes:
        if self._count:
            return self._cipher.encrypt(self._next_iv(), body, header)
        self._iv = os.urandom(IV_BYTES)
        return self._iv + self._cipher.encrypt(self._next_iv(), body, self._transcript + header)

    def unseal(self, header: bytes, body: bytes) -> bytes:
        if not self._count:
            self._iv, body, header = body[:IV_BYTES], body[IV_BYTES:], self._transcript + header
        try:
            return self._cipher.decrypt(self._next_iv(), body, header)
        except (InvalidTag, ValueError):
            raise ProtocolError("a packet was changed on its way, or sealed with another key") from None

    def _next_iv(self) -> bytes:
        if self._count == MOST_PACKETS:
            raise ProtocolError("the connection has used up its key")
        counter = (int.from_bytes(self._iv[:COUNTER_BYTES]) + self._count) % MOST_PACKETS
        self._count += 1
        return counter.to_bytes(COUNTER_BYTES) + self._iv[COUNTER_BYTES:]
