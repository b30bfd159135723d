"""Files that hold an entry a line, and directories of them."""

import os

from pool_daemons.config.lines import read_text


def files_in(directory: str) -> list[str]:
    """But for hidden files and editors' backups."""
    try:
        with os.scandir(directory) as entries:
            return sorted(e.path for e in entries if e.is_file() and e.name[0] != "." and e.name[-1] != "~")
    except FileNotFoundError:
        return []


def read_lines(path: str) -> list[tuple[int, str]]:
    """Numbered, without blank lines and comments. A missing file has none."""
    try:
        lines = enumerate(map(str.strip, read_text(path).split("\n")), 1)
    except FileNotFoundError:
        return []
    return [(number, line) for number, line in lines if line and line[0] != "#"]
