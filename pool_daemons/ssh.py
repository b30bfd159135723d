"""Commands and files over SSH, with the user's own configuration and known hosts. Nothing here ever prompts.

Paramiko makes the connection. Its readers of ssh_config and known_hosts know nothing of Include, wildcards or
@revoked, so OpenSSH's `ssh -G` and `ssh-keygen -F` are asked what those files say.
"""

import getpass
import logging
import os
import re
import shlex
import socket
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from typing import NamedTuple, Self

import paramiko

from pool_daemons.errors import PoolError

CONNECT_SECONDS = 15  # unless ConnectTimeout is set
KEEPALIVE_SECONDS = 30
MOST_JUMPS = 8
MOST_OUTPUT = 64 << 20
FAILURES = (paramiko.SSHException, OSError, EOFError)  # what paramiko raises, through `sftp()` too

# Paramiko logs a traceback for each failure that it also raises.
logging.getLogger("paramiko").addHandler(logging.NullHandler())
logging.getLogger("paramiko").propagate = False


class Result(NamedTuple):
    status: int
    stdout: bytes
    stderr: bytes


class Session:
    """One logged-in connection. Several threads may call `run` at once."""

    def __init__(self, host: str, transport: paramiko.Transport, resources: ExitStack) -> None:
        self.host = host
        self.transport = transport
        self._resources = resources

    def run(self, command: str | Sequence[str], stdin: bytes = b"", timeout: float = 60) -> Result:
        """A list of words reaches the program as it is; a string is for the remote shell."""
        line = command if isinstance(command, str) else shlex.join(command)
        try:
            with self.transport.open_session(timeout=timeout) as channel:
                # Paramiko waits for ever for the answer to a request, unless the channel is closed.
                deadline = time.monotonic() + timeout
                alarm = threading.Timer(timeout, channel.close)
                alarm.start()
                try:
                    channel.exec_command(line.encode(errors="surrogateescape"))
                    result = self._exchange(channel, stdin)
                    if result.status < 0:
                        raise EOFError("the command was killed, or the connection was lost")
                    return result
                except FAILURES:
                    if time.monotonic() >= deadline:
                        raise TimeoutError(f"no answer within {timeout:g} s") from None
                    raise
                finally:
                    alarm.cancel()
        except FAILURES as error:
            raise PoolError(f"{self.host}: {_reason(error)}", "Check that the host is up and not stalled.") from None

    def _exchange(self, channel: paramiko.Channel, stdin: bytes) -> Result:
        def feed() -> None:
            with suppress(*FAILURES):  # a command need not read its input
                channel.sendall(stdin)
                channel.shutdown_write()

        def read(receive: Callable[[int], bytes]) -> bytes:
            output = bytearray()
            while part := receive(1 << 20):
                output += part
                if len(output) > MOST_OUTPUT:
                    channel.close()
                    cause = f"{self.host}: a command printed over {MOST_OUTPUT >> 20} MiB"
                    raise PoolError(cause, "Send it to a file.")
            return bytes(output)

        # Both streams share one window, so neither may be left unread. Selecting on the channel is no way to do
        # that: data that arrives while it closes meets a closed pipe, which ends the whole connection.
        threads = ThreadPoolExecutor(2)
        threads.submit(feed)
        errors = threads.submit(read, channel.recv_stderr)
        threads.shutdown(wait=False)
        stdout, stderr = read(channel.recv), errors.result()
        return Result(channel.recv_exit_status(), stdout, stderr)

    def sftp(self) -> paramiko.SFTPClient:
        try:
            client = self.transport.open_sftp_client()
        except FAILURES as error:
            raise PoolError(f"{self.host}: no SFTP: {_reason(error)}", "Enable its sshd's sftp subsystem.") from None
        assert client
        return client

    def close(self) -> None:
        self._resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def connect(
    host: str,
    user: str | None = None,
    port: int | None = None,
    key_file: str | None = None,
    options: Sequence[str] = (),
) -> Session:
    """Log in as `ssh OPTIONS HOST` would, but refuse an unknown host key whatever StrictHostKeyChecking says."""
    given = {"-l": user, "-p": port, "-i": key_file and os.path.expanduser(key_file)}
    arguments = [word for flag, value in given.items() if value for word in (flag, str(value))]
    return _connect(resolve(host, [*arguments, *options]), jumps=0)


