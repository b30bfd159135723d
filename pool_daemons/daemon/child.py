"""A daemon that the master starts: it inherits its socket, obeys the master's signals and ends with it."""

import asyncio
import gc
import os
import signal
import socket
from typing import NoReturn

import uvloop

from pool_daemons import config as configuration
from pool_daemons.config import Config
from pool_daemons.daemon.process import explain
from pool_daemons.daemon.service import Service, daemon_log
from pool_daemons.errors import PoolError
from pool_daemons.wire.network import on_readable

# "personal" or "system", then the descriptors of the daemon's Unix listener and of its line to the master.
INHERIT = "CONDOR_INHERIT"
OBEYED_SIGNALS = {signal.SIGHUP, signal.SIGTERM, signal.SIGQUIT, signal.SIGUSR1}
MANNERS = {signal.SIGTERM: "graceful", signal.SIGQUIT: "fast", signal.SIGUSR1: "peaceful"}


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

    async def run(self, listener: socket.socket, master: socket.socket) -> None:
        self.log.write(f"condor_{self.name} starting as pid {os.getpid()} on {self.address}")
        self.loop.add_signal_handler(signal.SIGHUP, self.reload)
        for number, manner in MANNERS.items():
            self.loop.add_signal_handler(number, lambda manner=manner: self.spawn(self._stop(manner)))  # type: ignore[misc]
        await self.begin()
        signal.pthread_sigmask(signal.SIG_UNBLOCK, OBEYED_SIGNALS)
        gc.freeze()
        gc.set_threshold(20_000, 20, 100)  # queues and ads are many small objects with no cycles
        on_readable(listener, self.accept)
        self.loop.add_reader(master.fileno(), self._take_from_master, master)
        await asyncio.Event().wait()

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
    mode, *descriptors = os.environ.pop(INHERIT).split()
    listener, master = (socket.socket(fileno=int(descriptor)) for descriptor in descriptors)

    async def serve(config: Config) -> None:
        try:
            await kind(config, mode == "personal").run(listener, master)
        except PoolError as error:
            daemon_log(config, kind.name).write(f"ERROR: {error}")
            raise

    uvloop.run(serve(configuration.load(kind.name.upper())))
    return 0
