"""An epoll loop, and framed connections on it that never block."""

import errno
import os
import resource
import select
from collections.abc import Callable

import msgspec

from pool_daemons.wire.framing import HEADER_BYTES, MAX_FRAME_BYTES, frame
from pool_daemons.wire.message import Message

SPARE_DESCRIPTORS = 32
READ_BYTES = 64 * 1024
MAX_UNSENT_BYTES = 64 * 1024 * 1024

encode = msgspec.msgpack.Encoder().encode


class Loop:
    def __init__(self) -> None:
        self.epoll = select.epoll()
        self.handlers: dict[int, Callable[[], None]] = {}

    def watch(self, fd: int, handler: Callable[[], None], events: int = select.EPOLLIN) -> None:
        """A handler may be called when nothing is ready, since descriptor numbers are reused within a turn."""
        self.handlers[fd] = handler
        self.epoll.register(fd, events)

    def check_room(self) -> None:
        """New work must leave enough descriptors to see the old work out."""
        if len(self.handlers) + SPARE_DESCRIPTORS > resource.getrlimit(resource.RLIMIT_NOFILE)[0]:
            raise OSError(errno.EMFILE, "Too many open files in condor_procd")

    def forget(self, fd: int) -> None:
        del self.handlers[fd]
        self.epoll.unregister(fd)

    def close(self, fd: int) -> None:
        self.forget(fd)
        os.close(fd)

    def turn(self, timeout: float | None) -> None:
        for fd, _ in self.epoll.poll(timeout, 64):
            if handler := self.handlers.get(fd):
                handler()


def read_nowait(fd: int, size: int = READ_BYTES) -> bytes | None:
    """None if nothing has arrived yet; empty once the other end has gone."""
    try:
        return os.read(fd, size)
    except BlockingIOError:
        return None
    except ConnectionError:
        return b""


class Connection:
    """Until `read_ahead` is set it takes no byte past a frame, so that it can be handed to another process."""

    def __init__(
        self,
        loop: Loop,
        fd: int,
        on_frame: Callable[["Connection", bytes], None],
        on_close: Callable[["Connection", str], None],
    ) -> None:
        self.loop = loop
        self.fd = fd
        self.on_frame = on_frame
        self.on_close = on_close
        self.read_ahead = False
        self.open = True
        self.received = bytearray()
        self.unsent = bytearray()
        self.awaiting_room = False
        os.set_blocking(fd, False)
        loop.watch(fd, self.pump)

    def pump(self) -> None:
        self.flush()
        if not self.open:
            return
        data = read_nowait(self.fd, READ_BYTES if self.read_ahead else self.frame_end() - len(self.received))
        if data == b"":
            self.close()
        elif data:
            self.received += data
            self.dispatch()

    def frame_end(self) -> int:
        if len(self.received) < HEADER_BYTES:
            return HEADER_BYTES
        return HEADER_BYTES + int.from_bytes(self.received[:HEADER_BYTES], "big")

    def dispatch(self) -> None:
        while self.open:
            end = self.frame_end()
            if end > HEADER_BYTES + MAX_FRAME_BYTES:
                self.close(f"it sent a message of more than {MAX_FRAME_BYTES} bytes")
            if len(self.received) < end:
                return
            body = bytes(self.received[HEADER_BYTES:end])
            del self.received[:end]
            if body:
                self.on_frame(self, body)

    def send(self, message: Message) -> None:
        if self.open:
            self.unsent += frame(encode(message))

    def flush(self) -> None:
        if not self.unsent or not self.open:
            return
        try:
            del self.unsent[: os.write(self.fd, self.unsent)]
        except BlockingIOError:
            pass
        except ConnectionError:
            self.close()
            return
        if len(self.unsent) > MAX_UNSENT_BYTES:
            self.close("it has stopped reading its replies")
        elif self.awaiting_room != bool(self.unsent):
            self.awaiting_room = bool(self.unsent)
            self.loop.epoll.modify(self.fd, select.EPOLLIN | (select.EPOLLOUT if self.unsent else 0))

    def detach(self) -> int:
        self.open = False
        self.loop.forget(self.fd)
        return self.fd

    def close(self, complaint: str = "") -> None:
        if self.open:
            os.close(self.detach())
            self.on_close(self, complaint)
