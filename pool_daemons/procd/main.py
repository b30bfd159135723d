"""Turns a fork of the master into procd."""

import ctypes
import gc
import os
import signal
import socket

from pool_daemons.commands import cli
from pool_daemons.daemon.logs import open_log
from pool_daemons.daemon.process import name_process
from pool_daemons.descriptors import close_all_but
from pool_daemons.errors import PoolError
from pool_daemons.procd import procfs
from pool_daemons.procd.server import Server
from pool_daemons.procd.settings import Settings

__all__ = ["Settings", "main", "serve"]

PR_SET_CHILD_SUBREAPER = 36
# Caught, not ignored: exec gives a job the default action for a caught signal only.
CAUGHT_SIGNALS = {signal.SIGCHLD, signal.SIGHUP, signal.SIGINT, signal.SIGTERM, signal.SIGQUIT}
CAUGHT_SIGNALS |= {signal.SIGPIPE, signal.SIGXFSZ}
USAGE = """condor_procd

Starts and ends jobs, shadows and starters under their accounts and limits. Only condor_master starts it."""


def serve(settings: Settings, listener_fd: int, master_fd: int) -> None:
    """Runs until end-of-file on `master_fd`, then ends every job and helper. Closes all other descriptors."""
    gc.freeze()  # the master's objects must not close descriptors whose numbers have been reused
    keep_only(listener_fd, master_fd)
    signal_fd = take_over_signals()
    log = open_log(settings.log_file, settings.log_bytes)
    procfs.complain = log.write
    try:
        name_process("condor_procd")
        os.chdir("/")
        os.umask(0o022)
        become_subreaper()
        log.write(f"condor_procd started as process {os.getpid()}")
        with socket.socket(fileno=listener_fd) as listener:
            Server(settings, log.write).run(listener, master_fd, signal_fd)
    except Exception:
        import traceback

        log.write(*traceback.format_exc().splitlines())
        raise
    log.write("condor_procd exiting: the master has gone")


def keep_only(*kept: int) -> None:
    null = os.open(os.devnull, os.O_RDWR)
    for fd in range(3):
        os.dup2(null, fd)
    close_all_but(0, 1, 2, *kept)
    for fd in kept:
        os.set_inheritable(fd, False)
        os.set_blocking(fd, False)


def take_over_signals() -> int:
    """Returns a descriptor that becomes readable when a signal arrives."""
    reader, writer = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
    for number in signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}:
        signal.signal(number, (lambda *_: None) if number in CAUGHT_SIGNALS else signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    return reader


def become_subreaper() -> None:
    """Orphans of jobs become procd's children instead of init's."""
    arguments = (ctypes.c_ulong(value) for value in (1, 0, 0, 0))
    if ctypes.CDLL(None, use_errno=True).prctl(PR_SET_CHILD_SUBREAPER, *arguments) != 0:
        raise OSError(ctypes.get_errno(), "cannot become a subreaper")


def refuse_to_run(arguments: cli.Arguments) -> int:
    raise PoolError("condor_procd is started by condor_master, not by hand", "Run condor_master.")


def main() -> int:
    return cli.run(refuse_to_run, USAGE, [])
