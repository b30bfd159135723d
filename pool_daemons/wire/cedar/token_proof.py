"""Each side proves that it knows a token's signature, which never travels."""

import hmac
import os

from pool_daemons.classad.values import to_bytes
from pool_daemons.wire.cedar.cipher import derive
from pool_daemons.wire.cedar.values import Reader, Value, blob

SERVER = "condor@password"
NONCE_BYTES = 256
SEED = bytes.fromhex(  # a constant of the protocol
    "3e4a502047d5f4e5dc7c69bb5210cbb6167add8084f7dd9ef3ad2cca71d283dd"
    "114a4fbb7b1ee90adfa862c44304de5473a3172f735c2cbb6e775b5d40d39fac"
    "e873182523f9252b623be0d4b167a3a8040cacfee9ee3da02c0abbf4d9d8b11f"
    "89004c943923ce5d9508bb3f04bc66a3fa20a13a416c5e6f4e0d3187d45fc783"
    "35c5e485db2c5a3717970cc26e7b6b9d1965b47a67df77a31f22f08a6c0ba570"
    "97a21a9ca7c60424f72739ab5cb915a4185bd109828e35e42108ab851c08a3df"
    "fde0e3b06f3d3938cdad6df6ef9a6f6dc2cb74f0228512eb7a3d6823010684b0"
    "15c12ac3014c4f9f938e384dad1e3bd745ff8c141fd70b465ba8af5d1b98b4b1"
)
REFUSAL: tuple[Value, ...] = (-1, 0, "", 0, "", 0, 0, 0)


class TokenProof:
    """The client's opening, our challenge and its answer. All three are sent even when an earlier one failed."""

    def __init__(self, opening: Reader) -> None:
        self.has_token = opening.integer() == 0
        opening.integer()
        self.subject, self.unsigned, self._their_nonce = opening.text(), opening.text(), opening.blob()
        self._our_nonce = os.urandom(NONCE_BYTES)

    def challenge(self, signature: bytes) -> tuple[Value, ...]:
        self._key = derive(signature, SEED + to_bytes(self.unsigned), b"master ka")
        proof = self._digest(to_bytes(f"{self.subject} {SERVER}\0") + self._their_nonce + self._our_nonce)
        names = len(to_bytes(self.subject)), self.subject, len(SERVER), SERVER
        return 0, *names, blob(self._their_nonce), blob(self._our_nonce), blob(proof)

    def is_met_by(self, answer: Reader) -> bool:
        status, _, _, _ = answer.integer(), answer.integer(), answer.text(), answer.blob()
        expected = self._digest(to_bytes(f"{self.subject}\0") + self._our_nonce)
        return status == 0 and hmac.compare_digest(answer.blob(), expected)

    def _digest(self, data: bytes) -> bytes:
        return hmac.digest(self._key, data, "sha1")
