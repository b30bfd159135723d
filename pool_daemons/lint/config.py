"""Reading a configuration for the linter, and running its checks."""

import os
from collections.abc import Callable, Mapping
from contextlib import suppress

from pool_daemons.config import Config, loader
from pool_daemons.config.lines import Lines, Remark
from pool_daemons.config.settings import DETECTED, Setting
from pool_daemons.errors import PoolError, SourceError
from pool_daemons.lint.audit import Audit, Endless, Session, Skipped
from pool_daemons.lint.findings import Finding
from pool_daemons.lint.knob_lines import LineChecks
from pool_daemons.lint.knob_sense import check_sense
from pool_daemons.lint.rule import WARNING
from pool_daemons.lint.silence import drop_silenced
from pool_daemons.lint.statements import blame_comments, report_overridden
from pool_daemons.lint.vocabulary import Vocabulary

SOME_ADDRESS = "192.0.2.1"
# A file whose name is made from one of these need not be on the host where the linter runs.
FACTS_OF_A_HOST = ("tilde", "hostname", "full_hostname", "ip_address")


class AuditedConfig(Config):
    """`in_force` says that this host reads it; any other may be part of a larger one, or meant for another host."""

    def __init__(
        self, audit: Audit, environ: Mapping[str, str], subsystem: str = "MASTER", in_force: bool = False
    ) -> None:
        super().__init__(subsystem, environ)
        self.reading = self.audit = audit
        self.in_force = in_force

    def default(self, key: str) -> Setting | None:
        try:
            return super().default(key)
        except PoolError:  # NETWORK_INTERFACE names something that only the other host has
            if self.in_force:
                raise
            return Setting(key, SOME_ADDRESS, DETECTED)

    def warn(self, place: Setting, warning: str) -> None:
        error = SourceError(place.path, place.line, warning, "Correct or remove the line.")
        if not place.via:
            self.audit.add("C17", error, severity=WARNING)
        elif not self.audit.is_upstream:
            self.audit.add("C20", error)

    def attempt(self, step: Callable[["AuditedConfig"], object]) -> None:
        try:
            step(self)
        except PoolError as error:
            self.audit.failures.append(error)
        except Endless:
            self.audit.is_whole = False


def read_in_force(session: Session, subsystem: str = "MASTER") -> AuditedConfig:
    """Raises PoolError if there is none."""
    config = AuditedConfig(Audit(session, "/", "C18"), os.environ, subsystem, in_force=True)
    config.attempt(loader.fill)
    if not config.files and config.audit.failures:
        raise PoolError(config.audit.failures[0].cause, config.audit.failures[0].fix)
    config.audit.path = config.files[0] if config.files else ""
    return config


def read_file(session: Session, path: str, text: str, *, alone: bool = False) -> AuditedConfig:
    audit = Audit(session, path, "C18", alone=alone)
    # The _CONDOR_ variables of whoever runs the linter are no part of the file.
    environ = {name: value for name, value in os.environ.items() if not name.upper().startswith("_CONDOR_")}
    config = AuditedConfig(audit, environ)
    config.directory = os.path.dirname(os.path.abspath(path))
    config.assign(Setting("CONFIG_ROOT", config.directory, DETECTED))
    config.attempt(lambda config: loader.read(config, Lines(audit.open(text, path, path), path)))
    if not alone:
        config.attempt(loader.read_local_sources)
    config.attempt(loader.finish)
    return config


def vocabulary(configs: list[AuditedConfig]) -> Vocabulary:
    """The words of these configurations, and of the files that are read beside one in a directory such as config.d."""
    words = Vocabulary()
    folders = {}
    for config in configs:
        for document in config.audit.documents.values():
            words.add("\n".join(document.lines))
        if not config.audit.alone and config.directory.endswith(".d"):
            folders[config.directory] = config.audit.session
    for folder, session in folders.items():
        for name in os.listdir(folder) if os.access(folder, os.R_OK) else ():
            with suppress(OSError, PoolError):
                if os.path.isfile(path := os.path.join(folder, name)):
                    words.add(session.read(path))
    return words


def check(config: AuditedConfig, words: Vocabulary) -> list[Finding]:
    audit = config.audit
    for error in audit.failures:
        report_failure(config, error)
    LineChecks(config, audit, words).run()
    check_sense(config, audit, words)
    report_overridden(audit, "C09", audit.assignments, words)
    return blame_comments(audit.findings, "C15", ("C06", "C21"))


def report_failure(config: AuditedConfig, error: PoolError) -> None:
    audit = config.audit
    local = config.given("local_config_file")
    on_local_line = local and isinstance(error, SourceError) and (error.path, error.line) == (local.path, local.line)
    if isinstance(error, Skipped):
        if not audit.alone:
            audit.add("L01", error if error.line else config.error("LOCAL_CONFIG_FILE", error.cause, error.fix))
    elif on_local_line or (isinstance(error, Remark) and error.topic == "missing"):
        audit.is_whole = False
        if config.in_force or config.consulted.isdisjoint(FACTS_OF_A_HOST):
            audit.add("C10", error, severity="" if config.in_force else WARNING)
    else:
        audit.add("C17", error)


def check_text(text: str, path: str, target: str) -> list[Finding]:
    config = read_file(Session(target), path, text, alone=True)
    findings = drop_silenced(check(config, vocabulary([config])), lambda _: text)
    return sorted(set(findings), key=lambda finding: (finding.line, finding.column, finding.rule))
