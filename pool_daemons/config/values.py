"""Reads every value as the daemons will, to find the bad ones before they do."""

from collections.abc import Callable, Iterator

from pool_daemons.config import Config, knobs
from pool_daemons.errors import PoolError


def bad_values(config: Config) -> Iterator[PoolError]:
    readers: dict[str, Callable[[str], object]] = {
        "integer": config.integer,
        "number": config.number,
        "size": config.size,
        "boolean": config.boolean,
        "expression": config.expression,
    }
    for name in config.names():
        knob = knobs.matching(name.lower()) or knobs.named(name.lower().rpartition(".")[2])
        try:
            if config.get(name) and knob and knob.kind in readers:
                readers[knob.kind](name)
        except PoolError as error:
            yield error
        except ImportError:  # on a bare Python, where the doctor runs this, a few values cannot be worked out
            continue
