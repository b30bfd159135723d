"""One supervised daemon: starting it, stopping it, and bringing it back."""

import asyncio
import contextlib
import importlib
import os
import signal
import socket

from pool_daemons.daemon.child import INHERIT, MANNERS, OBEYED_SIGNALS
from pool_daemons.daemon.logs import Log
from pool_daemons.daemon.process import name_process
from pool_daemons.master.processes import fork, listen_unix

SIGNALS = {manner: number for number, manner in MANNERS.items()}
STEADY_SECONDS = 10  # a daemon that ran this long was not in a crash loop
FREE_RESTARTS = 3
LONGEST_PAUSE_SECONDS = 60
FROM_OUTSIDE = (0, -signal.SIGKILL)  # how a daemon ends when someone stops it, through no fault of its own


class Child:
    """The master holds the daemon's listener, so callers wait through a quick restart instead of failing."""

    def __init__(self, name: str, sockets: str, personal: bool, lock: int, log: Log) -> None:
        self.name = name
        self.sockets = sockets
        self.personal = personal
        self.lock = lock
        self.log = log
        self.loop = asyncio.get_running_loop()
        self.wanted = False
        self.stopping = False
        self.pid = 0
        self.started = 0.0
        self.failures = 0
        self.listener: socket.socket | None = None
        self.line: socket.socket | None = None
        self.gone = asyncio.Event()
        self.gone.set()

    def switch_on(self) -> None:
        self.wanted, self.failures = True, 0
        self.listener = self.listener or listen_unix(self.sockets, self.name)
        self.loop.call_soon(self._start)  # never fork inside a task

    def switch_off(self, manner: str, patience: tuple[float, float]) -> None:
        self.wanted = False
        self.stop(manner, patience)
        if not self.pid:
            self._stop_listening()

    def stop(self, manner: str, patience: tuple[float, float]) -> None:
        """`patience` is how long a graceful and then a fast stop may take."""
        if not self.pid:
            return
        self.stopping = True
        self.signal(SIGNALS[manner])
        graceful, fast = patience
        if manner == "graceful":
            self.loop.call_later(graceful, self._insist, self.pid, signal.SIGQUIT)
        if manner != "peaceful":
            self.loop.call_later(
                fast + (graceful if manner == "graceful" else 0), self._insist, self.pid, signal.SIGKILL
            )

    def signal(self, number: int) -> None:
        if self.pid:
            os.kill(self.pid, number)

    def hand_over(self, connection: socket.socket) -> None:
        with contextlib.suppress(OSError):  # the peer sees its connection close, and tries again
            if self.line:
                socket.send_fds(self.line, [b"!"], [connection.fileno()])

    def exited(self, status: int) -> str:
        """Returns how it died, or "" if it had been asked to stop."""
        how = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
        news = f"condor_{self.name} (pid {self.pid}) {how}"
        expected, self.stopping, self.pid = self.stopping, False, 0
        if self.line:
            self.line.close()
            self.line = None
        self.gone.set()
        lived = self.loop.time() - self.started
        self.failures = 0 if expected or lived > STEADY_SECONDS else self.failures + 1
        pause = 0 if self.failures < FREE_RESTARTS else min(2 ** (self.failures - FREE_RESTARTS), LONGEST_PAUSE_SECONDS)
        if status in FROM_OUTSIDE:
            pause = min(pause, 1) if lived < 1 else 0
        if pause or not self.wanted:
            self._stop_listening()
        if self.wanted:
            self.loop.call_later(pause, self._start)
        self.log.write(f"{news}; its own log may say why. Starting it again in {pause} s" if not expected else news)
        return "" if expected else news

    def _start(self) -> None:
        if self.pid or not self.wanted:
            return
        self.listener = self.listener or listen_unix(self.sockets, self.name)
        self.line, far_end = socket.socketpair()
        self.line.setblocking(False)
        inherited = [self.listener.fileno(), far_end.fileno()]

        def become_daemon() -> None:
            name_process(f"condor_{self.name}")
            os.environ[INHERIT] = " ".join(["personal" if self.personal else "system", *map(str, inherited)])
            importlib.import_module(f"pool_daemons.{self.name}.main").main()

        signal.pthread_sigmask(signal.SIG_BLOCK, OBEYED_SIGNALS)  # until the daemon can act on them
        self.pid = fork(become_daemon, keep=[*inherited, self.lock])
        signal.pthread_sigmask(signal.SIG_UNBLOCK, OBEYED_SIGNALS)
        far_end.close()
        self.started = self.loop.time()
        self.gone.clear()
        self.log.write(f"Started condor_{self.name} as pid {self.pid}")

    def _insist(self, pid: int, number: int) -> None:
        if pid == self.pid:
            self.log.write(f"condor_{self.name} has not stopped in time, so it gets signal {number}")
            self.signal(number)

    def _stop_listening(self) -> None:
        if self.listener:
            self.listener.close()
            self.listener = None
