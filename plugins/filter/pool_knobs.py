"""`pool_config | pool_knobs` gives the lines of a configuration file."""

from collections.abc import Callable
from typing import Any


def pool_knobs(knobs: dict[str, Any]) -> str:
    lines = []
    for name, value in knobs.items():
        text = ", ".join(map(str, value)) if isinstance(value, list) else "" if value is None else str(value)
        one_line = " ".join(line.strip() for line in text.splitlines())  # a second line would be another statement
        lines.append(f"{name} {':' if name.lower().startswith('use ') else '='} {one_line}".rstrip())
    return "\n".join(lines)


class FilterModule:
    def filters(self) -> dict[str, Callable[..., str]]:
        return {"pool_knobs": pool_knobs}
