"""Checking a DAG, its sub-DAGs, and each node's submit file with the macros that the node gives it."""

import os
from contextlib import suppress

from pool_daemons.dag import Dag, Node, read_dag
from pool_daemons.dag.checks import unusable_files
from pool_daemons.errors import PoolError, SourceError
from pool_daemons.lint.audit import Audit, Endless, Session, Skipped
from pool_daemons.lint.findings import Finding
from pool_daemons.lint.pool import Pool
from pool_daemons.lint.rule import WARNING
from pool_daemons.lint.spelling import meant
from pool_daemons.lint.submit import SubmitCheck
from pool_daemons.submit.commands import BY_SPELLING

RULE_OF_TOPIC = {"no node": "D02", "twice": "D03", "cycle": "D04", "missing": "D05", "not here": "D06"}
NUMBERS_FROM_DAGMAN = ("RETRY", "MAX_RETRIES", "DAG_STATUS", "FAILED_COUNT", "DAGManJobId")
NAMES_FROM_DAGMAN = ("JOB", "NODE_NAME", "DAG_NODE_NAME", "DAG_PARENT_NAMES")


class DagChecks:
    """The DAGs of one run. `covered` are the real paths of the files that were checked as their parts."""

    def __init__(self, session: Session, pool: Pool) -> None:
        self.session = session
        self.pool = pool
        self.covered: set[str] = set()
        self._checked: set[tuple[object, ...]] = set()

    def check(self, path: str) -> list[Finding]:
        """People submit from the file's own directory or from the top of their project, so both are tried."""
        audit, dag = self._read(path, os.path.dirname(os.path.abspath(path)))
        if dag and dag.directory != os.getcwd() and (missing := count_missing(audit)):
            from_here = self._read(path, os.getcwd())
            audit, dag = from_here if count_missing(from_here[0]) < missing else (audit, dag)
        findings: list[Finding] = []
        pending = [(audit, dag)]
        for audit, dag in pending:
            self.covered |= {os.path.realpath(document.path) for document in audit.documents.values()}
            for node in dag.nodes.values() if dag else ():
                if node.is_subdag and dag:
                    pending += self._subdag(audit, dag, node)
                elif dag and not node.noop:
                    findings += self._node(audit, dag, node)
            findings += audit.findings
        return findings

    def _read(self, path: str, directory: str) -> tuple[Audit, Dag | None]:
        audit, dag = Audit(self.session, path), None
        try:
            dag = read_dag([os.path.relpath(path, directory)], directory, reading=audit)
        except PoolError as error:
            audit.failures.append(error)
        except Endless:
            pass
        for failure in audit.failures:
            topic = getattr(failure, "topic", "")
            if topic != "consequence" and not (topic == "not here" and audit.is_upstream):
                word = failure.cause.rpartition(" ")[2] if topic == "no node" else ""
                audit.add("L01" if isinstance(failure, Skipped) else RULE_OF_TOPIC.get(topic, "D01"), failure, word)
        for unheeded in dag.unheeded if dag and not audit.is_upstream else ():
            audit.add("D06", unheeded)
        for unusable, is_certain in unusable_files(dag) if dag else ():
            audit.add("D05", unusable, severity="" if is_certain else WARNING)
        return audit, dag

    def _subdag(self, audit: Audit, dag: Dag, node: Node) -> list[tuple[Audit, Dag | None]]:
        path = dag.locate(node.directory, node.file)
        if not os.path.isfile(path) or os.path.realpath(path) in self.covered:
            return []
        self.covered.add(os.path.realpath(path))
        return [self._read(audit.shown(path), os.path.normpath(dag.locate(node.directory)))]

    def _node(self, audit: Audit, dag: Dag, node: Node) -> list[Finding]:
        """Nodes that give one description the same names are alike enough to be checked once."""
        values = {name: value for line in node.variables for name, value in line.values.items()}
        key = (dag.directory, node.directory, node.inline or node.file, *values)
        if key in self._checked:
            return []
        self._checked.add(key)
        directory = os.path.normpath(dag.locate(node.directory))
        if node.inline:
            path, text, offset = audit.documents[node.inline.path].path, node.inline.body or "", node.inline.line
        else:
            path, text, offset = audit.shown(os.path.join(directory, node.file)), "", 0
            with suppress(OSError, PoolError):  # D05 has spoken of it
                text = self.session.read(path) if os.path.isfile(path) else ""
        if not text:
            return []
        given = dict.fromkeys(NUMBERS_FROM_DAGMAN, "0") | dict.fromkeys(NAMES_FROM_DAGMAN, node.name) | values
        check = SubmitCheck(self.session, self.pool, path, given)
        findings = check.run(text, directory, offset)
        self.covered |= {os.path.realpath(document.path) for document in check.audit.documents.values()}
        report_unused_variables(audit, node, check)
        return findings


def count_missing(audit: Audit) -> int:
    return sum(finding.rule == "D05" for finding in audit.findings)


def report_unused_variables(audit: Audit, node: Node, check: SubmitCheck) -> None:
    """Only those that look like a macro which the submit file misses: one VARS line often serves many files."""
    for line in node.variables if check.undefined else ():
        for name in line.values:
            if name.lower() in check.vocabulary().mentioned or name.lower() in BY_SPELLING:
                continue
            if intended := meant(name, list(check.undefined)):
                cause = f"{node.file} does not use the variable {name}"
                audit.add(
                    "D07", SourceError(line.source.path, line.source.line, cause, f"Did you mean {intended}?"), name
                )
