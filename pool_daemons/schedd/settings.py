"""The schedd's knobs, read once so that its core needs no configuration."""

import os
from dataclasses import dataclass, field

from pool_daemons.classad import Stored, WireAd, to_wire
from pool_daemons.config import Config
from pool_daemons.daemon.lines import checkpoint_server
from pool_daemons.errors import PoolError
from pool_daemons.jobs.grid_resource import Resource

ACTIONS = ("Remove", "Hold", "Release", "Vacate")


@dataclass(frozen=True)
class Rule:
    """One of the pool's periodic expressions."""

    knob: str
    condition: Stored
    reason: Stored | None = None
    subcode: Stored | None = None


@dataclass(frozen=True)
class GridRoute:
    name: str
    resource: str
    requirements: Stored
    after_seconds: float = 600
    recall_seconds: float = 3600
    most_jobs: int = 100
    most_idle: int = 20
    attributes: WireAd = field(default_factory=dict)  # which replace the job's own


@dataclass
class GridSettings:
    directory: str = ".condor/grid"
    setup: str = ""
    call_seconds: float = 60
    probe_seconds: float = 30
    most_jobs_per_resource: int = 1000
    routes: dict[str, GridRoute] = field(default_factory=dict)


@dataclass
class Settings:
    name: str
    address: str
    uid_domain: str = ""
    personal: bool = False
    spool: str = "/spool"
    config_file: str = ""
    shared_directories: tuple[bytes, ...] = ()  # each ends in a slash
    lowest_uid: int = 1000
    job_accounts: list[str] = field(default_factory=list)  # lent to one user's jobs after another's
    super_users: list[str] = field(default_factory=list)
    workgroups: dict[str, list[str]] = field(default_factory=dict)
    most_jobs: int = 2**31
    most_jobs_per_owner: int = 2**31
    most_bytes_per_owner: int = 2**62
    most_jobs_per_submission: int = 2**31
    most_local_jobs_per_owner: int = 200
    local_conditions: dict[str, Stored] = field(default_factory=dict)  # for "Local" and "Scheduler"
    immutable: frozenset[str] = frozenset()
    protected: frozenset[str] = frozenset()
    policy_seconds: float = 60
    gathering_seconds: float = 600
    rules: dict[str, list[Rule]] = field(default_factory=dict)  # by action
    mail_program: str = "/usr/bin/mail"
    mail_domain: str = ""
    history_records: int = 1_000_000
    checkpoint_server: str = ""
    grid: GridSettings = field(default_factory=GridSettings)


def read_settings(config: Config, host: str, address: str, personal: bool) -> Settings:
    name = config.text("SCHEDD_NAME").partition("@")[0]
    workgroups: dict[str, list[str]] = {}
    for entry in config.items("POOL_WORKGROUPS"):
        user, _, group = entry.partition(":")
        if not user or not group:
            raise config.error("POOL_WORKGROUPS", f"{entry!r} is not user:group", "Write each as in ada:optics.")
        workgroups.setdefault(user, []).append(group)
    conditions = {kind: config.expression(f"START_{kind}_UNIVERSE") for kind in ("Local", "Scheduler")}
    return Settings(
        name=f"{name}@{host}" if name and name.lower() != host else host,
        address=address,
        uid_domain=config.text("UID_DOMAIN"),
        personal=personal,
        spool=config.text("SPOOL"),
        config_file=config.files[0] if config.files else "",
        shared_directories=tuple(
            os.fsencode(os.path.join(path, "")) for path in config.items("POOL_SHARED_DIRECTORIES")
        ),
        lowest_uid=config.integer("POOL_MIN_JOB_UID"),
        job_accounts=["nobody", *config.items("POOL_JOB_ACCOUNTS")],
        super_users=[user.partition("@")[0] for user in config.items("QUEUE_SUPER_USERS")],
        workgroups=workgroups,
        most_jobs=config.integer("MAX_JOBS_SUBMITTED"),
        most_jobs_per_owner=config.integer("MAX_JOBS_PER_OWNER"),
        most_bytes_per_owner=config.integer("POOL_MAX_QUEUE_MB_PER_OWNER") << 20,
        most_jobs_per_submission=config.integer("MAX_JOBS_PER_SUBMISSION"),
        most_local_jobs_per_owner=config.integer("MAX_RUNNING_SCHEDULER_JOBS_PER_OWNER"),
        local_conditions={kind: condition for kind, condition in conditions.items() if condition is not None},
        immutable=frozenset(name.lower() for name in config.items("IMMUTABLE_JOB_ATTRS")),
        protected=frozenset(name.lower() for name in config.items("PROTECTED_JOB_ATTRS")),
        policy_seconds=max(config.number("PERIODIC_EXPR_INTERVAL"), 1),
        gathering_seconds=max(config.number("UNUSED_CLAIM_TIMEOUT"), 1),
        rules={action: rules for action in ACTIONS if (rules := read_rules(config, action))},
        mail_program=config.text("MAIL"),
        mail_domain=config.text("EMAIL_DOMAIN") or config.text("UID_DOMAIN"),
        checkpoint_server=checkpoint_server(config),
        history_records=config.integer("POOL_HISTORY_RECORDS"),
        grid=GridSettings(
            directory=config.text("POOL_GRID_DIRECTORY"),
            setup=config.text("POOL_GRID_SETUP"),
            call_seconds=max(config.number("GRIDMANAGER_GAHP_CALL_TIMEOUT"), 1),
            probe_seconds=max(config.number("GRIDMANAGER_JOB_PROBE_INTERVAL"), 0.1),
            most_jobs_per_resource=config.integer("GRIDMANAGER_MAX_SUBMITTED_JOBS_PER_RESOURCE"),
            routes={name: read_route(config, name) for name in config.items("POOL_ROUTES")},
        ),
    )


def read_route(config: Config, name: str) -> GridRoute:
    base = f"POOL_ROUTE_{name}"
    resource, requirements = config.text(f"{base}_RESOURCE"), config.expression(f"{base}_REQUIREMENTS")
    if not resource or requirements is None:
        fix = f"Set {base}_RESOURCE to its cluster, and {base}_REQUIREMENTS to the jobs that may go there."
        raise config.error("POOL_ROUTES", f"the route {name} is incomplete", fix)
    try:
        Resource(resource)
    except PoolError as error:
        raise config.error(f"{base}_RESOURCE", error.cause, error.fix) from None
    attributes = {
        "BatchQueue": config.get(f"{base}_QUEUE"),
        "BatchProject": config.get(f"{base}_PROJECT"),
        "BatchRuntime": config.expression(f"{base}_RUNTIME"),
        "BatchExtraSubmitArgs": config.get(f"{base}_EXTRA_ARGS"),
    }
    return GridRoute(
        name,
        " ".join(resource.split()),
        requirements,
        config.number(f"{base}_AFTER", GridRoute.after_seconds),
        config.number(f"{base}_RECALL", GridRoute.recall_seconds),
        config.integer(f"{base}_MAX_JOBS", GridRoute.most_jobs),
        config.integer(f"{base}_MAX_IDLE", GridRoute.most_idle),
        {attribute: to_wire(value) for attribute, value in attributes.items() if value},
    )


def read_rules(config: Config, action: str) -> list[Rule]:
    base = f"SYSTEM_PERIODIC_{action.upper()}"
    return [
        Rule(knob, condition, config.expression(f"{knob}_REASON"), config.expression(f"{knob}_SUBCODE"))
        for knob in [*(f"{base}_{name}" for name in config.items(f"{base}_NAMES")), base]
        if (condition := config.expression(knob)) not in (None, False) and condition is not None
    ]
