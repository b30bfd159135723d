"""The mount table: where the cgroups are, and which paths could hang whoever touches them."""

import os
import re

from msgspec import Struct

from pool_daemons.procd import procfs

MOUNTINFO = "/proc/self/mountinfo"
REMOTE_KINDS = (
    *("nfs", "cifs", "smb", "afs", "ceph", "lustre", "gpfs", "beegfs", "panfs", "pvfs", "wekafs"),
    *("gfs", "ocfs", "9p", "virtiofs", "vboxsf", "fuse", "autofs"),
)
MAX_LINKS = 40
PATH_MAX = 4096


class Mount(Struct):
    root: str
    point: str
    kind: str
    options: list[str]


def read_mounts() -> list[Mount]:
    mounts = []
    for line in procfs.read(MOUNTINFO).splitlines():
        fields = [unescape(field) for field in line.split(b" ")]
        mounts.append(Mount(fields[3], fields[4], fields[-3], fields[-1].split(",")))
    return mounts


def unescape(field: bytes) -> str:
    return os.fsdecode(re.sub(rb"\\([0-7]{3})", lambda octal: bytes([int(octal[1], 8)]), field))


class RemoteMounts:
    def __init__(self) -> None:
        self.refresh()

    def refresh(self) -> None:
        self.points = {os.fsencode(mount.point) for mount in read_mounts() if mount.kind.startswith(REMOTE_KINDS)}

    def crossed_by(self, path: bytes) -> bool:
        """Follows the path and its links as the kernel would, but stops short of a remote file system."""
        if not self.points or len(path) > 2 * PATH_MAX:  # a directory and a name in it; the kernel refuses more
            return False
        here, ahead, links = b"/", path.split(b"/")[::-1], 0
        while ahead and here not in self.points and links < MAX_LINKS:
            parent, here = here, os.path.normpath(os.path.join(here, ahead.pop()))
            if here not in self.points and os.path.islink(here):
                target = os.readlink(here)
                here = b"/" if target.startswith(b"/") else parent
                ahead += target.split(b"/")[::-1]
                links += 1
        return here in self.points
