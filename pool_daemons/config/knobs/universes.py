"""The Java, parallel and container universes."""

from pool_daemons.config.knobs import Knob

KNOBS: list[Knob] = []
