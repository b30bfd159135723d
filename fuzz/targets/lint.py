"""The linter reports on any file, in each form, and runs nothing. The first byte picks the kind and the target."""

import contextlib
import json
import os

import confinement

from pool_daemons.errors import PoolError
from pool_daemons.lint import fixing, kinds, names, run
from pool_daemons.lint.audit import HTCONDOR, OURS, Session
from pool_daemons.lint.findings import Finding, render
from pool_daemons.lint.pool import Pool
from targets import config, dag, submit, write_files

LANGUAGES = {kinds.CONFIG: config, kinds.SUBMIT: submit, kinds.DAG: dag}
SEEDS = [bytes([number]) + seed for number, target in enumerate(LANGUAGES.values()) for seed in target.SEEDS]
WORDS = [*config.WORDS, *submit.WORDS, *dag.WORDS, "\xa0", "HOSTALLOW_WRITE", "ALLOW_WRITE = *"]
names.upstream_knobs()  # its file is outside the scratch directory


def check(data: bytes) -> None:
    choice = int.from_bytes(data[:1])
    write_files(data[1:])
    files = {"main": list(LANGUAGES)[choice % len(LANGUAGES)]}

    def lint(drafts: dict[str, str]) -> list[Finding]:
        session = Session(HTCONDOR if choice & 8 else OURS, drafts)
        return run.check_files(files, session, Pool("", live=False), lambda _: [])

    kinds.kind_of("main", sure=False)
    with contextlib.suppress(PoolError):
        _, findings = fixing.repaired(lint, {os.path.realpath("main")})
        render(findings, "text").encode()
        json.loads(render(findings, "sarif"))
    assert not [attempt for attempt in confinement.refused if attempt.startswith("subprocess")]
