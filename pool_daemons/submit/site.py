"""The knobs that stand in for a submit command with a fixed set of values."""

from pool_daemons.config import Config
from pool_daemons.submit.policy import NOTIFICATIONS
from pool_daemons.submit.program import UNIVERSES

CHOICES = {
    "DEFAULT_UNIVERSE": [*UNIVERSES, *map(str, UNIVERSES.values())],
    "JOB_DEFAULT_NOTIFICATION": [name.lower() for name in NOTIFICATIONS],
}


def check_choices(config: Config) -> None:
    for knob, choices in CHOICES.items():
        if (text := config.text(knob)) and text.lower() not in choices:
            raise config.error(knob, f"{knob} is {text!r}", f"Use one of {', '.join(filter(str.isalpha, choices))}.")
