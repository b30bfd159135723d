"""The commands' side of a connection: blocking, and quick to import.

Messages are plain dicts with a "type", as declared in `requests.py`. Arrays arrive as tuples.
"""

from __future__ import annotations

import _socket  # `socket` would add a fifth to a command's run time

import msgpack

from pool_daemons.errors import PassingError, PoolError
from pool_daemons.wire.address import SocketPath, excuse_file, manager_address, runs_here, socket_directory
from pool_daemons.wire.framing import HEADER_BYTES, MAX_FRAME_BYTES, frame

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from pool_daemons.config import Config

    Message = dict[str, Any]

PATIENCE_SECONDS = 300
AD_KINDS = {"master": "DaemonMaster", "schedd": "Scheduler", "startd": "Machine"}


class Unreachable(PassingError):
    """The daemon is not there, or went away before it had answered."""


class Connection:
    local: tuple[Config, str] | None = None

    def __init__(self, config: Config, daemon: str) -> None:
        """Connect to a daemon on this host."""
        self.peer = f"condor_{daemon}"
        self.logs = config.text("LOG")
        self.local = config, daemon
        self.received = bytearray()
        self.socket = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
        try:
            with SocketPath(socket_directory(config), daemon) as path:
                self.socket.connect(path)
        except OSError as error:
            self.close()
            raise Unreachable(*why_absent(config, daemon, error)) from None
        self.socket.settimeout(PATIENCE_SECONDS)

    def close(self) -> None:
        self.socket.close()

    def send(self, request: Message) -> None:
        try:
            body = msgpack.packb(request)
        except UnicodeEncodeError as error:
            raise PoolError(f"{error.object!r} is not valid UTF-8", "Retype it in a UTF-8 terminal.") from None
        if len(body) > MAX_FRAME_BYTES:
            raise PoolError(f"the request takes {len(body):,} bytes, and the limit is {MAX_FRAME_BYTES:,}")
        try:
            self.socket.sendall(frame(body))
        except (BrokenPipeError, ConnectionResetError):
            pass  # if it said why before hanging up, receive() finds that
        except OSError as error:
            raise self._lost(str(error)) from None

    def receive(self) -> Message:
        """The next reply; a Failure is raised as a PoolError."""
        while not (length := int.from_bytes(self._read(HEADER_BYTES), "big")):
            pass
        reply: Message = msgpack.unpackb(self._read(length), use_list=False)
        if reply["type"] == "Failure":
            raise (PassingError if reply.get("is_passing") else PoolError)(reply["cause"], reply["fix"])
        return reply

    def ask(self, request: Message) -> Message:
        self.send(request)
        return self.receive()

    def stream(self, request: Message) -> Iterator[Message]:
        """The replies to a query, up to but without its Done."""
        self.send(request)
        while (reply := self.receive())["type"] != "Done":
            yield reply

    def _read(self, count: int) -> bytearray:
        while len(self.received) < count:
            try:
                data = self.socket.recv(1 << 18)
            except OSError as error:
                raise self._lost(error.strerror or str(error)) from None
            if not data:
                raise self._lost("it closed the connection")
            self.received += data
        wanted = self.received[:count]
        del self.received[:count]
        return wanted

    def _lost(self, why: str) -> Unreachable:
        if self.local and (reason := excuse(*self.local)):
            return Unreachable(reason)
        fix = f"It may have acted already, so look before you try again. The daemons' logs are in {self.logs}."
        return Unreachable(f"{self.peer} did not answer ({why})", fix)


def excuse(config: Config, daemon: str) -> str:
    try:
        with open(excuse_file(socket_directory(config), daemon), encoding="utf-8", errors="replace") as file:
            reason = file.read()
    except OSError:
        return ""
    return reason and f"condor_{daemon} cannot start: {reason}"


def why_absent(config: Config, daemon: str, error: OSError) -> tuple[str, str]:
    if isinstance(error, PermissionError):
        return f"you may not open {socket_directory(config)}", "It belongs to someone else's pool: check CONDOR_CONFIG."
    cause = f"condor_{daemon} is not running on this host"
    if daemon != "master" and not runs_here(config, daemon):
        return cause, f"{daemon.upper()} is not in DAEMON_LIST here: name another host with -name, or log in to one."
    if reason := excuse(config, daemon):
        return reason, ""
    return cause, (
        "Start the pool (`poolctl up`, `systemctl start condor` or `condor_master`), or switch the daemon on "
        f"with `condor_on`. If it stopped by itself, {config.text('LOG')}/MasterLog says why."
    )


def uses_gateway(config: Config) -> bool:
    # Looking for a default would load every table of knobs.
    return "pool_gateway" in config.assigned and bool(config.text("POOL_GATEWAY"))


def connect(config: Config, daemon: str, host: str = "") -> Connection:
    """Reach a daemon here, or on `host` (a daemon, slot or machine name, or an address) through the local master.

    The collector and the negotiator are found without a name.
    """
    if uses_gateway(config):
        from pool_daemons.wire.gateway import connect_through

        return connect_through(config, daemon, host)
    if daemon in AD_KINDS:
        address = locate(config, daemon, host) if host else ""
    else:
        address = "" if runs_here(config, daemon) else str(manager_address(config))
    if not address:
        return Connection(config, daemon)
    connection = Connection(config, "master")
    if connection.ask({"type": "Relay", "daemon": daemon, "address": address})["local"]:
        connection.close()
        return Connection(config, daemon)
    connection.peer = f"condor_{daemon} at {address}"
    return connection


def locate(config: Config, daemon: str, host: str) -> str:
    if host.startswith("<"):
        return host
    collector = connect(config, "collector")
    query = {"type": "QueryAds", "kinds": [AD_KINDS[daemon]], "names": [host], "columns": ["MyAddress"], "limit": 1}
    addresses: list[str] = [row[0] for reply in collector.stream(query) for row in reply["rows"]]
    collector.close()
    if not addresses:
        raise PoolError(f"the pool has no {daemon} named {host}", f"`condor_status -{daemon}` lists them.")
    return addresses[0]
