"""Whether the daemons can start, and run: configuration, programs, account and processes."""

from collections.abc import Iterator

from pool_daemons.doctor.facts import ROLE_OF_DAEMON, Account, Facts
from pool_daemons.doctor.rules import Problem, listed
from pool_daemons.lint.rule import WARNING

LINK = "/etc/condor/condor_config"
STARTS_AT_BOOT = ("enabled", "generated", "alias", "indirect")


def found_at_boot(facts: Facts) -> Iterator[Problem]:
    path, boot = facts.configuration.path, facts.boot
    if not facts.configuration.files or facts.configuration.is_personal or not boot:
        return
    at_boot = boot.unit_variable or boot.default_config
    relink = f"Run site.yml, or `ln -sf {path} {LINK}`."
    if boot.unit_variable not in ("", path):
        cause = f"condor.service sets CONDOR_CONFIG to {at_boot}, not {path}"
        yield Problem("H01", cause, "Delete that setting; `systemctl cat condor` shows where it is.")
    elif at_boot != path:
        told = [profile for profile, named in boot.profiles.items() if named == path]
        cause = f"at boot the daemons find {at_boot or 'no configuration'}, not {path}"
        yield Problem(
            "H01", cause + (f", which only login shells are told of ({listed(told)})" if told else ""), relink
        )
    elif boot.default_config != path and path not in boot.profiles.values():
        yield Problem("H01", f"the service reads {path}, which users' commands do not find", relink, WARNING)
    if facts.configuration.unread:
        yield Problem("H01", f"HTCondor does not read {facts.configuration.unread}", "Run site.yml.")
    for profile, named in boot.profiles.items():
        if named != path:
            cause = f"{profile} sets CONDOR_CONFIG to {named}, so login shells do not read {path}"
            yield Problem("H01", cause, "Delete that line.", WARNING)
    if boot.unit_state is not None and boot.unit_state not in STARTS_AT_BOOT:
        cause = f"condor.service is {boot.unit_state or 'not installed'}, so the daemons will not start at boot"
        yield Problem("H01", cause, "Run site.yml.", WARNING)


def configuration_loads(facts: Facts) -> Iterator[Problem]:
    found = facts.configuration
    if not found.path and not found.is_complete:
        yield Problem("H17", "no pool is installed here", "Run site.yml, or `poolctl up`, or set CONDOR_CONFIG.")
    for trouble in found.troubles:
        yield Problem("H17", trouble.cause, trouble.fix)
    if found.files and not found.is_complete:
        yield Problem("H20", "not checked: whatever depends on the rest of the configuration", "Repair it first.")
    if not found.is_trusted:
        cause = f"not checked: whether its commands work, as {found.path} belongs to uid {found.owner}"
        yield Problem("H20", cause, "Run the doctor as that user to check this too.")


def programs_run(facts: Facts) -> Iterator[Problem]:
    if not (programs := facts.programs):
        return
    foreign = {kind: path for kind, path in programs.built_for.items() if kind != programs.architecture}
    for kind, path in foreign.items():
        cause = f"{path} is built for {kind}, and this host is {programs.architecture}"
        yield Problem("H04", cause, f"Install the {programs.architecture} build. {_reinstalling(facts)}")
    if programs.failure and not foreign:
        yield Problem("H18", programs.failure, _reinstalling(facts))


def _reinstalling(facts: Facts) -> str:
    if facts.configuration.is_upstream:
        return "Reinstall HTCondor's package."
    if facts.configuration.is_personal:
        return "Install the package again, and run site.yml."
    releases = f"{facts.configuration.text('RELEASE_DIR')}/releases"
    return f"Run site.yml; if that does not help, stop condor.service, delete {releases}, and run it again."


def daemon_account(facts: Facts) -> Account | None:
    """Whom the daemons run as."""
    if facts.configuration.is_personal:
        return Account("its owner", facts.configuration.owner, -1)
    uid, _, gid = facts.configuration.text("CONDOR_IDS").partition(".")
    if uid.isdecimal() and gid.isdecimal() and int(uid) and int(gid):
        return Account("condor", int(uid), int(gid))
    return next((account for account in facts.accounts if account.name == "condor"), None)


def service_account(facts: Facts) -> Iterator[Problem]:
    found = facts.configuration
    if not found.files or not found.is_complete or found.is_personal:
        return
    ids, daemons = found.text("CONDOR_IDS"), daemon_account(facts)
    condor = next((account for account in facts.accounts if account.name == "condor"), None)
    others = [account.name for account in facts.accounts if account is not condor]
    if ids and not (daemons and ids == f"{daemons.uid}.{daemons.gid}"):
        yield Problem("H05", f"CONDOR_IDS is {ids!r}", "Write the condor account's ids as UID.GID, neither being 0.")
    elif not daemons or not facts.accounts:
        yield Problem("H05", f"there is no condor account{ids and f', and none with the ids {ids}'}", "Run site.yml.")
    elif condor and condor != daemons:
        cause = f"CONDOR_IDS is {ids}, but condor has the ids {condor.uid}.{condor.gid}"
        yield Problem("H05", cause, "Renumber the account, or set pool_uid and pool_gid to match it.")
    elif others:
        cause = f"the daemons' uid {daemons.uid} belongs to {listed(others)}, which can therefore alter the queue"
        yield Problem("H05", cause, "Set pool_uid and pool_gid to a number that is free on every host.")


def daemons_run(facts: Facts) -> Iterator[Problem]:
    if not facts.daemons or not facts.configuration.text("LOCK"):
        return
    states, log = facts.daemons.states, facts.configuration.text("LOG")
    if not states:
        start = "poolctl up" if facts.configuration.is_personal else "systemctl start condor"
        yield Problem("H16", "condor_master is not running", f"Read {log}/MasterLog, then run `{start}`.")
        return
    if missing := [f"condor_{name}" for name in ROLE_OF_DAEMON if name in facts.configuration.daemons - states.keys()]:
        fix = f"If it was turned off, run condor_on; if not, read its log in {log}."
        yield Problem("H16", f"{', '.join(missing)} is in DAEMON_LIST and not running", fix)
    for name in sorted(name for name, state in states.items() if state == "T"):
        yield Problem("H16", f"condor_{name} has been stopped by a signal", "Send it SIGCONT.")


def pool_answers(facts: Facts) -> Iterator[Problem]:
    if facts.daemons and facts.daemons.query_failure:
        yield Problem(
            "H16", facts.daemons.query_failure, f"The daemons' logs are in {facts.configuration.text('LOG')}."
        )
