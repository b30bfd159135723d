"""A module for each parser. `check(data)` raises for a fault; mutations start from SEEDS, and insert WORDS."""

from pathlib import Path

from pool_daemons.config.conditions import KEYWORDS
from pool_daemons.config.macros import FUNCTIONS

NEXT_FILE = b"\x1e"
FILE_NAMES = ("main", "a", "b")
# What would otherwise be detected, by reading this host's files and asking for its name.
HOST = "ARCH = X86_64\nOPSYS = LINUX\nFULL_HOSTNAME = node.test\nHOSTNAME = node\nIP_ADDRESS = 127.0.0.1\n"
MACRO_WORDS = ["$(", "$$(", "$Fpdnxq(", "$(DOLLAR)", *(f"${name}(" for name in FUNCTIONS), "%d", "%s", "%c", "%5.2f"]
MACRO_WORDS += [*KEYWORDS, "defined", "version", "include", "ifexist", "command", "into", "error:", "warning:"]
MACRO_WORDS += ["@=end", "@end", "9223372036854775807", "1e999", "1e300", "9" * 60]


def as_text(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def write_files(data: bytes) -> None:
    """One input makes `main` and the files that it may name."""
    for name, content in zip(FILE_NAMES, data.split(NEXT_FILE), strict=False):
        Path(name).write_bytes(content)
