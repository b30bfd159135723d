"""Where a daemon listens: a Unix socket on its own host, and the master's port from elsewhere."""

from __future__ import annotations

import os

from pool_daemons.errors import PoolError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pool_daemons.config import Config

DEFAULT_PORT = 9618


class Address:
    """A master's port. `host` is the name that its certificate must carry, or empty if any manager will do."""

    def __init__(self, ip: str, port: int, host: str = "") -> None:
        self.ip = ip
        self.port = port
        self.host = host

    @classmethod
    def parse(cls, text: str, default_port: int = DEFAULT_PORT) -> Address:
        """Read `host`, `host:port` or HTCondor's `<ip:port?alias=host>`."""
        place, _, query = text.strip().strip("<>").partition("?")
        ip, port = place, str(default_port)
        if ":" in place and not place.endswith("]"):
            ip, _, port = place.rpartition(":")
        if not ip or not port.isdecimal() or len(port) > 5 or int(port) > 65535:
            raise PoolError(f"{text[:200]!r} is not an address", "Write HOST or HOST:PORT.")
        options = {name: value for name, _, value in (option.partition("=") for option in query.split("&"))}
        return cls(ip.strip("[]"), int(port) or default_port, options.get("alias", ""))

    @property
    def endpoint(self) -> str:
        return f"[{self.ip}]:{self.port}" if ":" in self.ip else f"{self.ip}:{self.port}"

    def __str__(self) -> str:
        return f"<{self.endpoint}?alias={self.host}>" if self.host else f"<{self.endpoint}>"


def manager_address(config: Config) -> Address:
    hosts = config.items("COLLECTOR_HOST") or config.items("CONDOR_HOST")
    if not hosts:
        raise PoolError("the configuration names no central manager", "Set CONDOR_HOST.")
    return Address.parse(hosts[0], config.integer("COLLECTOR_PORT", DEFAULT_PORT))


def own_address(config: Config) -> Address:
    port = config.integer("SHARED_PORT_PORT", DEFAULT_PORT)
    if port == DEFAULT_PORT:
        port = manager_address(config).port
    return Address(config.text("IP_ADDRESS"), port, config.text("FULL_HOSTNAME").lower())


def excuse_file(sockets: str, daemon: str) -> str:
    """While a daemon cannot start, this holds the reason."""
    return f"{sockets}/{daemon}.error"


def runs_here(config: Config, daemon: str) -> bool:
    return daemon.upper() in (name.upper() for name in config.items("DAEMON_LIST"))


def socket_directory(config: Config) -> str:
    directory = config.text("DAEMON_SOCKET_DIR")
    return os.path.join(config.text("LOCK"), "daemon_sock") if directory.lower() in ("", "auto") else directory


class SocketPath:
    """A context that names a daemon's socket within the 108 bytes allowed, however deep its directory is."""

    def __init__(self, directory: str, daemon: str) -> None:
        self.directory = directory
        self.daemon = daemon

    def __enter__(self) -> str:
        self.handle = os.open(self.directory, os.O_PATH | os.O_DIRECTORY)
        return f"/proc/self/fd/{self.handle}/{self.daemon}"

    def __exit__(self, *_: object) -> None:
        os.close(self.handle)
