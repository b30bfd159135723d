"""Which rules make up a job, and running them over the jobs of a queue statement."""

from __future__ import annotations

from pool_daemons import CONDOR_VERSION
from pool_daemons.submit import plain, policy, program, resources, transfer
from pool_daemons.submit.commands import BY_SPELLING, COMMANDS, RULE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from pool_daemons.submit.job import Attributes, Job, Rule


def defaults(job: Job) -> Attributes:
    return {
        "JobSubmitFile": job.submission.path,
        "MyType": "Job",
        "TargetType": "Machine",
        "CondorVersion": CONDOR_VERSION,
        "JobPrio": 0,
        "MinHosts": 1,
        "MaxHosts": 1,
        "LeaveJobInQueue": False,
    }


# Each comes after those that it may read. Where two set one attribute, the later wins.
BUILT_IN: list[Rule] = [
    defaults,
    plain.site_attributes,
    program.universe,
    program.initial_directory,
    program.executable,
    program.arguments,
    program.environment,
    transfer.standard_input,
    transfer.standard_output,
    transfer.standard_error,
    transfer.log,
    transfer.transfer_mode,
    transfer.inputs,
    transfer.outputs,
    transfer.url_schemes,
    resources.requests,
    resources.gpu_properties,
    resources.memory_retries,
    resources.unstated_memory,
    resources.rank,
    resources.requirements,
    policy.status,
    policy.retries,
    policy.start_time,
    policy.lease,
    policy.notices,
    policy.accounting,
    policy.concurrency_limits,
]
SPELLINGS = {command.attribute.lower(): command.attribute for command in COMMANDS.values()} | {"args": "Args"}


def overriding_rules(job: Job, known: Iterable[str]) -> list[Rule]:
    """One rule for each attribute that a line sets directly. `known` are names whose spelling must be kept."""
    rules: dict[str, Rule] = {}
    for key in job.keys:
        if (command := BY_SPELLING.get(key)) and command.kind != RULE:
            rules[command.attribute.lower()] = plain.plain_rule(command)
    if custom := [key for key in job.keys if key.startswith("my.")]:
        spellings = SPELLINGS | {name.lower(): name for name in known}
        for key in custom:
            rules[key[3:]] = plain.custom_rule(job, key, spellings.get(key[3:]) or job.spelling(key)[3:])
    return list(rules.values())


def merged(job: Job, rules: Iterable[Rule]) -> Attributes:
    attributes: Attributes = {}
    for rule in rules:
        attributes |= job.of(rule)
    return attributes


def differences(job: Job, shared: Attributes, counters: Iterator[tuple[int | str, ...]]) -> Iterator[Attributes]:
    """How each job differs from `shared`. If that is empty, the first job fills it."""
    macros = job.macros
    macros.counters = next(counters)
    first = merged(job, BUILT_IN)
    overriding = overriding_rules(job, [*first, *shared])
    first |= merged(job, overriding)
    if not shared:
        shared |= first
    yield difference(first, shared)

    job.started = True
    rules = {*BUILT_IN, *overriding}
    steps = [(rule, rule in rules) for rule in job.varying]
    overridden = merged(job, [rule for rule in overriding if rule not in job.varying])
    constant = difference(merged(job, [rule for rule in BUILT_IN if rule not in job.varying]) | overridden, shared)
    for macros.counters in counters:
        own = constant.copy()
        for rule, is_part_of_ad in steps:
            result = job.redo(rule)
            if not is_part_of_ad:
                continue
            for name, value in result.items():
                if name in overridden:
                    continue
                usual = shared.get(name)
                if usual != value or type(usual) is not type(value):
                    own[name] = value
                elif name in own:
                    del own[name]
        yield own


def difference(attributes: Attributes, shared: Attributes) -> Attributes:
    hidden: Attributes = {name: plain.UNSET for name in shared if name not in attributes}
    return hidden | {
        name: value
        for name, value in attributes.items()
        if (usual := shared.get(name)) != value or type(usual) is not type(value)  # true == 1 == 1.0
    }
