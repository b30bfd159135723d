"""The table that ends a run: one row for each host, then the cause and fix of each failure."""

from typing import Any

from pool_daemons.errors import PoolError

HEADINGS = ["HOST", "ADDRESS", "DAEMONS", "PORT", "SLOTS", "TEST JOB", "RESULT"]
UNREACHABLE = PoolError("ssh cannot reach it", "Bring it back and run site.yml, or run playbooks/remove-node.yml.")
UNFINISHED = PoolError("a task failed on it", "See its error above, then run the playbook again.")

Findings = dict[str, Any]


def summarise(
    hosts: list[dict[str, Any]],
    checks: dict[str, Findings],
    services: dict[str, Findings],
    jobs: dict[str, Findings],
    unreachable: list[str],
) -> tuple[str, list[str]]:
    """`checks` and `services` are by inventory name, and `jobs` by fqdn. Returns the table and the failures."""
    rows, failures = [HEADINGS], []
    for host in hosts:
        name = host["name"]
        check = checks.get(name) or {"problems": [UNREACHABLE if name in unreachable else UNFINISHED]}
        job = jobs.get(host["fqdn"], {})
        offered = services.get(name) or {}
        problems = [*check["problems"], *offered.get("problems", []), *job.get("problems", [])]
        cells = [
            host["address"],
            " ".join([*check.get("daemons", []), *offered.get("services", [])]),
            check.get("port"),
            job.get("slots"),
            job.get("job"),
        ]
        rows.append([name, *(str(cell or "-") for cell in cells), "FAILED" if problems else "ok"])
        failures += [f"{name}: {problem}" for problem in problems]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip() for row in rows]
    return "\n".join(lines), failures
