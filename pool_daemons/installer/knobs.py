"""`pool_config` as lines of a configuration file."""

from typing import Any


def as_lines(knobs: dict[str, Any]) -> str:
    lines = []
    for name, value in knobs.items():
        text = ", ".join(map(str, value)) if isinstance(value, list) else "" if value is None else str(value)
        one_line = " ".join(line.strip() for line in text.splitlines())  # a second line would be another statement
        lines.append(f"{name} {':' if name.lower().startswith('use ') else '='} {one_line}".rstrip())
    return "\n".join(lines)
