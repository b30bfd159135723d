"""A load generator: many execute hosts in one process. Usage: played_hosts.py CONFIG KEYS HOSTS CORES

Each is a real startd with its own address and certificate, so the pool sees the real protocol. Only procd and the
starters are stand-ins: a job "runs" for as many seconds as its first argument says.
"""

import asyncio
import os
import socket
import sys
from pathlib import Path
from typing import Any

import uvloop

from pool_daemons.config import Config, from_text
from pool_daemons.daemon.core import PROCD, Handlers, Helper
from pool_daemons.startd.main import StartDaemon
from pool_daemons.wire import files, processes
from pool_daemons.wire.framing import PREAMBLE_BYTES
from pool_daemons.wire.message import Message
from pool_daemons.wire.network import on_readable

HOST = """
NETWORK_HOSTNAME = {name}
NETWORK_INTERFACE = {address}
POOL_KEY_DIR = {keys}/{name}
DAEMON_LIST = STARTD
NUM_CPUS = {cores}
MEMORY = {cores} * 1024
DISK = {cores} * 10000000
EXECUTE = {keys}/{name}
STARTD_LOG = /dev/null
MAX_STARTD_LOG = 0
POLLING_INTERVAL = 60
"""


def name_of(number: int) -> str:
    return f"played{number}.pool.test"


class PlayedHost(StartDaemon):
    async def supervise(self, daemon: Any, handlers: Handlers) -> processes.Supervising:
        return processes.Supervising("process tree")

    def watch(self, config: Config) -> None:
        """Nobody sits at it."""

    def deliver(self, messages: list[tuple[Any, Message]]) -> None:
        for to, message in messages:
            if isinstance(message, processes.Spawn):
                self.answer(0, processes.Spawned(message.id, message.id))
                self.answer(float(message.argv[1]), processes.Exited(message.id, 0, processes.Usage()))
            elif isinstance(message, files.Prepare):
                self.answer(0, to, files.Prepared(message.scratch))
            elif isinstance(message, files.Finish):
                self.answer(0, to, files.Finished(message.scratch))
            elif to is not PROCD and not isinstance(to, Helper):
                super().deliver([(to, message)])

    def answer(self, seconds: float, *event: Any) -> None:
        handlers = self.core.from_starter if isinstance(event[0], Helper) else self.core.from_procd
        self.loop.call_later(seconds, self.feed(handlers[type(event[-1])]), *event)

    async def greet(self, connection: socket.socket) -> None:
        await self.loop.sock_recv(connection, PREAMBLE_BYTES)  # as a master would
        self.accept(connection)


async def play(shared: str, keys: str, hosts: int, cores: int) -> None:
    playing = []
    for number in range(hosts):
        address = f"127.1.{number // 250}.{number % 250 + 1}"
        own = HOST.format(name=name_of(number), address=address, keys=keys, cores=cores)
        host = PlayedHost(from_text(shared + own, "STARTD", os.environ), personal=False)
        listener = socket.create_server((address, host.address.port))
        await host.begin()
        on_readable(listener, lambda connection, host=host: host.spawn(host.greet(connection)))  # type: ignore[misc]
        playing.append(host)
    await asyncio.Event().wait()


if __name__ == "__main__":
    uvloop.run(play(Path(sys.argv[1]).read_text(), sys.argv[2], int(sys.argv[3]), int(sys.argv[4])))
