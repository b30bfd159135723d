"""The accounts as condor_userprio shows and changes them."""

from pool_daemons.classad import Ad, Stored
from pool_daemons.errors import PoolError, did_you_mean
from pool_daemons.negotiator.accounts import BEST_PRIORITY, Account
from pool_daemons.negotiator.quotas import Branch
from pool_daemons.negotiator.shares import Ledger
from pool_daemons.wire.requests import SetPriority

LARGEST_VALUE = 1e100  # products of two must stay finite


def accounting_ads(ledger: Ledger, now: float) -> list[Ad]:
    """The groups from the top down, then the submitters by name."""
    ledger.post_all(now)
    groups = ledger.tree.groups.values()
    users = sorted(name for name in ledger.accounts if "@" in name)
    return [*(group_ad(ledger, branch, now) for branch in groups), *(user_ad(ledger, name, now) for name in users)]


def usage(name: str, account: Account, factor: float, now: float) -> dict[str, Stored]:
    return {
        "MyType": "Accounting",
        "Name": name,
        "Priority": account.priority * factor,
        "PriorityFactor": float(factor),
        "ResourcesUsed": account.slots,
        "WeightedResourcesUsed": float(account.weight),
        "AccumulatedUsage": account.slot_seconds,
        "WeightedAccumulatedUsage": account.weighted_seconds,
        "BeginUsageTime": int(account.first_used),
        "LastUsageTime": int(account.last_used),
        "LastUpdate": int(now),
    }


def user_ad(ledger: Ledger, name: str, now: float) -> Ad:
    submitter = ledger.submitter(name)
    ad = Ad(usage(name, ledger.account(name), ledger.factor(submitter), now))
    ad["IsAccountingGroup"] = False
    ad["AccountingGroup"] = ledger.group_of(submitter).name
    return ad


def group_ad(ledger: Ledger, branch: Branch, now: float) -> Ad:
    ad = Ad(usage(branch.name, ledger.account(branch.name), branch.policy.factor or ledger.policy.default_factor, now))
    ad["IsAccountingGroup"] = True
    ad["AccountingGroup"] = branch.name
    ad["ConfigQuota"] = float(branch.policy.quota)
    ad["SubtreeQuota"] = float(branch.quota)
    ad["EffectiveQuota"] = float(branch.members.quota if branch.members else 0)
    ad["SurplusPolicy"] = "byquota" if branch.policy.accepts_surplus else "no"
    return ad


def change_account(ledger: Ledger, request: SetPriority, now: float) -> None:
    """Raises PoolError with nothing changed."""
    ledger.post_all(now)
    name = request.submitter
    if request.change == "reset_all":
        for account in ledger.accounts.values():
            account.reset_usage()
    elif request.change == "factor":
        check_setting(request, "priority factor", 1)
        ledger.account(name).factor = request.value
        ledger.vouch_for(name)
    elif request.change == "priority":
        check_setting(request, "real priority", BEST_PRIORITY)
        account = ledger.account(name)
        account.priority, account.updated = request.value, now
        ledger.vouch_for(name)
    elif name not in ledger.accounts:
        fix = did_you_mean(name, list(ledger.accounts)) or "`condor_userprio -allusers` lists them."
        raise PoolError(f"there is no account for {name}", fix)
    elif request.change == "reset_usage":
        ledger.accounts[name].reset_usage()
    else:
        old = ledger.accounts.pop(name)
        if old.slots:  # what is held now still counts from here on
            ledger.accounts[name] = Account(updated=now, slots=old.slots, weight=old.weight)


def check_setting(request: SetPriority, what: str, least: float) -> None:
    user, _, domain = request.submitter.partition("@")
    if not user or not domain:
        raise PoolError(f"{request.submitter!r} is not a submitter's full name", "Write it as user@domain.")
    if not least <= request.value <= LARGEST_VALUE:
        raise PoolError(f"{request.value:g} cannot be a {what}", f"Give a number from {least:g} to {LARGEST_VALUE:g}.")
