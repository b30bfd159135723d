"""The startd's knobs, read once so that its core needs no configuration."""

import os
import sys
from dataclasses import dataclass, field

from pool_daemons.classad import Ad, Stored
from pool_daemons.config import Config
from pool_daemons.daemon.lines import checkpoint_server
from pool_daemons.jobs.attributes import is_private
from pool_daemons.jobs.launch import raw, variables
from pool_daemons.runtimes.containers import Apptainer, read_apptainer
from pool_daemons.runtimes.java import Jvm, read_jvm
from pool_daemons.startd.host import Machine, describe_machine, slot_setting

# Each knob's attribute in the slot's ad.
POLICY = {
    **{name: name for name in ("START", "SUSPEND", "CONTINUE", "PREEMPT", "KILL", "CLAIM_WORKLIFE")},
    **{name: name for name in ("WANT_SUSPEND", "WANT_VACATE", "WANT_HOLD", "WANT_HOLD_REASON", "WANT_HOLD_SUBCODE")},
    **{name: name for name in ("MaxJobRetirementTime", "MachineMaxVacateTime")},
    "PERIODIC_CHECKPOINT": "PeriodicCheckpoint",
    "RANK": "Rank",
    "IS_OWNER": "IsOwner",
    "SLOT_WEIGHT": "SlotWeight",
}


@dataclass
class Settings:
    machine: Machine
    host: str
    execute: str = "/execute"
    own_account: str = ""  # set in a personal pool, where every job runs as it
    uid_domain: str = ""
    lowest_uid: int = 1000
    reserved_accounts: list[str] = field(default_factory=lambda: ["nobody"])
    roundings: dict[str, Stored] = field(default_factory=dict)  # by resource
    poll_seconds: float = 5
    first_report_seconds: float = 8
    report_seconds: float = 300
    limits_memory: bool = True
    nice: Stored = 0
    environment: dict[bytes, bytes] = field(default_factory=dict)
    thread_variables: list[bytes] = field(default_factory=list)
    device_variables: dict[str, tuple[list[bytes], bytes]] = field(default_factory=dict)  # and their value for none
    copied_job_attributes: list[str] = field(default_factory=list)
    latched: list[str] = field(default_factory=list)
    checkpoint_server: str = ""
    commands: str = ""  # their directory
    jvm: Jvm = field(default_factory=Jvm)
    apptainer: Apptainer = field(default_factory=Apptainer)


def read_settings(config: Config, host: str, own_account: str) -> Settings:
    machine = describe_machine(config)
    latched = config.items("STARTD_LATCH_EXPRS")
    for plan in machine.slots:
        knobs = POLICY | {name: name for name in latched}
        policy = {
            name: value for knob, name in knobs.items() if (value := slot_setting(config, plan, knob)) is not None
        }
        plan.attributes = Ad([*plan.attributes.items(), *policy.items()])
    resources = list(machine.slots[0].amounts) if machine.slots else []
    roundings = {name: config.expression(f"MODIFY_REQUEST_EXPR_REQUEST{name}") for name in resources}
    copied = config.items("STARTD_JOB_ATTRS")
    private = [name for name in copied if is_private(name.lower())]
    machine.warnings += [f"STARTD_JOB_ATTRS: {name} is left out, since anyone may read a slot's ad" for name in private]
    return Settings(
        machine=machine,
        host=host,
        execute=config.text("EXECUTE"),
        own_account=own_account,
        uid_domain=config.text("UID_DOMAIN"),
        lowest_uid=config.integer("POOL_MIN_JOB_UID"),
        reserved_accounts=config.items("POOL_JOB_ACCOUNTS") or ["nobody"],
        roundings={name: rule for name, rule in roundings.items() if rule is not None},
        poll_seconds=max(config.number("POLLING_INTERVAL"), 0.1),
        first_report_seconds=config.number("STARTER_INITIAL_UPDATE_INTERVAL"),
        report_seconds=config.number("STARTER_UPDATE_INTERVAL"),
        limits_memory=config.text("CGROUP_MEMORY_LIMIT_POLICY").lower() != "none",
        nice=config.expression("JOB_RENICE_INCREMENT") or 0,
        environment=site_environment(config.text("STARTER_JOB_ENVIRONMENT")),
        thread_variables=[raw(name) for name in config.items("STARTER_NUM_THREADS_ENV_VARS")],
        device_variables={name: device_variables(config, name) for name in resources},
        copied_job_attributes=[name for name in copied if name not in private],
        latched=latched,
        checkpoint_server=checkpoint_server(config),
        commands=os.path.dirname(sys.executable),
        jvm=read_jvm(config),
        apptainer=read_apptainer(config),
    )


def site_environment(text: str) -> dict[bytes, bytes]:
    return variables(text[1:-1].replace('""', '"')) if text.startswith('"') else variables("", text)


def device_variables(config: Config, resource: str) -> tuple[list[bytes], bytes]:
    # Upstream allows NAME=/pattern/replacement/ here; the devices' own ids need no rewriting.
    names = [entry.partition("=")[0] for entry in config.text(f"ENVIRONMENT_FOR_Assigned{resource}").split()]
    names += ["CUDA_VISIBLE_DEVICES"] if resource.lower() == "gpus" else []
    unassigned = config.text(f"ENVIRONMENT_VALUE_FOR_UnAssigned{resource}")
    return [raw(name.rstrip(",")) for name in dict.fromkeys(names) if name.rstrip(",").isidentifier()], raw(unassigned)