@dataclass(frozen=True)
class Settings:
    """What OpenSSH would use for one destination. Names are those of ssh_config, in lower case."""

    host: str
    arguments: list[str]
    values: dict[str, list[str]]

    def get(self, name: str) -> str:
        value = self.values.get(name, [""])[0]
        return "" if value == "none" else value

    def expanded(self, text: str) -> str:
        tokens = {"%": "%", "h": self.get("hostname"), "p": self.get("port"), "r": self.get("user"), "n": self.host}
        tokens |= {"d": os.path.expanduser("~"), "u": getpass.getuser(), "k": self.get("hostkeyalias") or self.host}
        return re.sub("%(.)", lambda token: tokens.get(token[1], token[0]), text)

    @property
    def known_as(self) -> str:
        """The host's name in known_hosts."""
        name, port = self.get("hostname"), self.get("port")
        return self.get("hostkeyalias") or (name if port == "22" else f"[{name}]:{port}")

    @property
    def command(self) -> str:
        return shlex.join(["ssh", *self.arguments, self.host])


def resolve(host: str, arguments: list[str]) -> Settings:
    # The name goes into ProxyCommand, which a shell reads.
    if not re.fullmatch(r"[\w\[:][\w.@:%/\[\]-]*", host):
        raise PoolError(f"{host!r} is not a host's name", "Write a name or an address.")
    answer = _openssh("ssh", "-G", "-T", *arguments, "--", host)
    if answer.returncode:
        said = " ".join(answer.stderr.partition("usage:")[0].split())
        raise PoolError(f"{host}: ssh refuses its settings: {said}", "Correct the option or the SSH configuration.")
    values: dict[str, list[str]] = {}
    for line in answer.stdout.splitlines():
        name, _, value = line.partition(" ")
        values.setdefault(name, []).append(value)
    settings = Settings(host, arguments, values)
    if not re.fullmatch(r"\w[\w.@\\ -]*\$?", settings.get("user")):
        raise PoolError(f"{settings.get('user')!r} is not a user's name", "Write the name of an account on that host.")
    return settings


def _openssh(*command: str) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
    except FileNotFoundError:
        raise PoolError(f"{command[0]} is not installed", "Install OpenSSH's client.") from None


def _connect(settings: Settings, jumps: int) -> Session:
    seconds = float(settings.get("connecttimeout") or 0) or CONNECT_SECONDS
    with ExitStack() as resources:
        proxy_errors = resources.enter_context(tempfile.TemporaryFile())
        try:
            stream = _stream(settings, seconds, jumps, proxy_errors.fileno(), resources)
            transport = resources.enter_context(paramiko.Transport(stream))
            transport.banner_timeout = transport.handshake_timeout = transport.auth_timeout = seconds
            _check_host_key(settings, transport)
            _log_in(settings, transport)
        except FAILURES as error:
            proxy_errors.seek(0)
            said = " ".join(proxy_errors.read(500).decode(errors="replace").split()) or _reason(error)
            cause = f"{settings.host}: no SSH connection to {settings.get('hostname')} port {settings.get('port')}"
            raise PoolError(
                f"{cause}: {said}", f"Check that it is up, and that `{settings.command}` gets in."
            ) from None
        transport.set_keepalive(KEEPALIVE_SECONDS)
        return Session(settings.host, transport, resources.pop_all())


def _stream(
    settings: Settings, seconds: float, jumps: int, proxy_errors: int, resources: ExitStack
) -> socket.socket | paramiko.Channel:
    address = settings.get("hostname"), int(settings.get("port"))
    if route := settings.get("proxyjump"):
        if jumps == MOST_JUMPS:
            raise PoolError(f"{settings.host}: ProxyJump goes round in a circle", "Correct the SSH configuration.")
        before, _, last = settings.expanded(route).rpartition(",")
        # As with ssh, a jump host gets the configuration file and none of the other options.
        files = re.findall(r"(?:^|\0)-F\0?([^\0]+)", "\0".join(settings.arguments))
        arguments = [*(["-F", files[-1]] if files else []), *(["-J", before] if before else [])]
        jump = resources.enter_context(_connect(resolve(f"ssh://{last}", arguments), jumps + 1))
        return jump.transport.open_channel("direct-tcpip", address, ("", 0), timeout=seconds)
    if command := settings.get("proxycommand"):
        # paramiko.ProxyCommand has no shell, and spins when its program ends.
        ours, theirs = socket.socketpair()
        with theirs:
            line = f"exec {settings.expanded(command)}"
            proxy = subprocess.Popen(
                line, shell=True, stdin=theirs.fileno(), stdout=theirs.fileno(), stderr=proxy_errors
            )
        resources.callback(proxy.wait)
        resources.callback(proxy.kill)
        return resources.enter_context(ours)
    connection = resources.enter_context(socket.create_connection(address, seconds))
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return connection


