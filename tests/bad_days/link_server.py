"""A FUSE file system at /srv/auto in which every name is a link to /srv/home/ada. Nothing of it may be cached, so a
path through it hangs while this process is stopped, and goes on when it is continued. See <linux/fuse.h>."""

import errno
import os
import stat
import struct
import subprocess

LOOKUP, FORGET, GETATTR, READLINK, INIT, INTERRUPT, BATCH_FORGET = 1, 2, 3, 5, 26, 36, 42
ROOT, LINK = 1, 2


def attributes(node):
    mode = stat.S_IFDIR | 0o755 if node == ROOT else stat.S_IFLNK | 0o777
    return struct.pack("<Q52xII20x", node, mode, 1)


device = os.open("/dev/fuse", os.O_RDWR)
options = f"fd={device},rootmode=40000,user_id=0,group_id=0,allow_other"
subprocess.run(
    ["mount", "-i", "--mkdir", "-t", "fuse", "-o", options, "homes", "/srv/auto"], pass_fds=[device], check=True
)
print("ready", flush=True)
while True:
    _, operation, request, node = struct.unpack_from("<IIQQ", os.read(device, 1 << 20))
    body = {
        INIT: struct.pack("<II12xI40x", 7, 31, 4096),
        LOOKUP: struct.pack("<Q32x", LINK) + attributes(LINK),
        GETATTR: bytes(16) + attributes(node),
        READLINK: b"/srv/home/ada",
    }.get(operation, b"")
    if operation not in (FORGET, BATCH_FORGET, INTERRUPT):
        os.write(device, struct.pack("<IiQ", 16 + len(body), 0 if body else -errno.ENOSYS, request) + body)
