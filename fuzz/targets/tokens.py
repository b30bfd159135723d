"""Any text as a token, and as the header and claims of one. Only what the pool's key signed is accepted."""

import base64
import contextlib
import json
import tempfile
from pathlib import Path

from pool_daemons.config import from_text
from pool_daemons.errors import PoolError
from pool_daemons.keys.tokens import Issuer, create_key
from targets import as_text

with tempfile.TemporaryDirectory() as directory:
    create_key(Path(directory))
    ISSUER = Issuer(from_text(f"POOL_TOKEN_KEY_DIR = {directory}\nTRUST_DOMAIN = test"))
    GENUINE = ISSUER.create("ada@test", ["READ"], 10**6, "POOL")
    KEYS = ISSUER._keys.current()
    ISSUER._keys.current = lambda: KEYS  # the directory goes

CLAIMS = {"iss": "test", "sub": "ada@test", "jti": "1", "nbf": 1, "exp": 4e9, "scope": "condor:/WRITE"}
SEEDS = [GENUINE.encode(), b'{"alg": "HS256", "kid": "POOL"}\n' + json.dumps(CLAIMS).encode()]
WORDS = ["NaN", "Infinity", "null", "true", "[]", "{}", "1e999", "\\ud800", '"none"']


def check(data: bytes) -> None:
    with contextlib.suppress(PoolError):
        assert ISSUER.verify(as_text(data)).signed == GENUINE.rpartition(".")[0]
    signed = ".".join(base64.urlsafe_b64encode(part).decode().rstrip("=") for part in data.split(b"\n"))
    with contextlib.suppress(PoolError):
        token = ISSUER.check(signed)
        assert token.levels and token.identity.isprintable() and not token.identity.startswith("/")
