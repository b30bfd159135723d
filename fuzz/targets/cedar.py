"""HTCondor's protocol: packets, values, the opening request, a token's proof, and a factory's description."""

import asyncio
import contextlib

from pool_daemons.cedar.commands import requested
from pool_daemons.cedar.factory import Factory
from pool_daemons.classad import to_wire
from pool_daemons.config import from_text
from pool_daemons.errors import PoolError
from pool_daemons.submit import Cluster
from pool_daemons.wire.cedar.cipher import KeyExchange
from pool_daemons.wire.cedar.expressions import spell, understand
from pool_daemons.wire.cedar.handshake import Terms
from pool_daemons.wire.cedar.packets import Packets
from pool_daemons.wire.cedar.token_proof import TokenProof
from pool_daemons.wire.cedar.values import Reader, Writer, blob
from targets import HOST, MACRO_WORDS, as_text

OPENING = {"Command": 60040, "AuthCommand": 516, "AuthMethods": "FS,TOKEN", "Encryption": "REQUIRED"}
OPENING |= {"CryptoMethods": "AES", "ECDHPublicKey": KeyExchange().public}
PROOF = 0, 3, "ada", "e30.e30", blob(b"nonce")
MESSAGES = [Writer(is_counted).values(*values) for is_counted in (False, True) for values in ([OPENING], PROOF)]
SEEDS = [
    *MESSAGES,
    *(Packets(0).pack(message[:9], ends=False) + Packets(0).pack(message[9:]) for message in MESSAGES),
    b'{"C:\\dir\\ ", A.b ?: 1.5, "x\\"\n"}',
    b"arguments=$(x) $(Process)\nenvironment @=end\nA=$(y)\n@end\n\nQueue 2 x,y from [:2] rows",
]
WORDS = [*OPENING, *MACRO_WORDS, "ZKM"]
CONFIG = from_text(f"{HOST}MAX_JOBS_PER_SUBMISSION = 20")
LOOP = asyncio.new_event_loop()


def check(data: bytes) -> None:
    for key in (None, bytes(32)):
        packets = Packets(1 << 14)
        packets.end_transcript(key)
        packets.feed(data)
        with contextlib.suppress(PoolError):
            while (message := packets.next_message()) is not None:
                assert not key
                check_message(message)
    check_message(data)
    if b"\0" not in data:  # which ends every string
        check_expression(as_text(data))
        check_digest(as_text(data))


def check_message(message: bytes) -> None:
    for is_counted in (False, True):
        with contextlib.suppress(PoolError):
            requested(request := Reader(message, is_counted).ad())
            Writer(is_counted).values(Terms(request, ["FS", "TOKEN"], wants_secrecy=True).decision("test", ["POOL"]))
        with contextlib.suppress(PoolError):
            proof = TokenProof(Reader(message, is_counted))
            Writer(is_counted).values(*proof.challenge(bytes(32)))
            assert not proof.is_met_by(Reader(message, is_counted))


def check_expression(text: str) -> None:
    """One value that a client cannot parse fails its whole query."""
    try:
        stored = understand(text)
    except PoolError:
        return
    understand(spell(to_wire(stored)))


def check_digest(text: str) -> None:
    cluster = Cluster(1)
    cluster.shared.update({"Cmd": "/bin/true", "Iwd": "/"})
    with contextlib.suppress(PoolError):
        LOOP.run_until_complete(Factory(text, ["1,a", "2 b", "$(x)"], cluster, CONFIG).fill_cluster())
