"""Telling a program that condor_compile linked from any other."""

import os

NOTE = b"relinked by condor_compile\0"  # checkpoint/library/start.c puts it in the first page


def is_relinked(path: str) -> bool:
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as program:
            start = program.read(4096) or b""
    except (OSError, ValueError):
        return False
    return start.startswith(b"\x7fELF") and NOTE in start
