"""The gateway and tokens."""

from pool_daemons.config.knobs import Knob

KNOBS: list[Knob] = []
