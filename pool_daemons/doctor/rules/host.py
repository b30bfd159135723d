"""Every rule that needs only one host's facts."""

from collections.abc import Collection, Iterator

from pool_daemons.doctor.facts import Facts, Peer
from pool_daemons.doctor.rules import Problem, files, names, service, trust
from pool_daemons.lint.findings import Finding
from pool_daemons.lint.rule import ERROR, WARNING

RULES = [
    service.found_at_boot,
    service.configuration_loads,
    service.programs_run,
    service.service_account,
    service.daemons_run,
    files.secrets_kept,
    files.directories_kept,
    files.installation_kept,
    files.room_left,
    trust.certificates_hold,
    trust.tokens_hold,
    trust.secrets_in_place,
    trust.root_logins,
    names.own_name,
]


def problems_of(facts: Facts, peers: list[Peer], down: Collection[str]) -> list[Problem]:
    problems = [problem for rule in RULES for problem in rule(facts)]
    return [*problems, *names.knows_the_others(facts, peers), *names.reaches_the_others(facts, down), *_gaps(facts)]


def _gaps(facts: Facts) -> Iterator[Problem]:
    cause = f"not checked: {'; '.join(dict.fromkeys(facts.unchecked))}"
    if facts.unchecked and facts.is_root:  # root should see everything, so this must not pass for health
        yield Problem("H20", cause, "Repair that, and run the doctor again.", WARNING)
    elif facts.unchecked:
        yield Problem("H20", cause, "Run the doctor as root to check these too.")


def judge_alone(facts: Facts) -> list[Finding]:
    """With no inventory, the others are what the last run of site.yml recorded."""
    findings = as_findings(facts.hostname, problems_of(facts, facts.peers, down=[]))
    return findings + query_failures(facts.hostname, facts, findings)


def query_failures(host: str, facts: Facts, so_far: list[Finding]) -> list[Finding]:
    """Most errors make queries fail too, so this is news only where there is none."""
    return [] if has_error(so_far) else as_findings(host, list(service.pool_answers(facts)))


def is_down(facts: Facts) -> bool:
    return facts.daemons is not None and not facts.daemons.states


def has_error(findings: list[Finding]) -> bool:
    return any(finding.severity == ERROR for finding in findings)


def as_findings(host: str, problems: list[Problem]) -> list[Finding]:
    in_order = sorted(dict.fromkeys(problems), key=lambda problem: problem.rule)
    return [Finding(problem.rule, host, 0, 0, problem.cause, problem.fix, problem.severity) for problem in in_order]
