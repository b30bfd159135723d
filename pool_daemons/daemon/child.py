"""A daemon that the master starts: it inherits its socket, obeys the master's signals and ends with it."""

import asyncio
import contextlib
import gc
import os
import signal
import socket
from typing import NoReturn

import uvloop

from pool_daemons.classad.parser import forget_parsed
from pool_daemons.daemon.fallback import Fallback
from pool_daemons.daemon.memory import give_back
from pool_daemons.daemon.process import explain
from pool_daemons.daemon.service import Service, daemon_log
from pool_daemons.errors import PoolError
from pool_daemons.wire.address import excuse_file, socket_directory
from pool_daemons.wire.network import on_readable

# "personal" or "system", then the descriptors of the daemon's listener, its line to the master and its Fallback.
INHERIT = "CONDOR_INHERIT"
OBEYED_SIGNALS = {signal.SIGHUP, signal.SIGTERM, signal.SIGQUIT, signal.SIGUSR1}
MANNERS = {signal.SIGTERM: "graceful", signal.SIGQUIT: "fast", signal.SIGUSR1: "peaceful"}
TIDY_SECONDS = 60


class Daemon(Service):
    async def begin(self) -> None:
        """Get ready. No connection is accepted until this returns."""

    async def stop(self, manner: str) -> None:
        """Wind down; the process exits when this returns. May be called again with more haste."""

    def exit(self) -> NoReturn:
        self.log.write(f"condor_{self.name} has stopped")
        os._exit(0)

    async def _stop(self, manner: str) -> None:
        self.log.write(f"Stopping ({manner})")
        await self.stop(manner)
        await asyncio.sleep(0)  # let the last messages leave
        self.exit()

    async def run(self, listener: socket.socket, master: socket.socket, fallback: Fallback) -> None:
        self.log.write(f"condor_{self.name} starting as pid {os.getpid()} on {self.address}")
        self.loop.add_signal_handler(signal.SIGHUP, self._reconfigure, master, fallback)
        for number, manner in MANNERS.items():
            self.loop.add_signal_handler(number, lambda manner=manner: self.spawn(self._stop(manner)))  # type: ignore[misc]
        try:
            await self.begin()
        except Exception as error:
            self.crashing(error)
            raise
        fallback.accept(self.config)
        with contextlib.suppress(OSError):
            os.unlink(excuse_file(self.network.sockets, self.name))
        signal.pthread_sigmask(signal.SIG_UNBLOCK, OBEYED_SIGNALS)
        gc.freeze()
        gc.set_threshold(20_000, 20, 100)  # queues and ads are many small objects with no cycles
        on_readable(listener, self.accept, self.log.write)
        self.loop.add_reader(master.fileno(), self._take_from_master, master)
        while True:
            await asyncio.sleep(TIDY_SECONDS)
            forget_parsed()
            give_back()

    def _reconfigure(self, master: socket.socket, fallback: Fallback) -> None:
        """The master hears one line, which is empty if all went well."""
        complaint = ""
        try:
            self.reload(strict=True)
            fallback.accept(self.config)
        except PoolError as error:
            complaint = " ".join(str(error).split())[:1000]
        with contextlib.suppress(OSError):
            master.send(complaint.encode(errors="replace") + b"\n", socket.MSG_DONTWAIT)

    def _take_from_master(self, master: socket.socket) -> None:
        data, descriptors, _, _ = socket.recv_fds(master, 1, 1)
        if not data:
            self.log.write("condor_master has gone")
            self.exit()
        for descriptor in descriptors:
            connection = socket.socket(fileno=descriptor)
            connection.setblocking(False)
            self.accept(connection)


def run_daemon(kind: type[Daemon]) -> int:
    if INHERIT not in os.environ:
        summary = (kind.__doc__ or "").partition("\n")[0].lower()
        return explain(f"condor_{kind.name}", summary, "condor_master starts it, as DAEMON_LIST says")
    mode, *descriptors, memory = os.environ.pop(INHERIT).split()
    listener, master = (socket.socket(fileno=int(descriptor)) for descriptor in descriptors)

    fallback = Fallback(int(memory))
    config, complaint = fallback.choose(kind.name.upper())

    async def serve() -> None:
        try:
            daemon = kind(config, mode == "personal")
            if complaint:
                daemon.log.write(f"ERROR: starting with the previous configuration: {complaint}")
            await daemon.run(listener, master, fallback)
        except PoolError as error:
            fallback.reject(config, error)
            path = excuse_file(socket_directory(config), kind.name)
            with contextlib.suppress(OSError), open(path, "w", errors="replace") as file:
                file.write(str(error))
            daemon_log(config, kind.name).write(f"ERROR: {error}")
            raise

    uvloop.run(serve())
    return 0
