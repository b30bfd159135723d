"""The grid universe and routes."""

from pool_daemons.config.knobs import Knob

KNOBS: list[Knob] = []
