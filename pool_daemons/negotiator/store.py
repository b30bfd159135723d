"""The accounts on disk."""

import contextlib
import os
import re
import time
from pathlib import Path

import msgspec

from pool_daemons.disk import is_there, sync_path
from pool_daemons.errors import PoolError
from pool_daemons.negotiator.accounts import Account

FILE_NAME = "accounts.json"
PREVIOUS = ".previous"  # the save before the last
FORMAT = 1
ENTRY = re.compile(rb'"(?:[^"\\]|\\.){1,1000}"\s*:\s*\{[^{}]{0,1000}\}')


class Damaged(PoolError):
    pass


class Header(msgspec.Struct):
    format: int


class Contents(Header):
    accounts: dict[str, Account]


def read_accounts(path: Path) -> dict[str, Account]:
    try:
        data = path.read_bytes()
        found = msgspec.json.decode(data, type=Header).format
        if found != FORMAT:
            raise PoolError(
                f"{path} has format {found}, and this version reads format {FORMAT}",
                "Go back to the version that wrote it; the file has not been changed.",
            )
        accounts = msgspec.json.decode(data, type=Contents).accounts
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise PoolError(f"cannot read {path}: {error.strerror}", "Give it to the user who runs the pool.") from None
    except ValueError as error:
        raise Damaged(f"{path} is damaged: {error}") from None
    return unheld(accounts)


def open_accounts(path: Path) -> tuple[dict[str, Account], list[str]]:
    """With warnings. Damage here must not stop all matching, so what can be read is used and the file is kept."""
    try:
        return read_accounts(path), []
    except Damaged as damage:
        cause = damage.cause
    aside = path.with_name(f"{path.name}-damaged-{time.time_ns()}")
    try:
        os.link(path, aside)
        accounts = whole_entries(path.with_suffix(PREVIOUS)) | whole_entries(path)
    except OSError as error:
        raise PoolError(cause, f"Move it away, since it cannot be kept as {aside.name}: {error.strerror}.") from None
    fix = "Check the factors in `condor_userprio -all -allusers`."
    return unheld(accounts), [
        f"WARNING: {cause}. It is kept as {aside}, and {len(accounts)} account(s) were saved. {fix}"
    ]


def whole_entries(path: Path) -> dict[str, Account]:
    accounts: dict[str, Account] = {}
    for entry in ENTRY.findall(path.read_bytes() if is_there(path) else b""):
        with contextlib.suppress(ValueError):
            accounts |= msgspec.json.decode(b"{%s}" % entry, type=dict[str, Account])
    return accounts


def unheld(accounts: dict[str, Account]) -> dict[str, Account]:
    """Nobody holds anything until the slots say so again."""
    for account in accounts.values():
        account.slots, account.weight = 0, 0.0
    return accounts


def encode_accounts(accounts: dict[str, Account]) -> bytes:
    return msgspec.json.encode(Contents(FORMAT, accounts))


def write_durably(path: Path, data: bytes) -> None:
    draft = path.with_suffix(".new")
    try:
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        path.with_suffix(PREVIOUS).unlink(missing_ok=True)
        with contextlib.suppress(OSError):  # there is none yet, or this file system has no links
            os.link(path, path.with_suffix(PREVIOUS))
        draft.replace(path)
        sync_path(str(path.parent))
    except OSError as error:
        raise PoolError(f"cannot write {path}: {error.strerror}", "Make room in SPOOL, or correct its owner.") from None
