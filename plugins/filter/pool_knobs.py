"""`pool_config | pool_knobs` gives the lines of a configuration file."""

from collections.abc import Callable

from pool_daemons.installer import knobs


class FilterModule:
    def filters(self) -> dict[str, Callable[..., str]]:
        return {"pool_knobs": knobs.as_lines}
