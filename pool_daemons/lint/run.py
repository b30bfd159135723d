"""Checking a set of files together."""

import os
from collections.abc import Callable

from pool_daemons.errors import PoolError
from pool_daemons.lint import config
from pool_daemons.lint.audit import Session
from pool_daemons.lint.dag import DagChecks
from pool_daemons.lint.findings import Finding
from pool_daemons.lint.kinds import CONFIG, DAG, INVENTORY, SUBMIT
from pool_daemons.lint.pool import Pool
from pool_daemons.lint.silence import drop_silenced, text_on_disk
from pool_daemons.lint.submit import check_submit


def check_files(
    files: dict[str, str], session: Session, pool: Pool, check_inventory: Callable[[str], list[Finding]]
) -> list[Finding]:
    """`files` gives each path's kind. A file that another one reads is checked as its part, and not again alone."""

    def of(kind: str) -> list[str]:
        return [path for path in files if files[path] == kind]

    findings = [finding for path in of(INVENTORY) for finding in check_inventory(path)]
    configs = [config.read_file(session, path, read(session, path)) for path in of(CONFIG)]
    words = config.vocabulary(configs)
    findings += [finding for each in configs for finding in config.check(each, words)]
    dags = DagChecks(session, pool)
    for path in of(DAG):
        findings += dags.check(path) if os.path.realpath(path) not in dags.covered else []
    alone = [path for path in of(SUBMIT) if not dags.covered or os.path.realpath(path) not in dags.covered]
    checked = {path: check_submit(session, pool, path, read(session, path)) for path in alone}
    parts = {os.path.abspath(part) for _, included in checked.values() for part in included}
    for path, (found, included) in checked.items():
        findings += found if included or os.path.abspath(path) not in parts else []
    return tidied(findings, session)


def check_in_force(session: Session) -> tuple[list[Finding], list[str]]:
    """The findings, and the files that make up the configuration."""
    loaded = config.read_in_force(session)
    return tidied(config.check(loaded, config.vocabulary([loaded])), session), loaded.files


def read(session: Session, path: str) -> str:
    try:
        return session.read(path)
    except OSError as error:
        raise PoolError(f"cannot read {path}: {error.strerror}", "Check its name and permissions.") from None


def tidied(findings: list[Finding], session: Session) -> list[Finding]:
    kept = drop_silenced(list(dict.fromkeys(findings)), lambda path: session.texts.get(path) or text_on_disk(path))
    return sorted(kept, key=lambda finding: (finding.path, finding.line, finding.column, finding.rule))
