"""Checks of what a configuration's values mean, alone and together."""

import os
import re
from collections.abc import Iterator

from pool_daemons.config import Config, knobs
from pool_daemons.config.config import split_list
from pool_daemons.errors import PoolError
from pool_daemons.lint import names, repairs, upstream
from pool_daemons.lint.audit import Audit
from pool_daemons.lint.rule import ERROR, WARNING
from pool_daemons.lint.spelling import meant
from pool_daemons.lint.vocabulary import Vocabulary

EVERYONE = {"*", "*/*", "*@*", "*@*/*", "0.0.0.0/0", "*/0.0.0.0/0"}
POWERFUL_LIST = re.compile(r"(host)?allow_(write|administrator|daemon|config|negotiator)(_\w+)?")
THIS_HOST = re.compile(r"\$\((full_hostname|hostname|ip_address|ipv[46]_address|network_hostname)\)", re.IGNORECASE)
LOOPBACK = re.compile(r"127\.[\d.*]+|\[?::1\]?|lo|localhost(\.\w+)?", re.IGNORECASE)
OUR_DAEMONS = ("gateway", "ckpt_server")


class Settings:
    """The values that the files themselves give, and a way to report them."""

    def __init__(self, config: Config, audit: Audit, words: Vocabulary) -> None:
        self.config = config
        self.audit = audit
        self.words = words
        self.written = {key: each for key, each in config.assigned.items() if each.line and not each.via}

    def text(self, key: str) -> str:
        try:
            return self.config.text(key).partition(" #")[0] if key in self.config.assigned else ""
        except PoolError:
            return ""

    def like(self, pattern: re.Pattern[str] | str) -> Iterator[tuple[str, re.Match[str]]]:
        return ((key, found) for key in self.written if (found := re.fullmatch(pattern, names.bare(key))))

    def is_set(self, key: str) -> bool:
        return key in self.config.assigned or key in self.words.defined

    def is_per_host(self, key: str, depth: int = 0) -> bool:
        text = self.config.raw(key) or ""
        inner = re.fullmatch(r"\$\((\w+)\)", text)
        return bool(THIS_HOST.search(text) or (inner and depth < 9 and self.is_per_host(inner[1].lower(), depth + 1)))

    def report(self, rule: str, key: str, cause: str, fix: str, word: str = "", severity: str = "") -> None:
        self.audit.add(rule, self.config.error(key, cause, fix), word, severity)


def check_sense(config: Config, audit: Audit, words: Vocabulary) -> None:
    settings = Settings(config, audit, words)
    for check in (open_doors, daemon_permissions, retired_security, daemon_list, domains, loopback):
        check(settings)
    if audit.is_upstream:
        java_heap(settings)
        machine_rank(settings)


def open_doors(settings: Settings) -> None:
    for key, found in settings.like(POWERFUL_LIST):
        if EVERYONE.isdisjoint(split_list(settings.text(key))):
            continue
        level, weakness = found[2], "it goes by host names alone" if found[1] else ""
        for knob, weak in (("authentication_methods", "claimtobe anonymous"), ("authentication", "never optional")):
            source = next((key for key in (f"sec_{level}_{knob}", f"sec_default_{knob}") if settings.text(key)), "")
            if source and (bad := set(split_list(settings.text(source).lower())) & set(weak.split())):
                weakness = f"{source.upper()} allows {min(bad).upper()}"
        if weakness:
            cause = f"{key.upper()} admits everyone, and {weakness}: in HTCondor, anyone who reaches the port gets in"
            settings.report("C03", key, cause, "List the hosts or users, and require IDTOKENS or SSL.", "*")


def daemon_permissions(settings: Settings) -> None:
    lists = ("allow_daemon", "hostallow_daemon", "allow_advertise_startd", "allow_daemon_collector")
    if any(map(settings.is_set, (*lists, "legacy_allow_semantics"))) or not settings.audit.is_whole:
        return
    effect = "no host may advertise itself" if settings.audit.is_upstream else "any host of the pool may act as one"
    for key, found in settings.like(r"allow_write(_collector|_startd)?"):
        is_open = not EVERYONE.isdisjoint(split_list(settings.text(key)))
        if settings.text(key) and (found[1] or settings.audit.is_upstream or not is_open):
            cause = f"{key.upper()} does not cover daemons, and ALLOW_DAEMON is not set, so {effect}"
            settings.report("C11", key, cause, "Set ALLOW_DAEMON to the pool's hosts.")


