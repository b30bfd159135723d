"""Looking at files and asking programs, on a host where anything may be broken."""

import os
import stat
import subprocess
from contextlib import suppress

from pool_daemons.doctor.facts import Entry

MOST_TEXT = 8 << 20
COMMAND_SECONDS = 20
ABSENT = (FileNotFoundError, NotADirectoryError)


def head(path: str, size: int) -> bytes:
    """The start of a plain file; nothing for what is absent, or is a pipe or device that could block."""
    with suppress(*ABSENT):
        if stat.S_ISREG(os.stat(path).st_mode):
            with open(path, "rb") as file:
                return file.read(size)
    return b""


def text_of(path: str) -> str:
    return head(path, MOST_TEXT).decode("utf-8-sig", "replace")


def lines_of(path: str) -> list[str]:
    """The lines that are neither blank nor comments."""
    return [line for line in map(str.strip, text_of(path).splitlines()) if line and not line.startswith("#")]


def children(directory: str) -> list[str]:
    try:
        return [os.path.join(directory, name) for name in sorted(os.listdir(directory))]
    except ABSENT:
        return []


def entry(path: str) -> Entry | None:
    try:
        status = os.stat(path)
    except ABSENT:
        return None
    found = Entry(path, status.st_uid, status.st_gid, stat.S_IMODE(status.st_mode), stat.S_ISDIR(status.st_mode))
    with suppress(OSError):
        found.has_acl = "system.posix_acl_access" in os.listxattr(path)
    return found


def with_parents(paths: list[str]) -> list[Entry]:
    """Whoever can write in a directory can replace all that lies below it."""
    chain = set()
    for path in filter(os.path.isabs, paths):
        for place in (path, os.path.dirname(path)):  # a link's own directory counts too
            place = os.path.realpath(place)
            while place not in chain:
                chain.add(place)
                place = os.path.dirname(place)
    return [found for path in sorted(chain) if (found := entry(path))]


def run(command: list[str], config_path: str = "") -> tuple[str, str]:
    """What the command prints, and why it failed if it did."""
    environment = os.environ | {"CONDOR_CONFIG": config_path, "PYTHONDONTWRITEBYTECODE": "1"}
    try:
        done = subprocess.run(
            command,
            env=environment,
            cwd="/",
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=COMMAND_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return "", f"no answer within {COMMAND_SECONDS} s"
    except FileNotFoundError:
        return "", "its interpreter is missing" if os.path.exists(command[0]) else "it is missing"
    except OSError as error:
        return "", str(error.strerror)
    if not done.returncode:
        return done.stdout, ""
    lines = done.stderr.strip().splitlines() or [f"it ended with status {done.returncode}"]
    said = lines[-1] if "Traceback" in done.stderr else " ".join(" ".join(lines).split())
    return done.stdout, said.removeprefix("ERROR: ")[:400]
