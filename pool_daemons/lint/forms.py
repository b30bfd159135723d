"""The three ways to print findings."""

import json
import os
from collections.abc import Callable
from urllib.parse import quote

from pool_daemons import __version__
from pool_daemons.lint.findings import Finding
from pool_daemons.lint.rules import RULES

SARIF_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"


def as_text(findings: list[Finding]) -> str:
    return "".join(f"{finding}\n" for finding in findings)


def as_json(findings: list[Finding]) -> str:
    rows = [
        {
            "file": finding.path,
            "line": finding.line,
            "column": finding.column,
            "rule": finding.rule,
            "severity": finding.severity,
            "cause": finding.cause,
            "fix": finding.fix,
            "fixable": finding.edit is not None,
        }
        for finding in findings
    ]
    return json.dumps(rows, indent=2) + "\n"


def as_sarif(findings: list[Finding]) -> str:
    used = [RULES[name] for name in sorted({finding.rule for finding in findings})]
    rules = [
        {
            "id": rule.id,
            "shortDescription": {"text": rule.catches},
            "help": {"text": rule.remedy},
            "defaultConfiguration": {"level": rule.severity},
        }
        for rule in used
    ]
    results = [
        {
            "ruleId": finding.rule,
            "level": finding.severity,
            # In a SARIF message a single brace opens a placeholder.
            "message": {"text": finding.message.replace("{", "{{").replace("}", "}}")},
            "locations": [_location(finding)],
        }
        for finding in findings
    ]
    run = {
        "tool": {"driver": {"name": "poolctl", "version": __version__, "rules": rules}},
        "columnKind": "unicodeCodePoints",
        "results": results,
    }
    return json.dumps({"$schema": SARIF_SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _location(finding: Finding) -> dict[str, object]:
    if finding.rule.startswith("H"):
        return {"logicalLocations": [{"name": finding.path, "kind": "host"}]}
    scheme = "file://" if os.path.isabs(finding.path) else ""
    place: dict[str, object] = {"artifactLocation": {"uri": scheme + quote(os.fsencode(finding.path))}}
    if finding.line:
        place["region"] = {"startLine": finding.line, "startColumn": finding.column or 1}
    return {"physicalLocation": place}


FORMS: dict[str, Callable[[list[Finding]], str]] = {"text": as_text, "json": as_json, "sarif": as_sarif}
