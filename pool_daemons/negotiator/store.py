"""The accounts on disk."""

import os
from pathlib import Path

import msgspec

from pool_daemons.disk import sync_path
from pool_daemons.errors import PoolError
from pool_daemons.negotiator.accounts import Account

FILE_NAME = "accounts.json"
FORMAT = 1


class Header(msgspec.Struct):
    format: int


class Contents(Header):
    accounts: dict[str, Account]


def read_accounts(path: Path) -> dict[str, Account]:
    """Nobody holds anything until the slots say so again."""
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
    except msgspec.DecodeError as error:
        raise PoolError(
            f"{path} is damaged: {error}", "Restore it, or move it away to start all priorities afresh."
        ) from None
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
        draft.replace(path)
        sync_path(str(path.parent))
    except OSError as error:
        raise PoolError(f"cannot write {path}: {error.strerror}", "Make room in SPOOL, or correct its owner.") from None
