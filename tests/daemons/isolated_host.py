"""Run as root in new mount and network namespaces: make them look like a host of their own, and hold them open."""

import os
import subprocess
import sys
from pathlib import Path

import pool_daemons


def mount(*arguments):
    subprocess.run(["mount", "--no-canonicalize", *map(str, arguments)], check=True, close_fds=False)


def open_to_everyone(handles):
    """The checkout or its Python may be under /srv, or in a home directory that the pool's accounts cannot enter."""
    for path, handle in sorted(handles.items()):
        if closed := [parent for parent in (path, *path.parents) if parent.exists() and not parent.stat().st_mode & 1]:
            mount("-t", "tmpfs", "-o", "mode=755", "tmpfs", closed[-1])
        if not path.exists():
            path.mkdir(parents=True)
            mount("--bind", f"/proc/{os.getpid()}/fd/{handle}", path)


def main(accounts):
    os.umask(0o022)
    needed = {Path(path).resolve() for path in (sys.base_prefix, sys.prefix, *pool_daemons.__path__)}
    handles = {path: os.open(path, os.O_PATH) for path in needed}
    mount("-t", "tmpfs", "-o", "mode=755", "tmpfs", "/srv")
    open_to_everyone(handles)
    ids = {"root": "0"} | dict(account.split(":") for account in accounts)
    Path("/srv/passwd").write_text("".join(f"{n}:x:{i}:{i}::/srv/home/{n}:/bin/sh\n" for n, i in ids.items()))
    Path("/srv/group").write_text("".join(f"{name}:x:{number}:\n" for name, number in ids.items()))
    mount("--bind", "/srv/passwd", "/etc/passwd")
    mount("--bind", "/srv/group", "/etc/group")
    Path("/srv/home").mkdir()
    for name, number in ids.items():
        Path("/srv/home", name).mkdir(mode=0o700)
        os.chown(f"/srv/home/{name}", int(number), int(number))
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    print("ready", flush=True)
    sys.stdin.read()


if __name__ == "__main__":
    main(sys.argv[1:])
