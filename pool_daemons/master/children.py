"""One supervised daemon: starting it, stopping it, and bringing it back."""

import asyncio
import contextlib
import importlib
import os
import signal
import socket

from pool_daemons.daemon.child import INHERIT, MANNERS, OBEYED_SIGNALS
from pool_daemons.daemon.fallback import Fallback
from pool_daemons.daemon.process import name_process
from pool_daemons.daemon.service import Service
from pool_daemons.descriptors import memory_file
from pool_daemons.master.processes import fork, listen_unix
from pool_daemons.wire.address import excuse_file

SIGNALS = {manner: number for number, manner in MANNERS.items()}
ANSWER_SECONDS = 10  # to a reconfiguration
STEADY_SECONDS = 10  # a daemon that ran this long was not in a crash loop
FULL_LINE_SECONDS = 0.005
FREE_RESTARTS = 3
LONGEST_PAUSE_SECONDS = 60
FROM_OUTSIDE = (0, -signal.SIGKILL)  # how a daemon ends when someone stops it, through no fault of its own


class Child:
    """The master holds the daemon's listener, so callers wait through a quick restart instead of failing."""

    def __init__(self, name: str, master: Service, lock: int) -> None:
        self.name = name
        self.master = master
        self.sockets = master.network.sockets
        self.lock = lock
        self.log = master.log
        self.loop = asyncio.get_running_loop()
        self.wanted = False
        self.stopping = False
        self.pid = 0
        self.started = 0.0
        self.failures = 0
        self.listener: socket.socket | None = None
        self.line: socket.socket | None = None
        self.fallback = memory_file(name)
        self.complaint = ""  # about the configuration that it was last told to read
        self.handing_over = asyncio.Lock()
        self.answered = asyncio.Event()
        self.gone = asyncio.Event()
        self.gone.set()
        self.answered.set()

    def switch_on(self) -> None:
        self.wanted, self.failures = True, 0
        with contextlib.suppress(OSError):  # _start tries again, and says why not
            self.listener = self.listener or listen_unix(self.sockets, self.name)
        self.loop.call_soon(self._start)  # never fork inside a task

    def switch_off(self, manner: str, patience: tuple[float, float]) -> None:
        self.wanted = False
        with contextlib.suppress(OSError):
            os.unlink(excuse_file(self.sockets, self.name))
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

    def reconfigure(self) -> None:
        self.complaint = ""
        if self.pid:
            self.answered.clear()
            self.signal(signal.SIGHUP)
        elif self.wanted:  # the edit may be what it was waiting for
            self.switch_on()

    async def verdict(self) -> str:
        """What it found wrong in the configuration."""
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self.answered.wait(), ANSWER_SECONDS)
        return self.complaint

    async def hand_over(self, connection: socket.socket) -> None:
        """The line holds a few hundred, so in a rush the rest wait here. Raises OSError if the daemon has gone."""
        async with self.handing_over:
            while self.line:
                with contextlib.suppress(BlockingIOError):
                    socket.send_fds(self.line, [b"!"], [connection.fileno()])
                    return
                await asyncio.sleep(FULL_LINE_SECONDS)

    def exited(self, status: int) -> str:
        """Returns how it died, or "" if it had been asked to stop."""
        how = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
        news = f"condor_{self.name} (pid {self.pid}) {how}"
        expected, self.stopping, self.pid = self.stopping, False, 0
        if self.line:
            self.loop.remove_reader(self.line)
            self.line.close()
            self.line = None
        self.answered.set()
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
        try:
            self._fork()
        except OSError as error:
            self.log.write(f"ERROR: cannot start condor_{self.name} for now: {error}")
            self.loop.call_later(1, self._start)

    def _fork(self) -> None:
        self.listener = self.listener or listen_unix(self.sockets, self.name)
        Fallback(self.fallback).lend(self.master.config)
        line, far_end = socket.socketpair()
        inherited = [self.listener.fileno(), far_end.fileno(), self.fallback]

        def become_daemon() -> None:
            name_process(f"condor_{self.name}")
            os.environ[INHERIT] = " ".join(["personal" if self.master.personal else "system", *map(str, inherited)])
            importlib.import_module(f"pool_daemons.{self.name}.main").main()

        signal.pthread_sigmask(signal.SIG_BLOCK, OBEYED_SIGNALS)  # until the daemon can act on them
        try:
            self.pid = fork(become_daemon, keep=[*inherited, self.lock])
        finally:
            signal.pthread_sigmask(signal.SIG_UNBLOCK, OBEYED_SIGNALS)
            far_end.close()
        self.line = line
        line.setblocking(False)
        self.loop.add_reader(line, self._hear, line)
        self.started = self.loop.time()
        self.gone.clear()
        self.log.write(f"Started condor_{self.name} as pid {self.pid}")

    def _hear(self, line: socket.socket) -> None:
        said = b""
        with contextlib.suppress(ConnectionError):
            said = line.recv(1 << 16)
        if said:
            self.complaint = said.splitlines()[-1].decode(errors="replace")
            self.answered.set()
        else:
            self.loop.remove_reader(line)

    def _insist(self, pid: int, number: int) -> None:
        if pid == self.pid:
            self.log.write(f"condor_{self.name} has not stopped in time, so it gets signal {number}")
            self.signal(number)

    def _stop_listening(self) -> None:
        if self.listener:
            self.listener.close()
            self.listener = None
