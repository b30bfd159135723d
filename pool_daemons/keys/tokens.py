"""Signing and checking tokens, in HTCondor's IDTOKENS format: HS256 JSON web tokens."""

import hmac
import os
import re
import secrets
import time
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import jwt
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from pool_daemons.config import Config
from pool_daemons.disk import is_there, sync_path
from pool_daemons.errors import PoolError
from pool_daemons.keys import files
from pool_daemons.keys.watched import Watched, WatchedDirectory
from pool_daemons.wire.claims import AUTHORITY_CLAIM, LEVELS, SCOPE_PREFIX, Claims, decode_part, moment
from pool_daemons.wire.list_files import files_in, read_lines

FIRST_KEY = "POOL"
KEY_NAME = re.compile(r"[A-Za-z0-9][\w.-]{0,63}", re.ASCII)
KEY_MODE = 0o640
ISSUED, REVOKED = ".issued", ".revoked"  # beside the keys
SCRAMBLE = b"\xde\xad\xbe\xef"
ASK_AGAIN = "Ask the pool's administrator for a new one."


@dataclass(frozen=True)
class Token:
    identity: str
    id: str
    levels: tuple[Literal["READ", "WRITE"], ...]
    signed: str  # `header.payload`
    signature: bytes  # what its holder must have


class Issuer:
    """This host's signing keys. A new, deleted or revoked one counts from the next question."""

    def __init__(self, config: Config) -> None:
        self.directory = config.text("POOL_TOKEN_KEY_DIR")
        self.domain = config.text("TRUST_DOMAIN")
        self._keys = WatchedDirectory(self.directory, read_keys)
        self._revoked = Watched(self.file(REVOKED), lambda path: {line for _, line in read_lines(path)})

    def file(self, name: str) -> str:
        return os.path.join(self.directory, name)

    def key_names(self) -> list[str]:
        return list(self._keys.current())

    def revoked(self) -> set[str]:
        return self._revoked.current()

    def create(
        self, identity: str, levels: Collection[str], lifetime: int | None, key: str, authority: str = ""
    ) -> str:
        """`authority` is the pool's certificate, by which the holder will know the gateway."""
        if key not in (keys := self._keys.current()):
            raise PoolError(f"{self.directory} has no key named {key}", f"Make it with -new-key {key}.")
        now = int(time.time())
        scope = " ".join(SCOPE_PREFIX + level for level in levels)
        claims = {"iss": self.domain, "sub": identity, "iat": now, "jti": secrets.token_hex(16), "scope": scope}
        claims |= {} if lifetime is None else {"exp": now + lifetime}
        claims |= {AUTHORITY_CLAIM: authority} if authority else {}
        return jwt.encode(claims, jwt.Key.from_secret(keys[key], "HS256"), headers={"kid": key, "typ": None})

    def verify(self, text: str) -> Token:
        """A whole token. Raises PoolError with the reason for a refusal."""
        signed, _, signature = text.rpartition(".")
        claims = Claims(signed)
        if not hmac.compare_digest(self._signature(claims), decode_part(signature)):
            raise PoolError(f"the token was not signed with this pool's key {claims.key}", ASK_AGAIN)
        return self.check(signed)

    def check(self, signed: str) -> Token:
        """`header.payload`. That proves nothing until the caller shows that it has the signature."""
        claims = Claims(signed)
        signature, now = self._signature(claims), time.time()
        if claims.expires is not None and claims.expires <= now:
            raise PoolError(f"the token of {claims.identity} expired at {moment(claims.expires)}", ASK_AGAIN)
        if claims.begins > now:
            raise PoolError(f"the token of {claims.identity} is not valid before {moment(claims.begins)}")
        if claims.id in self.revoked():
            raise PoolError(f"the token {claims.id} of {claims.identity} has been revoked", ASK_AGAIN)
        if not (levels := tuple(level for level in LEVELS if claims.allows(level))):
            raise PoolError(f"the token of {claims.identity} has neither the scope READ nor WRITE", ASK_AGAIN)
        return Token(claims.identity, claims.id, levels, signed, signature)

    def _signature(self, claims: Claims) -> bytes:
        if claims.issuer != self.domain:
            raise PoolError(f"the token was issued by {claims.issuer}, and this pool is {self.domain}", ASK_AGAIN)
        if (key := self._keys.current().get(claims.key)) is None:
            raise PoolError(f"the token was signed with the key {claims.key}, which this pool does not have", ASK_AGAIN)
        return hmac.digest(key, claims.signed.encode(), "sha256")


def read_keys(directory: str) -> dict[str, bytes]:
    keys = {}
    for path in map(Path, files_in(directory)):
        if KEY_NAME.fullmatch(path.name) and (secret := scrambled(path.read_bytes())):
            if path.stat().st_mode & 0o027:
                raise PoolError(f"others can read or change the token key {path}", "Replace it, with mode 640.")
            repeats = 2 if path.name == FIRST_KEY else 1  # as HTCondor derives it
            keys[path.name] = HKDF(SHA256(), 32, b"htcondor", b"master jwt").derive(secret * repeats)
    return keys


def create_key(directory: Path, name: str = FIRST_KEY, group: int = -1) -> bool:
    """Say whether it is new. `group` is the daemons'; by default, the one that the directory has."""
    if not KEY_NAME.fullmatch(name):
        raise PoolError(f"{name!r} cannot be the name of a key", "Use letters, digits, dots and hyphens.")
    directory.mkdir(mode=0o750, parents=True, exist_ok=True)
    os.chown(directory, -1, group)
    if is_new := not is_there(directory / name):
        write_beside_keys(directory / name, scrambled(secrets.token_urlsafe(48).encode()))
    return is_new


def write_beside_keys(path: Path, content: bytes) -> None:
    """It has the directory's group from the moment that it appears."""
    draft = path.with_name(f".{path.name}.new")
    files.write(draft, content, files.SECRET)
    os.chown(draft, -1, path.parent.stat().st_gid)
    draft.chmod(KEY_MODE)
    draft.replace(path)
    sync_path(str(path.parent))


def scrambled(data: bytes) -> bytes:
    return bytes(byte ^ SCRAMBLE[at % len(SCRAMBLE)] for at, byte in enumerate(data))
