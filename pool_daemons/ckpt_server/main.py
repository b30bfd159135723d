"""The checkpoint server's shell. Each set is read or written by a thread of its own."""

import asyncio
import contextlib
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from pool_daemons.ckpt_server.shelves import Shelves
from pool_daemons.daemon.child import Daemon, run_daemon
from pool_daemons.daemon.helper import MOST_THREADS, Cancelled, Stream
from pool_daemons.daemon.memory import keep_buffers
from pool_daemons.disk import sync_path
from pool_daemons.errors import PoolError
from pool_daemons.transfer import sets
from pool_daemons.transfer.records import TransferError, failed
from pool_daemons.wire.checkpoints import SET_STREAM, Holdings, MoveSet, Probe
from pool_daemons.wire.files import CHUNK_BYTES, WINDOW_BYTES, Cancel, Chunk, Credit, Received
from pool_daemons.wire.link import Link
from pool_daemons.wire.message import Done, Message
from pool_daemons.wire.permissions import Level

PATIENCE_SECONDS = 15  # a worker may be quicker than its schedd's word, which comes by another connection
ADVERTISE_SECONDS = 60


class Mover:
    """One startd's connection, as a thread sees it."""

    def __init__(self, link: Link) -> None:
        self.link = link
        self.stream = Stream(self, SET_STREAM)  # type: ignore[arg-type]
        self.ahead = 0  # bytes that it has sent beyond its credit

    def send(self, message: Message) -> None:
        self.link.loop.call_soon_threadsafe(self._pass_on, message)

    def _pass_on(self, message: Message) -> None:
        self.ahead -= message.count if isinstance(message, Credit) else 0
        self.link.send(message)


class CheckpointServer(Daemon):
    """Keeps the checkpoints of standard jobs."""

    name = "ckpt_server"

    async def begin(self) -> None:
        directory = self.config.text("CKPT_SERVER_DIR")
        try:
            self.shelves = Shelves(directory)
        except OSError as error:
            raise PoolError(f"cannot use {directory}: {error.strerror}", "Check CKPT_SERVER_DIR.") from None
        keep_buffers()
        self.threads = ThreadPoolExecutor(MOST_THREADS)
        self.movers: dict[Link, Mover] = {}
        self.news = asyncio.Event()
        self.serve(Level.SCHEDULER, {Holdings: self.take_holdings})
        self.serve(
            Level.DAEMON, {MoveSet: self.begin_move, Probe: lambda *_: Done(), Cancel: lambda link, _: link.close()}
        )
        self.serve(Level.DAEMON, {Chunk: self.take_part, Credit: self.take_part})
        self.join_pool()
        self.spawn(self.keep_advertising())

    async def keep_advertising(self) -> None:
        while True:
            self.advertise()
            await asyncio.sleep(ADVERTISE_SECONDS)

    def advertise(self) -> None:
        self.advertiser.publish("Storage", {self.address.host: self.shelves.ad()})

    async def take_holdings(self, link: Link, message: Holdings) -> None:
        unwanted = self.shelves.apply(link.peer.host, message)
        if unwanted:  # before anyone hears that a number may be used again
            await self.loop.run_in_executor(self.threads, remove_all, unwanted)
            self.advertise()
        self.news.set()
        self.news = asyncio.Event()

    def begin_move(self, link: Link, move: MoveSet) -> None:
        if link in self.movers:
            raise PoolError("a connection carries one set")
        self.movers[link] = mover = Mover(link)
        self.spawn(self.move(mover, move))

    def take_part(self, link: Link, message: Chunk | Credit) -> None:
        mover = self.movers.get(link)
        if mover and isinstance(message, Chunk):
            mover.ahead += len(message.data)
        if mover is None or mover.ahead > WINDOW_BYTES + CHUNK_BYTES:
            link.abort("it sent more than it was asked for")
        else:
            mover.stream.inbox.put(message.data if isinstance(message, Chunk) else message.count)

    def disconnected(self, link: Link) -> None:
        if mover := self.movers.pop(link, None):
            mover.stream.cancelled = True
            mover.stream.inbox.put(None)

    async def move(self, mover: Mover, move: MoveSet) -> None:
        link, stream, worker = mover.link, mover.stream, mover.link.peer.host

        def check_allowed() -> None:
            if not self.shelves.allows(worker, move):
                raise Cancelled

        try:
            async with asyncio.timeout(PATIENCE_SECONDS):
                while not self.shelves.allows(worker, move):
                    await self.news.wait()
            path = self.shelves.path(move.submit_host, move.job, move.number)
            if move.direction == "get":
                await self.loop.run_in_executor(self.threads, stream.send, sets.load(path))
                return
            size = await self.loop.run_in_executor(self.threads, put, stream, path, check_allowed)
            if not self.shelves.allows(worker, move):  # the job ended at the last moment
                remove_all([path])
                raise Cancelled
        except TransferError as error:
            self.log.write(f"ERROR: the checkpoint of job {move.job} of {move.submit_host}: {error}")
            link.send(Received(SET_STREAM, trouble=error.trouble))
        except (TimeoutError, Cancelled, TypeError):  # the last for a chunk in place of a credit, or the reverse
            link.refuse(PoolError(f"the job's schedd has not given {worker} that checkpoint"))
        else:
            self.log.write(f"Stored {size} bytes from {worker} for job {move.job} of {move.submit_host}")
            self.shelves.sizes[move.submit_host, move.job][move.number] = size
            self.advertise()
            link.send(Received(SET_STREAM, size))


def put(stream: Stream, path: bytes, check_allowed: Callable[[], None]) -> int:
    directory = os.path.dirname(path)
    try:
        os.makedirs(directory, 0o700, exist_ok=True)
        sync_path(os.path.dirname(directory))
    except OSError as error:
        raise failed("create", directory, error) from None
    return sets.store(stream.chunks(), path, check_allowed)


def remove_all(paths: list[bytes]) -> None:
    for path in paths:
        with contextlib.suppress(OSError):
            os.unlink(path)


def main() -> int:
    return run_daemon(CheckpointServer)
