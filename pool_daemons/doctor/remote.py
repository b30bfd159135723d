"""Examines every host of an inventory, side by side."""

import hashlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any

from pool_daemons import ssh
from pool_daemons.doctor import shipping
from pool_daemons.doctor.facts import Facts, Request
from pool_daemons.doctor.rules.pool import Pool
from pool_daemons.doctor.shipping import Examined, Run
from pool_daemons.errors import PoolError
from pool_daemons.installer import PLAYBOOKS
from pool_daemons.installer.hosts import Host
from pool_daemons.lint.findings import Finding
from pool_daemons.lint.rule import WARNING

LOGIN_SECONDS = 30


def examine_pool(hosts: list[Host], forks: int, password: str = "") -> list[Finding]:
    sources = shipping.own_sources() | _survey_sources()
    tables: dict[str, Any] = {}

    def visit(host: Host) -> tuple[Examined | None, list[Finding]]:
        each, findings = _visit(host, sources, password)
        if each:
            _share_tables(each.facts, tables)
        return each, findings

    with ThreadPoolExecutor(forks) as threads:
        visits = list(threads.map(visit, hosts))
    examined = {each.name: each for each, _ in visits if each}
    findings = [finding for _, own in visits for finding in own] + Pool(hosts, examined).judge()
    return sorted(findings, key=lambda finding: (finding.path, finding.rule))


def _share_tables(facts: Facts, tables: dict[str, Any]) -> None:
    """Every host lists every other. Keeping equal lists once stops memory from growing with the pool's square."""
    for owner, name in (facts, "peers"), (facts.names, "hosts_file"), (facts.names, "known_hosts"):
        if owner:
            table = getattr(owner, name)
            setattr(owner, name, tables.setdefault(hashlib.sha256(repr((name, table)).encode()).hexdigest(), table))


def _survey_sources() -> dict[str, str]:
    """The installer's survey is an Ansible module, of which the probe calls only plain functions."""
    return {
        "ansible": "",
        "ansible.module_utils": "",
        "ansible.module_utils.basic": "AnsibleModule = None",
        **{
            f"ansible.module_utils.{path.stem}": path.read_text()
            for path in PLAYBOOKS.glob("plugins/module_utils/*.py")
        },
        "pool_survey": (PLAYBOOKS / "plugins/modules/pool_survey.py").read_text(),
    }


def _visit(host: Host, sources: dict[str, str], password: str) -> tuple[Examined | None, list[Finding]]:
    findings = []
    request = Request(host.settings["pool_dir"], host.roles, host.settings["pool_engine"] == "htcondor")
    try:
        with ExitStack() as connection:
            run: Run = shipping.run_here
            if not host.is_local:
                session = ssh.connect(host.reached_at, host.ssh_user, host.ssh_port, host.ssh_key, host.ssh_options)
                run = connection.enter_context(session).run
            if host.become:
                try:
                    run = _as_root(run, password)
                except SudoRefused as refusal:
                    fix = "Allow it sudo, or give its password with -K."
                    cause = f"only what its login can see was checked: {refusal}"
                    findings.append(Finding("H19", host.name, 0, 0, cause, fix, WARNING))
            python = shipping.OWN_PYTHON if host.is_local else "python3"
            return shipping.examine(host.name, run, request, sources, python), findings
    except PoolError as error:
        return None, [Finding("H19", host.name, 0, 0, error.cause.removeprefix(f"{host.reached_at}: "), error.fix)]


class SudoRefused(Exception):
    pass


def _as_root(run: Run, password: str) -> Run:
    if run(["id", "-u"], b"", LOGIN_SECONDS)[1].split()[-1:] == [b"0"]:
        return run
    sudo = ["sudo", "-H", *(["-k", "-S", "-p", ""] if password else ["-n"]), "--"]

    def run_as_root(command: list[str], stdin: bytes, timeout: float) -> tuple[int, bytes, bytes]:
        return run([*sudo, *command], password.encode(errors="surrogateescape") + b"\n" + stdin, timeout)

    # Tried with no other input first, which sudo would take for further wrong passwords.
    status, _, stderr = run_as_root(["true"], b"", LOGIN_SECONDS)
    if status:
        raise SudoRefused(" ".join(stderr.decode(errors="replace").split())[:200] or "sudo failed")
    return run_as_root
