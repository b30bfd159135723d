"""The daemons' working directories, and the room left in them."""

import os
import stat
import time
from collections import Counter
from contextlib import suppress

from pool_daemons.doctor.facts import Configuration, Directory, Space
from pool_daemons.doctor.probe.reading import entry

KNOBS = ("SPOOL", "LOG", "EXECUTE", "LOCK", "CKPT_SERVER_DIR")
MEASURING_SECONDS = 3
LARGEST_SHOWN = 3


def gather(configuration: Configuration) -> list[Directory]:
    """One that is absent is left out, as the master makes it."""
    directories: dict[str, Directory] = {}
    for knob in KNOBS:
        path = configuration.text(knob)
        if os.path.isabs(path) and os.path.realpath(path) not in directories and (found := entry(path)):
            disk = os.statvfs(path)
            used, free = (disk.f_blocks - disk.f_bfree) * disk.f_frsize, disk.f_bavail * disk.f_frsize
            directory = Directory(knob, found, Space(os.stat(path).st_dev, used, free, disk.f_files, disk.f_favail))
            with suppress(OSError), os.scandir(path) as listing:
                for item in listing:
                    is_open = item.is_file(follow_symlinks=False) and item.stat().st_mode & stat.S_IWOTH
                    if is_open and (file := entry(item.path)):
                        directory.open_files.append(file)
            if directory.space.lacks_bytes:
                directory.largest = largest_in(path)
            directories[os.path.realpath(path)] = directory
    return list(directories.values())


def largest_in(directory: str) -> dict[str, int]:
    """Bytes under each name, with each user's spool by itself. A huge tree is measured only in part."""
    sizes: Counter[str] = Counter()
    deadline = time.monotonic() + MEASURING_SECONDS
    for parent, _, names in os.walk(directory):
        for name in names:
            parts = os.path.join(parent, name).removeprefix(directory).lstrip("/").split("/")
            with suppress(OSError):
                size = os.lstat(os.path.join(parent, name)).st_blocks * 512
                sizes[os.path.join(directory, *parts[: 2 if parts[0] == "users" else 1])] += size
            if time.monotonic() > deadline:
                return dict(sizes.most_common(LARGEST_SHOWN))
    return dict(sizes.most_common(LARGEST_SHOWN))
