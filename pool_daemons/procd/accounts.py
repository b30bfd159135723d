"""Which accounts may run jobs and helpers."""

import os
import pwd
import time

from msgspec import Struct

from pool_daemons.errors import PoolError
from pool_daemons.procd.settings import Settings

CACHE_SECONDS = 60  # a directory service is too slow to ask for every job


class Account(Struct, frozen=True):
    name: str
    uid: int
    gid: int
    groups: list[int]
    home: str

    def become(self) -> None:
        os.setgroups(self.groups)
        os.setresgid(self.gid, self.gid, self.gid)
        os.setresuid(self.uid, self.uid, self.uid)


class Accounts:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.cache: dict[str, tuple[float, Account]] = {}

    def find(self, name: str) -> Account | None:
        """The account to switch to; None in a personal pool, which never switches."""
        if self.settings.personal:
            return None
        expiry, account = self.cache.get(name, (0.0, None))
        if account is None or time.monotonic() > expiry:
            account = self.look_up(name)
            self.cache[name] = (time.monotonic() + CACHE_SECONDS, account)
        return account

    def look_up(self, name: str) -> Account:
        try:
            entry = pwd.getpwnam(name)
        except (KeyError, ValueError):
            raise PoolError(f"this host has no account named {name!r}") from None
        if entry.pw_uid in (0, self.settings.condor_uid):
            raise PoolError(f"jobs may not run as {name}, which controls the pool", "Submit as an ordinary user.")
        if entry.pw_uid < self.settings.min_job_uid and name != "nobody":
            raise PoolError(
                f"jobs may not run as {name}, a system account (uid {entry.pw_uid})",
                f"Submit as an ordinary user, or lower POOL_MIN_JOB_UID from {self.settings.min_job_uid}.",
            )
        return Account(name, entry.pw_uid, entry.pw_gid, os.getgrouplist(name, entry.pw_gid), entry.pw_dir)
