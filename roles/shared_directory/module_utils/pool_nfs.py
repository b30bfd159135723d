"""The text that shares a directory over NFS. Runs under the host's own Python, which may be as old as 3.8."""

from __future__ import annotations

import posixpath
import re
from ipaddress import IPv4Address

# mount(8) ignores options that start with "x-", so this one marks our line in /etc/fstab.
MARK = "x-pool-daemons"
# With an automount, a host that boots before the manager never takes the empty mount point for the share.
MOUNT_OPTIONS = f"vers=4,hard,nosuid,nodev,_netdev,x-systemd.automount,{MARK}"
EXPORT_OPTIONS = "rw,sync,root_squash,no_subtree_check"
SYSTEM_DIRECTORIES = ("/", "/var", "/var/lib", "/usr/local")
SYSTEM_TREES = ("bin", "boot", "dev", "etc", "lib", "lib64", "proc", "root", "run", "sbin", "sys")


class ShareError(Exception):
    """A refusal whose message names the cause and the next step."""


def checked_path(text: str) -> str:
    if not re.fullmatch(r"/[A-Za-z0-9_.+/-]*", text):
        raise ShareError(f"pool_shared_directory is {text!r}. Give an absolute path of letters, digits and _ . + -")
    path = posixpath.normpath("/" + text.lstrip("/"))
    if path in (*SYSTEM_DIRECTORIES, "/usr") or path.split("/")[1] in SYSTEM_TREES:
        raise ShareError(f"pool_shared_directory {path} belongs to the system. Use one such as /srv/shared.")
    return path


def checked_address(text: str) -> str:
    try:
        return str(IPv4Address(text.strip()))
    except ValueError:
        raise ShareError(f"{text!r} is not a host's IPv4 address. Correct that host's pool_address.") from None


def exports(path: str, clients: list[str]) -> str:
    """Empty when there is nobody to serve, because a line that names no client serves the whole world."""
    if not path or not clients:
        return ""
    allowed = " ".join(f"{address}({EXPORT_OPTIONS})" for address in sorted(set(map(checked_address, clients))))
    return f"# Written by the pool's installer.\n{path} {allowed}\n"


def our_mount(fstab: str) -> tuple[str, str] | None:
    """The source and the mount point."""
    return next(((fields[0], fields[1]) for fields in map(_fields, fstab.splitlines()) if _is_ours(fields)), None)


def fstab_with(fstab: str, mount: tuple[str, str] | None) -> str:
    if our_mount(fstab) == mount:
        return fstab
    lines = [line for line in fstab.splitlines() if not _is_ours(_fields(line))]
    if mount:
        source, path = mount
        for fields in map(_fields, lines):
            if len(fields) > 1 and fields[1].rstrip("/") == path:
                raise ShareError(
                    f"/etc/fstab already mounts {fields[0]} on {path}. Remove that, or choose another path."
                )
        lines.append(f"{source} {path} nfs {MOUNT_OPTIONS} 0 0")
    return "".join(f"{line}\n" for line in lines)


def _fields(line: str) -> list[str]:
    return [] if line.lstrip().startswith("#") else line.split()


def _is_ours(fields: list[str]) -> bool:
    return len(fields) > 3 and MARK in fields[3].split(",")
