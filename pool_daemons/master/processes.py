"""Daemons are forked and not executed, so they share the master's imports, in time and in memory."""

import contextlib
import gc
import os
import signal
import socket
import sys
import traceback
from collections.abc import Callable

from pool_daemons.descriptors import close_all_but
from pool_daemons.errors import PoolError
from pool_daemons.wire.address import SocketPath

BACKLOG = 4096  # socket.SOMAXCONN is 128 in conda's Pythons


def fork(work: Callable[[], object], keep: list[int]) -> int:
    """Run `work` in a child that has only the descriptors in `keep`, and none of the master's signal handlers."""
    gc.freeze()  # the child must never finalise an object whose descriptor it has closed
    if pid := os.fork():
        gc.unfreeze()
        return pid
    status = 1
    try:
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the master, which stops things in order
        quiet = os.open(os.devnull, os.O_RDWR)
        for descriptor in range(3):
            os.dup2(quiet, descriptor)
        close_all_but(0, 1, 2, *keep)
        os.chdir("/")
        work()
        status = 0
    except BaseException:
        report_crash(traceback.format_exc())
    finally:
        os._exit(status)


def report_crash(text: str) -> None:
    """For a failure that came before the daemon had a log of its own."""
    from pool_daemons import config
    from pool_daemons.daemon.logs import open_log

    lines = [str(error)] if isinstance(error := sys.exception(), PoolError) else text.splitlines()
    open_log(config.load("MASTER").text("MASTER_LOG"), 0).write(*(f"pid {os.getpid()}: {line}" for line in lines))


def listen_unix(directory: str, daemon: str, mode: int = 0o666) -> socket.socket:
    listener = socket.socket(socket.AF_UNIX)
    with SocketPath(directory, daemon) as path:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(path)
        listener.bind(path)
        os.chmod(path, mode)
    listener.listen(BACKLOG)
    return listener
