"""What the schedd's and the startd's cores are built on. Nothing here touches a socket, the disk or a clock."""

import heapq
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from pool_daemons.wire.files import CHUNK_BYTES, WINDOW_BYTES, Cancel, Chunk, Credit
from pool_daemons.wire.message import Message

PROCD = "procd"
HELPER_IDLE_SECONDS = 300

Handlers = dict[type[Message], Callable[..., object]]


@dataclass(eq=False, slots=True)
class Helper:
    """One life of a helper process. The shell starts it for its first message, and reports when it is lost."""

    kind: Literal["shadow", "starter", "gridmanager"]
    account: str
    used_at: float = 0.0
    lost: bool = False  # or dismissed; it gets no more messages


class HangUp(Message):
    """To the shell: close the connection to this addressee."""


class Core:
    """Events go in as method calls; messages and log lines come out through `outbox` and `notes`."""

    def __init__(self) -> None:
        self.now = 0.0  # the wall clock, for what people read and expressions compare
        self.uptime = 0.0  # a clock that never jumps, for leases and timers
        self.outbox: list[tuple[Any, Message]] = []
        self.notes: list[str] = []
        self._timers: list[tuple[float, int, Callable[[], object]]] = []
        self._order = itertools.count()

    def send(self, to: object, message: Message) -> None:
        self.outbox.append((to, message))

    def dismiss(self, helper: Helper) -> None:
        helper.lost = True
        self.send(helper, HangUp())

    def note(self, line: str) -> None:
        self.notes.append(line)

    def after(self, seconds: float, action: Callable[[], object]) -> None:
        """Timers cannot be cancelled: the action checks that it still applies."""
        heapq.heappush(self._timers, (self.uptime + seconds, next(self._order), action))

    def next_wake(self) -> float | None:
        return self._timers[0][0] if self._timers else None

    def wake(self) -> None:
        due = []
        while self._timers and self._timers[0][0] <= self.uptime:
            due.append(heapq.heappop(self._timers)[2])
        for action in due:
            action()


End = tuple[object, int]  # who, and the stream's number as they know it


@dataclass(eq=False, slots=True)
class Route:
    sender: End
    receiver: End
    ahead: int = 0


class Streams:
    """Carries file streams between a helper and the other daemon, and holds each sender to its window."""

    def __init__(self, core: Core) -> None:
        self.core = core
        self.routes: dict[End, Route] = {}
        self.numbers = itertools.count(1)

    def join(self, sender: End, receiver: End) -> Route:
        route = self.routes[sender] = self.routes[receiver] = Route(sender, receiver)
        return route

    def drop(self, route: Route | None, cancel: bool = False) -> None:
        for end in (route.sender, route.receiver) if route else ():
            if self.routes.pop(end, None) and cancel:
                self.core.send(end[0], Cancel(end[1]))

    def chunk(self, origin: object, message: Chunk) -> None:
        route = self.routes.get((origin, message.stream))
        if route and route.sender[0] is origin:
            route.ahead += len(message.data)
            if route.ahead > WINDOW_BYTES + CHUNK_BYTES:
                self.core.send(origin, HangUp())
            else:
                self.core.send(route.receiver[0], Chunk(route.receiver[1], message.data))

    def credit(self, origin: object, message: Credit) -> None:
        route = self.routes.get((origin, message.stream))
        if route and route.receiver[0] is origin and 0 < message.count <= route.ahead:
            route.ahead -= message.count
            self.core.send(route.sender[0], Credit(route.sender[1], message.count))

    def cancel(self, origin: object, message: Cancel) -> None:
        self.drop(self.routes.get((origin, message.stream)), cancel=True)
