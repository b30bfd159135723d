"""The door for HTCondor's own clients."""

from pool_daemons.config.knobs import Knob

KNOBS: list[Knob] = []
