"""Who can read or alter the pool's files, and whether there is room for more."""

import stat
from collections.abc import Iterator
from shlex import quote

from pool_daemons.doctor.facts import AUTHORITY_KEY, HOST_KEY, TOKEN_KEY, Directory, Entry, Facts, Secret
from pool_daemons.doctor.rules import Problem, listed
from pool_daemons.doctor.rules.service import daemon_account

DISTRIBUTIONS_OWN = ("/usr/local", "/var/log", "/run/lock")  # some give these to a group such as staff or syslog
REPLACING = {
    HOST_KEY: "delete it and run site.yml",
    AUTHORITY_KEY: "delete the signing key on the manager and run site.yml, which certifies every host anew",
    TOKEN_KEY: "make a new one and issue its tokens again",
}


def secrets_kept(facts: Facts) -> Iterator[Problem]:
    daemons = daemon_account(facts)
    for secret in facts.secrets:
        entry, group = secret.entry, _daemons_group(facts, secret)
        group_may = stat.S_IRGRP if entry.gid == group and not entry.has_acl else 0
        is_open = entry.mode & 0o066 & ~group_may
        is_locked_out = group is not None and not entry.mode & group_may
        if not (is_open or is_locked_out or entry.uid != secret.owner):
            continue
        owner, mode = (f"{secret.owner}:{group}", 640) if group is not None else (secret.owner, 600)
        fix = f"Run `{'setfacl -b ' + quote(entry.path) + ' && ' if entry.has_acl else ''}{_set(entry, owner, mode)}`."
        if is_open or entry.uid not in (0, secret.owner, daemons and daemons.uid):
            harm = "is open to other accounts"
            fix += f" If anyone may have read it, {REPLACING.get(secret.kind, 'replace it')}."
        else:
            harm = "has the wrong owner" if entry.uid != secret.owner else "cannot be read by the daemons"
        yield Problem("H02", f"{_shown(entry)}, {secret.kind}, {harm}", fix)


def _daemons_group(facts: Facts, secret: Secret) -> int | None:
    """The group through which our daemons read this secret, if they do. HTCondor's read theirs as root."""
    found, daemons = facts.configuration, daemon_account(facts)
    if secret.kind in (HOST_KEY, TOKEN_KEY) and daemons and not (found.is_upstream or found.is_personal):
        return daemons.gid
    return None


def directories_kept(facts: Facts) -> Iterator[Problem]:
    if not (daemons := daemon_account(facts)):
        return
    owner = daemons.uid if facts.configuration.is_personal else f"{daemons.uid}:{daemons.gid}"
    for directory in facts.directories:
        entry = directory.entry
        what = f"{directory.knob}, {_shown(entry)},"
        fix = f"Run `{_set(entry, owner, 700 if directory.knob == 'CKPT_SERVER_DIR' else 755)}`."
        is_scratch = directory.knob in ("EXECUTE", "LOCK") and entry.mode & stat.S_ISVTX
        if not entry.is_directory:
            yield Problem("H03", f"{what} is not a directory", "Move it away, and run site.yml.")
        elif _others_write(facts, entry) and not is_scratch:
            yield Problem("H03", f"{what} can be altered by other accounts", fix)
        elif not is_scratch and (entry.uid != daemons.uid or entry.mode & 0o700 != 0o700):
            yield Problem("H03", f"{what} is not the daemons' to write in", fix)
        if paths := [file.path for file in directory.open_files if entry.mode & stat.S_IXOTH and not is_scratch]:
            yield Problem("H03", f"any user can alter {listed(paths)}", f"Run `chmod o-w {quote(entry.path)}/*`.")


def installation_kept(facts: Facts) -> Iterator[Problem]:
    daemons = daemon_account(facts)
    # The guides give the whole installation to condor, which no job runs as.
    owners = {0, daemons.uid if daemons else 0}
    rightful = facts.configuration.owner if facts.configuration.is_personal else 0
    working = {directory.entry.path for directory in facts.directories}
    for entry in facts.guarded:
        is_open = _others_write(facts, entry) and not (entry.is_directory and entry.mode & stat.S_ISVTX)
        if entry.path not in working and (is_open or entry.uid not in owners):
            cause = f"{_shown(entry)} lets other accounts alter the pool's configuration, code, keys or queue"
            chown = "" if entry.uid in owners else f"chown {rightful} {quote(entry.path)} && "
            yield Problem("H03", cause, f"Run `{chown}chmod go-w {quote(entry.path)}`.")


def _others_write(facts: Facts, entry: Entry) -> bool:
    daemons = daemon_account(facts)
    # With a umask of 002 a user's files are open to their group, which is then theirs alone.
    is_own_group = facts.configuration.is_personal or entry.gid in (0, daemons and daemons.gid)
    is_own_group = is_own_group or (entry.path in DISTRIBUTIONS_OWN and entry.uid == 0)
    return bool(entry.mode & stat.S_IWOTH or (entry.mode & stat.S_IWGRP and (entry.has_acl or not is_own_group)))


def room_left(facts: Facts) -> Iterator[Problem]:
    by_disk: dict[int, list[Directory]] = {}
    for directory in facts.directories:
        if directory.knob != "LOCK":  # which needs next to none, and is often on a tiny tmpfs
            by_disk.setdefault(directory.space.device, []).append(directory)
    for directories in by_disk.values():
        space = directories[0].space
        disk = f"the file system of {' and '.join(each.knob for each in directories)} ({directories[0].entry.path})"
        fix = "Free some, or move the directory."
        if space.lacks_bytes:
            share = space.used_bytes / (space.used_bytes + space.free_bytes)
            sizes = sorted((size, path) for each in directories for path, size in each.largest.items() if size >> 20)
            largest = ", ".join(f"{path} ({size >> 20:,} MiB)" for size, path in sizes[:-4:-1])
            cause = f"{disk} is {share:.0%} full, with {space.free_bytes >> 20:,} MiB free"
            yield Problem("H12", cause, fix + (f" The largest there: {largest}." if largest else ""))
        elif space.lacks_inodes:
            yield Problem("H12", f"{disk} has {space.free_inodes:,} of {space.inodes:,} inodes left", fix)


def _shown(entry: Entry) -> str:
    return f"{entry.path} ({entry.uid}:{entry.gid}, mode {entry.mode:04o}{', with an ACL' if entry.has_acl else ''})"


def _set(entry: Entry, owner: object, mode: int) -> str:
    return f"chown {owner} {quote(entry.path)} && chmod {mode} {quote(entry.path)}"
