"""Keeping fuzzed input from starting a program, using the network, or opening or changing a file outside one directory.

An audit hook refuses those as the system would, with a PermissionError. Asking whether a path exists is not audited.
"""

import errno
import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

FORBIDDEN = ("subprocess.", "socket.", "os.exec", "os.fork", "os.posix_spawn", "os.spawn", "os.system", "os.kill")
# How many of each event's first arguments are paths.
PATH_EVENTS = {
    **dict.fromkeys(("open", "os.listdir", "os.scandir", "os.mkdir", "os.rmdir", "os.remove", "os.truncate"), 1),
    **dict.fromkeys(("os.chmod", "os.chown", "os.utime", "os.chdir"), 1),
    **dict.fromkeys(("os.rename", "os.link", "os.symlink"), 2),
}

refused: list[str] = []  # during the current input, for targets that must not even try


def is_importing() -> bool:
    return "importlib" in sys._getframe(2).f_code.co_filename


def confined(check: Callable[[bytes], None], scratch: Path) -> Callable[[bytes], None]:
    """`check`, run each time in the empty directory `scratch`. The hook stays for the life of the process."""
    scratch.mkdir(exist_ok=True)
    os.chdir(scratch)
    tempfile.tempdir = root = os.getcwd()
    is_on = False

    def is_inside(path: Any) -> bool:
        if isinstance(path, int) or path == os.devnull:
            return True
        return (os.path.realpath(os.fsdecode(path or ".")) + "/").startswith(root + "/")

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if not is_on:
            return
        if event.startswith(FORBIDDEN) or (
            event in PATH_EVENTS and not is_importing() and not all(map(is_inside, arguments[: PATH_EVENTS[event]]))
        ):
            refused.append(f"{event} {arguments!r}")
            raise PermissionError(errno.EACCES, "not while fuzzing")

    def run(data: bytes) -> None:
        nonlocal is_on
        for entry in os.scandir(root):
            (shutil.rmtree if entry.is_dir(follow_symlinks=False) else os.unlink)(entry.path)
        refused.clear()
        is_on = True
        try:
            check(data)
        finally:
            is_on = False

    sys.addaudithook(hook)
    return run
