"""The record of the tokens that this host has issued and revoked. It holds no signature, so no usable token."""

import fcntl
import os
import time
from pathlib import Path

from pool_daemons.disk import is_there
from pool_daemons.keys.tokens import ISSUED, REVOKED, Issuer, write_beside_keys
from pool_daemons.wire.claims import Claims
from pool_daemons.wire.list_files import read_lines


def record(issuer: Issuer, token: str) -> None:
    append(Path(issuer.file(ISSUED)), [token.rpartition(".")[0]])


def issued(issuer: Issuer) -> list[Claims]:
    return [Claims(line) for _, line in read_lines(issuer.file(ISSUED))]


def revoke(issuer: Issuer, ids: list[str]) -> None:
    append(Path(issuer.file(REVOKED)), ids)


def state_of(issuer: Issuer, claims: Claims) -> str:
    if claims.id in issuer.revoked():
        return "revoked"
    if claims.expires is not None and claims.expires <= time.time():
        return "expired"
    return "valid" if claims.key in issuer.key_names() else "key deleted"


def append(path: Path, lines: list[str]) -> None:
    """Under a lock, as the file is replaced whole: the daemons never see half a line, or a file they cannot read."""
    directory = os.open(path.parent, os.O_RDONLY)
    try:
        fcntl.flock(directory, fcntl.LOCK_EX)
        earlier = path.read_bytes().splitlines() if is_there(path) else []
        write_beside_keys(path, b"".join(line + b"\n" for line in [*earlier, *map(str.encode, lines)]))
    finally:
        os.close(directory)
