"""The accounts that each host needs, with ids that mean the same on all of them."""

from collections.abc import Iterator
from itertools import count
from typing import Any, TypedDict

from pool_daemons.errors import PoolError
from pool_daemons.installer.inventory import Host
from pool_daemons.installer.members import Survey
from pool_daemons.installer.problems import Problem
from pool_daemons.installer.variables import LOWEST_USER_ID

DAEMON_ACCOUNT = "condor"
VERIFY_ACCOUNT = "condor-verify"
WEB_ACCOUNT = "condor-web"
FEWEST_JOB_ACCOUNTS = 8
FIRST_USER_ID = 2000  # leaves room below for the accounts that each host makes for itself


class Account(TypedDict):
    name: str
    uid: int
    gid: int
    kind: str  # daemon, user, verify, web or job


def with_ids(users: list[dict[str, Any]], surveys: dict[str, Survey]) -> list[Account]:
    """A user with no uid in the inventory keeps the one it has on some host, or gets one that is free on all."""
    taken = _ids_in_use(surveys) | {user[kind] for user in users for kind in ("uid", "gid")}
    free = (number for number in count(FIRST_USER_ID) if number not in taken)

    def existing(table: str, name: str) -> int | None:
        found = (survey[table].get(name, 0) for survey in surveys.values())
        return next((number for number in found if number >= LOWEST_USER_ID), None)

    accounts = []
    for user in users:
        uid = user["uid"] or existing("uids", user["name"]) or next(free)
        gid = user["gid"] or existing("gids", user["name"]) or uid
        accounts.append(Account(name=user["name"], uid=uid, gid=gid, kind="user"))
    return accounts


def needed(host: Host, survey: Survey, users: list[Account]) -> list[Account]:
    settings = host.settings
    if settings["pool_personal"]:
        return []
    accounts = [Account(name=DAEMON_ACCOUNT, uid=settings["pool_uid"], gid=settings["pool_gid"], kind="daemon"), *users]
    first = settings["pool_reserved_uid"]
    if "submit" in host.roles:
        accounts.append(Account(name=VERIFY_ACCOUNT, uid=first, gid=first, kind="verify"))
    if host.serves_page:
        accounts.append(Account(name=WEB_ACCOUNT, uid=first - 1, gid=first - 1, kind="web"))
    if "execute" in host.roles:
        numbers = range(1, 1 + (settings["pool_job_accounts"] or max(FEWEST_JOB_ACCOUNTS, survey["cpus"])))
        accounts += [Account(name=f"condor-job{n}", uid=first + n, gid=first + n, kind="job") for n in numbers]
    return accounts


def clashes(needs: dict[str, list[Account]], surveys: dict[str, Survey]) -> Iterator[Problem]:
    taken = _ids_in_use(surveys) | {account["uid"] for accounts in needs.values() for account in accounts}
    for host, accounts in needs.items():
        # The accounts that the same run is about to make count too.
        held = {kind: dict(surveys[host][f"{kind}s"]) for kind in ("uid", "gid")}
        for account in accounts:
            name = account["name"]
            keeps_its_group = account["kind"] == "user" and name in held["uid"]
            for kind, wanted in [("uid", account["uid"]), ("gid", account["gid"])][: 1 if keeps_its_group else 2]:
                holder = next((other for other, number in held[kind].items() if number == wanted), name)
                if held[kind].get(name, wanted) != wanted:
                    cause = f"{name} has {kind} {held[kind][name]} here, not {wanted}"
                    yield host, PoolError(cause, f"Renumber it here, or set {_variables(account)} to match.")
                elif name not in held[kind] and holder != name:
                    free = _free_from(account, len(accounts), taken)
                    fix = f"Set {_variables(account)} to {free}, which is free on every host."
                    yield host, PoolError(f"{kind} {wanted}, wanted for {name}, belongs to {holder}", fix)
                held[kind].setdefault(name, wanted)


def _variables(account: Account) -> str:
    by_kind = {"daemon": "pool_uid and pool_gid", "user": f"the uid and gid of {account['name']} in pool_users"}
    return by_kind.get(account["kind"], "pool_reserved_uid")


def _free_from(account: Account, accounts_on_host: int, taken: set[int]) -> int:
    offsets = range(1) if account["kind"] in ("daemon", "user") else range(-1, accounts_on_host)
    return next(first for first in count(account["uid"]) if taken.isdisjoint(first + offset for offset in offsets))


def _ids_in_use(surveys: dict[str, Survey]) -> set[int]:
    return {number for survey in surveys.values() for table in ("uids", "gids") for number in survey[table].values()}