def _check_host_key(settings: Settings, transport: paramiko.Transport) -> None:
    files = f"{settings.get('userknownhostsfile')} {settings.get('globalknownhostsfile')}"
    paths = [os.path.expanduser(path) for path in re.split(r" (?=[/~])", files.strip())]  # a path may hold blanks
    known: dict[tuple[str, str], str] = {}
    revoked = set()
    for path in filter(os.path.isfile, paths):
        for line in _openssh("ssh-keygen", "-F", settings.known_as, "-f", path).stdout.splitlines():
            match line.split():
                case ["@revoked", _, _, text, *_]:
                    revoked.add(text)
                case [names, kind, text, *_] if names[0] not in "#@":
                    known[kind, text] = path
    # The server shows one of its keys, so ask first for a kind that is known.
    kinds = {kind for kind, _ in known}
    security = transport.get_security_options()
    security.key_types = sorted(security.key_types, key=lambda kind: re.sub("^rsa-.*", "ssh-rsa", kind) not in kinds)
    transport.start_client(timeout=2 * transport.banner_timeout)
    key = transport.get_remote_server_key()
    shown = f"{settings.host}: its host key ({key.get_name()} {key.fingerprint})"
    if key.get_base64() in revoked:
        raise PoolError(f"{shown} is marked @revoked", "Have its administrator make a new one.")
    if (key.get_name(), key.get_base64()) in known:
        return
    if known:
        path = next(iter(known.values()))
        forget = shlex.join(["ssh-keygen", "-R", settings.known_as, "-f", path])
        fix = f"Someone may be posing as it. If you know why it changed, run `{forget}`, then `{settings.command}`."
        raise PoolError(f"{shown} is not the one in {path}", fix)
    fix = f"Check that fingerprint, then accept it with `{settings.command}`."
    if paths[0] == os.devnull:
        fix = f"Set UserKnownHostsFile to a real file, not {os.devnull}. {fix}"
    raise PoolError(f"{shown} is unknown", fix)


def _log_in(settings: Settings, transport: paramiko.Transport) -> None:
    user = settings.get("user")
    with closing(paramiko.Agent()) as agent:
        for key in _keys(settings, agent):
            with suppress(paramiko.AuthenticationException):
                if transport.is_active():  # the server hangs up after a few refusals
                    transport.auth_publickey(user, key)
            if transport.is_authenticated():
                return
    fix = "Name the key with IdentityFile, or give it to ssh-agent if it has a passphrase. Passwords are not tried."
    raise PoolError(f"{settings.host}: no key lets {user} in", fix)


def _keys(settings: Settings, agent: paramiko.Agent) -> Iterator[paramiko.PKey]:
    """The keys that the configuration names, from their files or else the agent; then the agent's others."""
    in_agent = {key.get_base64(): key for key in agent.get_keys()}
    for name in settings.values.get("identityfile", []):
        path = os.path.expanduser(settings.expanded(name))
        public = ""
        with suppress(OSError, IndexError), open(f"{path.removesuffix('.pub')}.pub", errors="replace") as file:
            public = file.read().split()[1]
        try:
            key = paramiko.PKey.from_path(path)
        except (
            OSError,
            TypeError,
            ValueError,
            paramiko.SSHException,
            paramiko.pkey.UnknownKeyType,
        ):  # absent or locked
            if public in in_agent:
                yield in_agent.pop(public)
        else:
            in_agent.pop(key.get_base64(), None)
            yield key
    if settings.get("identitiesonly") != "yes":
        yield from in_agent.values()


def _reason(error: BaseException) -> str:
    text = getattr(error, "strerror", None) or getattr(error, "text", None) or str(error)
    return "no SSH server answers" if not text or "protocol banner" in text else text
