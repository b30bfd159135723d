"""The administrator's settings for matching and sharing."""

import math
import re
from dataclasses import dataclass, field

from pool_daemons.classad import Stored, parse
from pool_daemons.config import Config
from pool_daemons.config.knobs.negotiator import KNOBS
from pool_daemons.errors import PoolError, did_you_mean

DEFAULTS = {knob.name: parse(knob.default) for knob in KNOBS if knob.kind == "expression"}
NUMBERS = {knob.name: float(knob.default) for knob in KNOBS if knob.kind == "number" and knob.default}
TEXTS = {knob.name: knob.default for knob in KNOBS}
LIMIT_DEFAULT = "CONCURRENCY_LIMIT_DEFAULT"


@dataclass(frozen=True)
class GroupPolicy:
    """An accounting group. `physics.optics` is a subgroup of `physics`."""

    name: str
    quota: float = 0.0
    dynamic: bool = False  # the quota is a fraction of the parent's
    accepts_surplus: bool = False
    factor: float | None = None  # for members with none of their own


@dataclass(frozen=True)
class Policy:
    pre_job_rank: Stored = DEFAULTS["NEGOTIATOR_PRE_JOB_RANK"]
    post_job_rank: Stored = DEFAULTS["NEGOTIATOR_POST_JOB_RANK"]
    preemption: bool = True
    preemption_requirements: Stored = DEFAULTS["PREEMPTION_REQUIREMENTS"]
    preemption_rank: Stored = DEFAULTS["PREEMPTION_RANK"]
    half_life: float = NUMBERS["PRIORITY_HALFLIFE"]
    default_factor: float = NUMBERS["DEFAULT_PRIO_FACTOR"]
    nice_factor: float = NUMBERS["NICE_USER_PRIO_FACTOR"]
    nice_group: str = TEXTS["NICE_USER_ACCOUNTING_GROUP_NAME"]
    groups: tuple[GroupPolicy, ...] = ()
    oversubscription: bool = True  # static quotas may add up to more than their parent has
    limits: dict[str, float] = field(default_factory=dict)  # by lower-case name
    limit_defaults: dict[str, float] = field(default_factory=dict)  # by the part of the name before a dot
    default_limit: float = NUMBERS[LIMIT_DEFAULT]
    warnings: tuple[str, ...] = ()

    def limit(self, name: str) -> float:
        if name in self.limits:
            return self.limits[name]
        family, dot, _ = name.partition(".")
        return self.limit_defaults.get(family, self.default_limit) if dot else self.default_limit

    @staticmethod
    def from_config(config: Config) -> "Policy":
        knobs = [name.upper().removeprefix("NEGOTIATOR.") for name in config.names()]
        knobs = [knob for knob in knobs if knob.startswith(("GROUP_", LIMIT_DEFAULT)) or knob.endswith("_LIMIT")]
        groups = read_groups(config)
        limits, unreadable = read_limits(config, [knob for knob in knobs if knob.endswith("_LIMIT")])
        return Policy(
            pre_job_rank=config.expression("NEGOTIATOR_PRE_JOB_RANK") or 0,
            post_job_rank=config.expression("NEGOTIATOR_POST_JOB_RANK") or 0,
            preemption=config.boolean("NEGOTIATOR_CONSIDER_PREEMPTION"),
            preemption_requirements=config.expression("PREEMPTION_REQUIREMENTS") or False,
            preemption_rank=config.expression("PREEMPTION_RANK") or 0,
            half_life=positive(config, "PRIORITY_HALFLIFE"),
            default_factor=positive(config, "DEFAULT_PRIO_FACTOR"),
            nice_factor=positive(config, "NICE_USER_PRIO_FACTOR"),
            nice_group=config.text("NICE_USER_ACCOUNTING_GROUP_NAME"),
            groups=groups,
            oversubscription=config.boolean("NEGOTIATOR_ALLOW_QUOTA_OVERSUBSCRIPTION"),
            limits=limits,
            limit_defaults={
                knob.removeprefix(f"{LIMIT_DEFAULT}_").lower(): amount(config, knob)
                for knob in knobs
                if knob.startswith(f"{LIMIT_DEFAULT}_") and config.get(knob)
            },
            default_limit=amount(config, LIMIT_DEFAULT),
            warnings=(*unreadable, *group_warnings(config, knobs, groups)),
        )


def amount(config: Config, knob: str, most: float = math.inf) -> float:
    value = config.number(knob)
    if not 0 <= value <= most or math.isinf(value):
        bounds = "zero or more" if math.isinf(most) else f"between 0 and {most:g}"
        raise config.error(knob, f"{knob} is {value:g}", f"It must be {bounds}.")
    return value


def positive(config: Config, knob: str) -> float:
    value = config.number(knob)
    if not 0 < value < math.inf:
        raise config.error(knob, f"{knob} is {value:g}", "It must be more than zero.")
    return value


def read_limits(config: Config, knobs: list[str]) -> tuple[dict[str, float], list[str]]:
    """Any macro may end in _LIMIT, so one that is no number cannot be an error. If a job does name it, it waits."""
    limits, warnings = {}, []
    for knob in knobs:
        name = knob.removesuffix("_LIMIT").lower()
        try:
            if config.get(knob):
                limits[name] = amount(config, knob)
        except PoolError as error:
            limits[name] = 0
            warnings.append(f"{error} Jobs with the concurrency limit {name} will not start.")
    return limits, warnings


def read_groups(config: Config) -> tuple[GroupPolicy, ...]:
    names = {name.lower(): name for name in config.items("GROUP_NAMES")}
    for key, name in names.items():
        if not re.fullmatch(r"[\w-]+(\.[\w-]+)*", name):
            fix = "Write words joined by dots, with no quotes, and put comments on lines of their own."
            raise config.error("GROUP_NAMES", f"{name} cannot name a group", fix)
        if "." in key and key.rpartition(".")[0] not in names:
            parent = name.rpartition(".")[0]
            raise config.error("GROUP_NAMES", f"the group {name} has no parent", f"Add {parent} to GROUP_NAMES.")
    return tuple(read_group(config, name) for name in names.values())


def read_group(config: Config, name: str) -> GroupPolicy:
    static, dynamic, factor = (f"GROUP_{knob}_{name}" for knob in ("QUOTA", "QUOTA_DYNAMIC", "PRIO_FACTOR"))
    is_dynamic = bool(config.get(dynamic)) and not config.get(static)
    return GroupPolicy(
        name,
        quota=amount(config, dynamic, 1) if is_dynamic else amount(config, static) if config.get(static) else 0,
        dynamic=is_dynamic,
        accepts_surplus=any(
            config.boolean(f"{knob}_{name}", config.boolean(knob))
            for knob in ("GROUP_ACCEPT_SURPLUS", "GROUP_AUTOREGROUP")
        ),
        factor=positive(config, factor) if config.get(factor) else None,
    )


def group_warnings(config: Config, knobs: list[str], groups: tuple[GroupPolicy, ...]) -> list[str]:
    names = [group.name for group in groups]
    known = {name.upper() for name in names}
    warnings = [
        f"The group {group.name} has no quota and accepts no surplus, so its jobs will not start."
        for group in groups
        if not group.quota and not group.accepts_surplus
    ]
    for knob in knobs:
        name = knob.removeprefix("GROUP_QUOTA_").removeprefix("DYNAMIC_")
        if knob.startswith("GROUP_QUOTA_") and name not in known and config.get(knob):
            fix = did_you_mean(name, names) or "Add the group there."
            warnings.append(str(config.error(knob, f"{knob} is for no group in GROUP_NAMES", fix)))
    return warnings
