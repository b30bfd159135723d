"""What the master needs from its host before any daemon can run."""

import contextlib
import errno
import fcntl
import os
import pwd
import resource
import socket
import time
from collections.abc import Iterator

from pool_daemons.config import Config
from pool_daemons.errors import PoolError
from pool_daemons.master.processes import BACKLOG
from pool_daemons.wire.address import own_address, socket_directory
from pool_daemons.wire.cedar.location import address_file_text

LOCK_PATIENCE_SECONDS = 5  # for the daemons of a master that has just died
MOST_OPEN_FILES = 65536


class Account:
    """Whom the daemons run as."""

    def __init__(self, uid: int, gid: int) -> None:
        self.uid = uid
        self.gid = gid
        self.is_other = uid != os.geteuid()

    @classmethod
    def current(cls) -> "Account":
        return cls(os.geteuid(), os.getegid())

    @classmethod
    def condor(cls, config: Config) -> "Account":
        if ids := os.environ.get("CONDOR_IDS") or config.text("CONDOR_IDS"):
            uid, _, gid = ids.partition(".")
            if not (uid.isdecimal() and gid.isdecimal() and int(uid) and int(gid)):
                raise PoolError(f"CONDOR_IDS is {ids!r}", "Write the condor account's ids as UID.GID, neither being 0.")
            return cls(int(uid), int(gid))
        try:
            entry = pwd.getpwnam("condor")
        except KeyError:
            raise PoolError(
                "the daemons do not run as root, and there is no condor account",
                "Run site.yml, set CONDOR_IDS, or set PERSONAL_POOL = true for a pool that is root's alone.",
            ) from None
        return cls(entry.pw_uid, entry.pw_gid)

    @contextlib.contextmanager
    def acting(self) -> Iterator[None]:
        """Root does not touch names in a directory that this account could have filled with links."""
        if not self.is_other:
            yield
            return
        os.setgroups([])
        os.setegid(self.gid)
        os.seteuid(self.uid)
        try:
            yield
        finally:
            os.seteuid(0)
            os.setegid(0)

    def become(self) -> None:
        if self.is_other:
            os.setgroups([])
            os.setgid(self.gid)
            os.setuid(self.uid)
        for module in (os.__file__, __file__):
            if not os.access(module, os.R_OK):
                raise PoolError(f"uid {self.uid} cannot read {module}", "Install where every account can read.")


def make_directories(config: Config, account: Account) -> None:
    directories = {knob: config.text(knob) for knob in ("LOG", "SPOOL", "EXECUTE", "LOCK")}
    for knob, path in (directories | {"DAEMON_SOCKET_DIR": socket_directory(config)}).items():
        if not os.path.isabs(path):
            raise PoolError(f"{knob} is {path!r}, which is not an absolute path", "Set it, or LOCAL_DIR.")
        try:
            if not os.path.isdir(path):
                os.makedirs(path)
                handle = os.open(path, os.O_DIRECTORY | os.O_NOFOLLOW)
                os.fchown(handle, account.uid, account.gid)
                os.close(handle)
        except OSError as error:
            raise PoolError(f"cannot create {knob} ({path}): {error.strerror}", f"Create it, or set {knob}.") from None
        with account.acting():
            if not os.access(path, os.W_OK | os.X_OK, effective_ids=True):
                raise PoolError(
                    f"uid {account.uid} cannot write in {knob} ({path})",
                    f"Run `chown {account.uid}:{account.gid} {path} && chmod 755 {path}`.",
                )


def take_lock(config: Config) -> int:
    """Every daemon inherits it, so no new master starts beside what is left of an old one."""
    path = os.path.join(config.text("LOCK"), "InstanceLock")
    try:
        lock = os.open(path, os.O_RDWR | os.O_CREAT, 0o644)
    except OSError as error:
        raise PoolError(f"cannot open {path}: {error.strerror}", f"Run `chown {os.geteuid()} {path}`.") from None
    deadline = time.monotonic() + LOCK_PATIENCE_SECONDS
    while True:
        with contextlib.suppress(BlockingIOError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            os.ftruncate(lock, 0)
            return lock
        pid = os.pread(lock, 20, 0).decode().strip()
        if time.monotonic() > deadline or (pid and os.path.exists(f"/proc/{pid}")):
            raise PoolError(f"this pool is already running, under pid {pid}", "Stop it with `condor_off -master`.")
        time.sleep(0.02)


def bind_port(config: Config) -> socket.socket:
    address = own_address(config)
    family = socket.AF_INET6 if ":" in address.ip else socket.AF_INET
    interface = "" if config.boolean("BIND_ALL_INTERFACES", True) else address.ip
    try:
        return socket.create_server((interface, address.port), family=family, backlog=BACKLOG)
    except OSError as error:
        fix = "Set NETWORK_INTERFACE to one of this host's addresses."
        if error.errno in (errno.EADDRINUSE, errno.EACCES):
            fix = "Stop what uses it, or move the pool with pool_port in the inventory (COLLECTOR_HOST = HOST:PORT)."
        raise PoolError(f"cannot listen on {address.endpoint}: {os.strerror(error.errno or 0)}", fix) from None


def write_pid(path: str) -> None:
    try:
        with open(path, "w") as file:
            print(os.getpid(), file=file)
    except OSError as error:
        raise PoolError(f"cannot write {path}: {error.strerror}") from None


def publish_schedd_address(config: Config, is_served: bool) -> list[str]:
    """Returns a line for the log if that failed, which only HTCondor's own clients would notice."""
    path = config.text("SCHEDD_ADDRESS_FILE")
    try:
        if path and is_served:
            with open(f"{path}.new", "w") as file:
                file.write(address_file_text(config, own_address(config), "schedd"))
            os.replace(file.name, path)
        elif os.path.exists(path):
            os.unlink(path)
    except OSError as error:
        return [f"ERROR: cannot update SCHEDD_ADDRESS_FILE ({path}): {error.strerror}"]
    return []


def raise_file_limit() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, MOST_OPEN_FILES)), hard))


def notify_systemd() -> None:
    if path := os.environ.pop("NOTIFY_SOCKET", ""):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd, contextlib.suppress(OSError):
            systemd.sendto(b"READY=1", "\0" + path[1:] if path.startswith("@") else path)
