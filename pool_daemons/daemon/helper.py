"""A shadow's or starter's side of its one connection: blocking, with a thread for each transfer."""

import os
import queue
import select
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Union

import msgspec

from pool_daemons.daemon.memory import keep_buffers
from pool_daemons.daemon.process import name_process
from pool_daemons.shortages import NO_DESCRIPTORS
from pool_daemons.wire.files import CHUNK_BYTES, WINDOW_BYTES, Cancel, Chunk, Credit
from pool_daemons.wire.framing import HEADER_BYTES, frame
from pool_daemons.wire.message import Message

STARTED_HOW = "the pool starts one for each account that needs it"
CONNECTION = 0  # procd makes it our standard input
NOT_BUSY = float("inf")
MOST_THREADS = 4096  # fewer could leave senders waiting for receivers that wait for a thread


class Cancelled(Exception):
    """The daemon no longer wants this transfer."""


class Stream:
    """One transfer in either direction. Its inbox gets chunks or credits, and None when it is cancelled."""

    def __init__(self, helper: "Helper", number: int) -> None:
        self.helper = helper
        self.number = number
        self.inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self.cancelled = False
        self.busy_since = time.monotonic()  # with files, as opposed to waiting for the daemon

    def send(self, chunks: Iterable[bytes]) -> None:
        ahead = 0
        for chunk in chunks:
            ahead += len(chunk)
            while ahead > WINDOW_BYTES:
                ahead -= self._next()
            self.check()
            self.busy_since = NOT_BUSY
            self.helper.send(Chunk(self.number, chunk))
            self.busy_since = time.monotonic()

    def chunks(self) -> Iterator[bytes]:
        used = 0
        while True:
            chunk = self._next()
            yield chunk
            used += len(chunk)
            if used >= CHUNK_BYTES:
                self.helper.send(Credit(self.number, used))
                used = 0

    def check(self) -> None:
        self.busy_since = time.monotonic()
        if self.cancelled:
            raise Cancelled

    def _next(self) -> Any:
        self.busy_since = NOT_BUSY
        item = self.inbox.get()
        self.check()
        return item


class Helper:
    def __init__(self, title: str) -> None:
        name_process(title)
        self.streams: dict[int, Stream] = {}
        self.busy_since = NOT_BUSY  # the main thread
        self._threads = ThreadPoolExecutor(MOST_THREADS)
        self._sending = threading.Lock()
        self._encode = msgspec.msgpack.Encoder().encode

    def send(self, *messages: Message) -> None:
        with self._sending:
            data = memoryview(b"".join([frame(self._encode(message)) for message in messages]))
            while data:
                data = data[os.write(CONNECTION, data) :]

    def in_thread(self, work: Callable[[], object]) -> None:
        def guarded() -> None:
            try:
                work()
            except (Cancelled, ConnectionError):  # the main thread sees that the daemon has gone
                pass
            except BaseException as error:  # the daemon starts another helper, and asks again
                report(error)
                os._exit(1)

        self._threads.submit(guarded)

    def transfer(self, number: int, work: Callable[[Stream], object]) -> None:
        keep_buffers()
        stream = self.streams[number] = Stream(self, number)

        def run() -> None:
            try:
                work(stream)
            finally:
                self.streams.pop(number, None)

        self.in_thread(run)

    def serve(
        self, handlers: dict[type[Message], Callable[[Any], object]], between: Callable[[], float | None]
    ) -> None:
        """Until the daemon hangs up. `between` runs after each burst, and says how soon it must run again."""
        handlers = handlers | {Chunk: self._chunk, Credit: self._credit, Cancel: self._cancel}
        decode = msgspec.msgpack.Decoder(Union[tuple(handlers)]).decode  # noqa: UP007
        buffer = bytearray()
        landing = memoryview(bytearray(2 * CHUNK_BYTES))
        try:
            while True:
                self.busy_since = time.monotonic()
                wait = between()
                self.busy_since = NOT_BUSY
                if wait is not None and not select.select([CONNECTION], [], [], wait)[0]:
                    continue
                if not (count := os.readv(CONNECTION, [landing])):
                    break
                self.busy_since = time.monotonic()
                buffer += landing[:count]
                while len(buffer) >= (end := HEADER_BYTES + int.from_bytes(buffer[:HEADER_BYTES])):
                    message = decode(memoryview(buffer)[HEADER_BYTES:end])
                    del buffer[:end]
                    handlers[type(message)](message)
        except ConnectionError:
            pass
        except Exception as error:
            report(error)
        os._exit(0)  # without waiting for transfers that can never end

    def _chunk(self, message: Chunk) -> None:
        if stream := self.streams.get(message.stream):
            stream.inbox.put(message.data)

    def _credit(self, message: Credit) -> None:
        if stream := self.streams.get(message.stream):
            stream.inbox.put(message.count)

    def _cancel(self, message: Cancel) -> None:
        if stream := self.streams.get(message.stream):
            stream.cancelled = True
            stream.inbox.put(None)


def report(error: BaseException) -> None:
    """Why this helper is ending. Running out of descriptors can strike any step, and is no bug."""
    if isinstance(error, OSError) and error.errno in NO_DESCRIPTORS:
        print(f"ERROR: {error.strerror}. A new process takes over its work.", file=sys.stderr, flush=True)
    else:
        traceback.print_exception(error)