def retired_security(settings: Settings) -> None:
    for key, _ in settings.like(r"sec_\w+_authentication_methods"):
        if "GSI" in split_list(settings.written[key].text.upper()):
            settings.report("C14", key, "GSI was removed", "Use IDTOKENS or SSL in its place.", "GSI")
    for key, _ in settings.like(r"(host)?allow_\w+"):
        if "condor_pool@" in settings.written[key].text and not re.search(
            r"\bcondor@(password|\*)", settings.text(key)
        ):
            cause = "the pool password's identity is no longer condor_pool"
            settings.report("C14", key, cause, "Add condor@password to the list.", "condor_pool@")


def daemon_list(settings: Settings) -> None:
    known = [*upstream.DAEMONS.split(), *(() if settings.audit.is_upstream else OUR_DAEMONS)]
    for statement, _ in settings.audit.assignments:
        if names.bare(statement.name.lower()) != "daemon_list":
            continue
        for name in split_list(statement.value.partition("#")[0]):
            # A site's own daemon is a knob that holds its program's path.
            if (
                "$" in name
                or name.lower() in known
                or (settings.is_set(name.lower()) and not knobs.named(name.lower()))
            ):
                continue
            intended = name.lower().removeprefix("condor_")
            intended = (intended if intended in known else meant(name, known)).upper()
            fix = f"Did you mean {intended}?" if intended else f"Remove it, or set {name} to its program's path."
            error = statement.error(f"there is no daemon {name}", fix)
            finding = settings.audit.add("C07", error, name, ERROR if intended else WARNING)
            if intended:
                document = settings.audit.documents[statement.lines.path]
                finding.edit = repairs.rename(document, statement.line, name, intended)


def domains(settings: Settings) -> None:
    if "uid_domain" not in settings.written or not settings.is_per_host("uid_domain"):
        return
    if settings.text("filesystem_domain") and not settings.is_per_host("filesystem_domain"):
        cause = "the hosts share files, but each has its own UID_DOMAIN, so jobs will not run as their owners"
        settings.report("C08", "uid_domain", cause, "Give every host the same UID_DOMAIN.", "$(")


def loopback(settings: Settings) -> None:
    interfaces = split_list(settings.text("network_interface"))
    if "network_interface" not in settings.written or not interfaces or not all(map(LOOPBACK.fullmatch, interfaces)):
        return
    key = "collector_host" if settings.text("collector_host") else "condor_host"
    manager = re.sub(r":\d*(\?.*)?$", "", [*split_list(settings.text(key)), ""][0])
    own_names = (os.uname().nodename, settings.text("network_hostname"), "", ":")
    if settings.is_per_host(key) or settings.is_per_host("condor_host") or manager in own_names:
        return
    if not LOOPBACK.fullmatch(manager):
        cause = f"the manager is {manager}, but no other host can reach this one on loopback"
        settings.report("C16", "network_interface", cause, "Use this host's address in the pool.", interfaces[0])


def java_heap(settings: Settings) -> None:
    for key, _ in settings.like("java_maxheap_argument"):
        if re.search(r"\d", flag := settings.text(key)):
            cause = f"the starter appends the slot's memory to {flag}, and Java refuses the result"
            settings.report("C04", key, cause, f"Leave this knob empty, and put {flag} in JAVA_EXTRA_ARGUMENTS.", flag)


def machine_rank(settings: Settings) -> None:
    if "rank" not in settings.written or not re.search("[A-Za-z]", settings.text("rank")):
        return
    keys = {*settings.config.assigned, *settings.words.defined}
    has_types = any(re.fullmatch(r"(num_slots_type|slot_type)_\d+(_partitionable)?", key) for key in keys)
    splits = any(settings.text(key).lower() in ("true", "1") for key in keys if key.endswith("_partitionable"))
    if splits or not has_types:
        fix = "Add use FEATURE : StaticSlots, or use group quotas."
        settings.report("C13", "rank", "HTCondor ignores RANK on partitionable slots, which are its default", fix)
