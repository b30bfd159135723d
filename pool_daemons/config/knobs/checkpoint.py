"""The standard universe and the checkpoint server."""

from pool_daemons.config.knobs import Knob

KNOBS: list[Knob] = []
