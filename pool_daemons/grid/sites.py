"""The host where a cluster's commands run and its files lie: this one, or one reached over SSH."""

import os
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, TYPE_CHECKING, Any, Protocol

from pool_daemons.errors import PoolError
from pool_daemons.jobs.grid_resource import Resource

if TYPE_CHECKING:
    from pool_daemons.ssh import Session

# Scripts arrive on standard input, where neither `ps` nor a login shell such as tcsh sees them.
SHELL = ["/bin/sh", "-s"]
CHUNK_BYTES = 1 << 18
WINDOW_BYTES = 32 * CHUNK_BYTES


class Files(Protocol):
    """Raises OSError for a file's own trouble, and PoolError for the connection's."""

    def make_directory(self, path: bytes, mode: int) -> None: ...

    def write(self, path: bytes, contents: Iterator[Any], mode: int, modified: float | None = None) -> None: ...

    def read(self, path: bytes) -> Iterator[bytes]: ...


class LocalSite:
    is_remote = False

    def run(self, script: bytes, seconds: float) -> tuple[int, bytes, bytes]:
        try:
            done = subprocess.run(SHELL, input=script, capture_output=True, timeout=seconds)
        except (OSError, subprocess.TimeoutExpired) as error:
            raise PoolError(f"Slurm's commands did not finish: {error}") from None
        return done.returncode, done.stdout, done.stderr

    @contextmanager
    def files(self, seconds: float) -> Iterator[Files]:
        yield self

    def make_directory(self, path: bytes, mode: int) -> None:
        os.mkdir(path, mode)

    def write(self, path: bytes, contents: Iterator[Any], mode: int, modified: float | None = None) -> None:
        with open(path, "wb") as file:
            file.writelines(contents)
        os.chmod(path, mode)
        if modified is not None:
            os.utime(path, (modified, modified))

    def read(self, path: bytes) -> Iterator[bytes]:
        return chunks_of(open(path, "rb"))


class RemoteSite:
    """One connection serves all threads, and is made again when it is lost."""

    is_remote = True

    def __init__(self, resource: Resource) -> None:
        self.resource = resource
        self.session: Session | None = None
        self.connecting = threading.Lock()

    def connected(self) -> "Session":
        from pool_daemons import ssh  # paramiko is slow to import

        with self.connecting:
            if self.session is None or not self.session.transport.is_active():
                if self.session:
                    self.session.close()
                place = self.resource
                self.session = ssh.connect(place.host, place.user or None, place.port or None, place.key_file or None)
            return self.session

    def run(self, script: bytes, seconds: float) -> tuple[int, bytes, bytes]:
        session = self.connected()
        try:
            return session.run(SHELL, script, seconds)
        except PoolError:
            session.close()  # a link that has gone silent still looks active
            raise

    @contextmanager
    def files(self, seconds: float) -> Iterator[Files]:
        with self.connected().sftp() as client:
            yield RemoteFiles(client, seconds)


class RemoteFiles:
    def __init__(self, client: Any, seconds: float) -> None:
        self.client = client
        client.get_channel().settimeout(seconds)

    @contextmanager
    def blame(self) -> Iterator[None]:
        from pool_daemons.ssh import FAILURES

        try:
            yield
        except FAILURES as error:
            channel = self.client.get_channel()
            is_sound = not channel.closed and channel.get_transport().is_active()
            if not (is_sound and isinstance(error, OSError)) or isinstance(error, TimeoutError):
                raise PoolError(f"the SFTP connection was lost: {error or type(error).__name__}") from None
            # The protocol has one answer for most failures, such as a full disk.
            raise error if error.errno else OSError(0, f"the SFTP server says {error}; is its disk full?") from None

    def make_directory(self, path: bytes, mode: int) -> None:
        with self.blame():
            self.client.mkdir(path, mode)

    def write(self, path: bytes, contents: Iterator[Any], mode: int, modified: float | None = None) -> None:
        with self.blame(), self.client.open(path, "wb") as file:
            file.set_pipelined()
            size = 0
            for piece in contents:
                file.write(bytes(piece))
                size += len(piece)
            file.chmod(mode)
            if modified is not None:
                file.utime((modified, modified))
            if size and file.stat().st_size != size:  # paramiko drops the answers to the last pipelined writes
                raise OSError("that a write failed")

    def read(self, path: bytes) -> Iterator[bytes]:
        with self.blame():
            return self._chunks(self.client.open(path, "rb"))

    def _chunks(self, file: Any) -> Iterator[bytes]:
        """A window at a time: paramiko's own prefetch may hold the whole file in memory."""
        with self.blame(), file:
            size = file.stat().st_size
            for window in range(0, size, WINDOW_BYTES):
                offsets = range(window, min(window + WINDOW_BYTES, size), CHUNK_BYTES)
                wanted = [(offset, min(CHUNK_BYTES, size - offset)) for offset in offsets]
                for (_, length), chunk in zip(wanted, file.readv(wanted), strict=True):
                    if len(chunk) < length:
                        raise EOFError("a file ended early")
                    yield chunk


def chunks_of(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        while chunk := file.read(CHUNK_BYTES):
            yield chunk


Site = LocalSite | RemoteSite


def site_for(resource_text: str) -> Site:
    resource = Resource(resource_text)
    return RemoteSite(resource) if resource.host else LocalSite()
