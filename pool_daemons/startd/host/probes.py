"""STARTD_CRON probes as the configuration describes them."""

import re
from dataclasses import dataclass

from pool_daemons.classad import Stored, is_name
from pool_daemons.config import Config
from pool_daemons.errors import PoolError
from pool_daemons.jobs.arguments import knob_words

MODES = ("periodic", "waitforexit", "oneshot", "ondemand")
SECONDS_IN = {"s": 1, "m": 60, "h": 3600}


@dataclass(frozen=True)
class Probe:
    name: str
    argv: tuple[str, ...]
    environment: tuple[tuple[str, str], ...]
    directory: str | None
    mode: str
    period: float
    prefix: str
    slots: tuple[int, ...]
    condition: Stored | None
    kill: bool
    rerun_on_reconfig: bool


def read_probes(config: Config) -> list[Probe]:
    names = {name.lower(): name for name in config.items("STARTD_CRON_JOBLIST")}
    return [probe for name in names.values() if (probe := read_probe(config, name)).mode != "ondemand"]


def read_probe(config: Config, name: str) -> Probe:
    stem = f"STARTD_CRON_{name}"

    def wrong(part: str, fix: str) -> PoolError:
        knob = f"{stem}_{part}"
        if config.get(knob):
            return config.error(knob, f"{knob} is {config.text(knob)!r}", fix)
        return config.error("STARTD_CRON_JOBLIST", f"STARTD_CRON_JOBLIST lists {name}, but {knob} is not set", fix)

    executable, prefix = config.text(f"{stem}_EXECUTABLE"), config.text(f"{stem}_PREFIX")
    mode = config.text(f"{stem}_MODE").lower() or "periodic"
    slots = config.items(f"{stem}_SLOTS")
    period = period_seconds(config, f"{stem}_PERIOD")
    environment = [word.lstrip().partition("=") for word in knob_words(config, f"{stem}_ENV", ";")]
    if not executable:
        raise wrong("EXECUTABLE", "Set it to the probe's full path.")
    if mode not in MODES:
        raise wrong("MODE", "Use Periodic, WaitForExit or OneShot.")
    if mode == "periodic" and period <= 0:
        raise wrong("PERIOD", "Give the time between runs, such as 30s, 5m or 1h.")
    if not is_name(f"{prefix}x"):
        raise wrong("PREFIX", "Use letters, digits and underscores.")
    if not all(slot.isdecimal() for slot in slots):
        raise wrong("SLOTS", "List slot numbers.")
    if not all(variable and equals for variable, equals, _ in environment):
        raise wrong("ENV", 'Write "NAME=value OTHER=value".')
    return Probe(
        name=name,
        argv=(executable, *knob_words(config, f"{stem}_ARGS")),
        environment=tuple((variable, value) for variable, _, value in environment),
        directory=config.get(f"{stem}_CWD"),
        mode=mode,
        period=period or 1.0,
        prefix=prefix,
        slots=tuple(map(int, slots)),
        condition=config.expression(f"{stem}_CONDITION"),
        kill=config.boolean(f"{stem}_KILL", False),
        rerun_on_reconfig=config.boolean(f"{stem}_RECONFIG_RERUN", False),
    )


def period_seconds(config: Config, knob: str) -> float:
    if found := re.fullmatch(r"(\d+(?:\.\d+)?)\s*([smh])", config.text(knob).lower()):
        return float(found[1]) * SECONDS_IN[found[2]]
    return max(0.0, config.number(knob, 0))
