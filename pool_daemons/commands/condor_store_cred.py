"""condor_store_cred: set the pool password, which locks the pool's signing key."""

from __future__ import annotations

import getpass
import os
import sys
from pathlib import Path

from cryptography.hazmat.primitives import serialization

from pool_daemons.commands import cli
from pool_daemons.commands.cli import Arguments, Flag
from pool_daemons.config import load
from pool_daemons.disk import is_there
from pool_daemons.errors import PoolError
from pool_daemons.keys import files

USAGE = "condor_store_cred {add | query | delete} -c [options]"
FLAGS = [
    Flag("c", "", "the pool password, which is the only credential kept"),
    Flag("p", "PASSWORD", "use this password; others can see it in ps, so prefer the prompt or -i"),
    Flag("i", "FILE", "read the password from a file; - is standard input"),
    Flag("f", "FILE", "write the password to this file, not to SEC_PASSWORD_FILE"),
    Flag("d|ebug", "", "accepted; has no effect"),
]
MAX_PASSWORD_BYTES = 1000  # OpenSSL reads no more than 1,023


def main() -> int:
    return cli.run(condor_store_cred, USAGE, FLAGS)


def condor_store_cred(arguments: Arguments) -> int:
    action = " ".join(arguments.words).lower().removesuffix("-pwd") or ("add" if "f" in arguments else "")
    if action not in ("add", "query", "delete") or not ("c" in arguments or "f" in arguments):
        raise PoolError("only the pool password can be added, queried or deleted", f"Write {USAGE}.")
    config = load()
    own_file, key_file = Path(config.text("SEC_PASSWORD_FILE")), Path(config.text("POOL_SIGNING_KEY_FILE"))
    password_file = Path(arguments.value("f") or own_file)
    try:
        locks_key = password_file.resolve() == own_file.resolve() and is_there(key_file)
        if action == "query":
            query(password_file, key_file if locks_key else None)
        elif action == "add":
            add(read_password(arguments), password_file, key_file if locks_key else None)
        elif locks_key:
            raise PoolError(f"without the password, {key_file} could never be used again", "Use `add` to change it.")
        else:
            password_file.unlink()
    except OSError as error:
        fix = "Run this as root on the central manager." if isinstance(error, PermissionError) else ""
        raise PoolError(f"{error.filename}: {error.strerror}", fix) from None
    print("A credential is stored and is valid." if action == "query" else "Operation succeeded.")
    return 0


def read_password(arguments: Arguments) -> bytes:
    source = arguments.value("i", "" if sys.stdin.isatty() else "-")
    if "p" in arguments:
        text = arguments.value("p")
    elif source:
        with open(0 if source == "-" else source, encoding="utf-8-sig", errors="surrogateescape") as file:
            text = file.read(2 * MAX_PASSWORD_BYTES).strip("\n")
    elif (text := getpass.getpass("Enter password: ")) != getpass.getpass("Enter it again: "):
        raise PoolError("the two passwords differ", "Nothing was changed.")
    password = os.fsencode(text)
    if not 0 < len(password) <= MAX_PASSWORD_BYTES or any(byte in password for byte in b"\r\n\0"):
        raise PoolError(f"a password is one line of 1 to {MAX_PASSWORD_BYTES} bytes", "Nothing was changed.")
    return password


def stored(password_file: Path) -> bytes:
    return password_file.read_bytes().rstrip(b"\r\n") if is_there(password_file) else b""


def relocked(key_file: Path, candidates: list[bytes], password: bytes) -> bytes | None:
    """The key locked with `password`, if one of the candidates unlocks it."""
    for candidate in filter(None, candidates):
        try:
            key = serialization.load_pem_private_key(key_file.read_bytes(), candidate)
        except (TypeError, ValueError):
            continue
        lock = serialization.BestAvailableEncryption(password)
        return key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, lock)
    return None


def query(password_file: Path, key_file: Path | None) -> None:
    password = stored(password_file)
    if not password:
        raise PoolError(f"no pool password is stored in {password_file}", "It is kept on the central manager only.")
    if key_file and not relocked(key_file, [password], password):
        raise PoolError(
            f"{password_file} does not unlock {key_file}", "Run `condor_store_cred add -c` with the right one."
        )


def add(password: bytes, password_file: Path, key_file: Path | None) -> None:
    if key_file:
        # The key goes first and the new password is tried too, so the same command mends an interrupted change.
        key = relocked(key_file, [stored(password_file), password], password)
        if not key:
            raise PoolError(
                f"neither {password_file} nor the new password unlocks {key_file}",
                "Nothing was changed. Give the password that the key was locked with, or restore both from a backup.",
            )
        files.write(key_file, key, files.SECRET)
    else:
        print(f"WARNING: {password_file} locks no signing key. Hosts join with certificates.", file=sys.stderr)
    files.write(password_file, password + b"\n", files.SECRET)
