"""The master's start: directories, the lock, procd, and giving up root. Procd is forked before any large import."""

import contextlib
import os
import sys

from pool_daemons import config as configuration
from pool_daemons.commands import cli
from pool_daemons.config import Config
from pool_daemons.daemon.process import name_process
from pool_daemons.errors import PoolError
from pool_daemons.master import host
from pool_daemons.master.processes import fork, listen_unix
from pool_daemons.procd import main as procd
from pool_daemons.wire.address import socket_directory

USAGE = """condor_master [-f]

Start this host's daemons, as DAEMON_LIST names them, and restart any that stop.
Run as root it serves a system pool; run as anyone else, that user's personal pool."""
FLAGS = [
    cli.Flag("f|oreground", "", "stay in the foreground"),
    cli.Flag("b|ackground", "", "return once the pool is listening (the default)"),
    cli.Flag("pidfile", "FILE", "write the master's process id here"),
]


def start(arguments: cli.Arguments) -> int:
    if arguments.words:
        raise PoolError(f"condor_master takes no argument such as {arguments.words[0]!r}", "Use -help.")
    name_process("condor_master")  # first: it finds the arguments by way of the untouched environment
    os.umask(0o022)
    config = configuration.load("MASTER")
    if path := os.environ.get("CONDOR_CONFIG"):
        os.environ["CONDOR_CONFIG"] = os.path.abspath(path) if os.path.exists(path) else path
    personal = os.geteuid() != 0 or config.boolean("PERSONAL_POOL", False)
    account = host.Account.current() if personal else host.Account.condor(config)
    host.make_directories(config, account)
    with account.acting():
        lock = host.take_lock(config)
        procd_listener = listen_unix(socket_directory(config), "procd", 0o600)
    port = host.bind_port(config)
    ready = None if "foreground" in arguments else detach()
    with contextlib.suppress(OSError):  # a disk that is full of logs must not keep the pool down
        os.pwrite(lock, f"{os.getpid()}\n".encode(), 0)
    if "pidfile" in arguments:
        host.write_pid(arguments.value("pidfile"))

    lifeline, held_end = os.pipe()
    settings = procd_settings(config, personal, account.uid)
    listener = procd_listener.fileno()
    procd_pid = fork(lambda: procd.serve(settings, listener, lifeline), keep=[listener, lifeline])
    procd_listener.close()
    os.close(lifeline)
    host.raise_file_limit()  # after procd has forked, so that jobs keep the usual limit
    account.become()

    from pool_daemons.master.supervisor import START_AFRESH, supervise

    try:
        status = supervise(config, personal, port, lock, procd_pid, lambda: announce(ready))
    finally:
        os.close(held_end)
        with contextlib.suppress(ChildProcessError):
            os.waitpid(procd_pid, 0)
    if status == START_AFRESH:
        os.execv(sys.executable, [sys.executable, sys.argv[0], "-f"])
    return status


def procd_settings(config: Config, personal: bool, uid: int) -> procd.Settings:
    return procd.Settings(
        personal=personal,
        condor_uid=uid,
        min_job_uid=config.integer("POOL_MIN_JOB_UID"),
        spool=config.text("SPOOL"),
        execute=config.text("EXECUTE"),
        log_file=config.text("PROCD_LOG"),
        log_bytes=config.size("MAX_PROCD_LOG"),
    )


def detach() -> int:
    """Carry on in a new session. The caller's process waits for a byte on the returned descriptor, then exits."""
    waiting_end, ready = os.pipe()
    if os.fork():
        os.close(ready)
        os._exit(0 if os.read(waiting_end, 1) else 1)
    os.close(waiting_end)
    os.setsid()
    return ready


def announce(ready: int | None) -> None:
    """Tell whoever started the master that the pool is listening."""
    host.notify_systemd()
    if ready is not None:
        sys.stdout.flush()
        quiet = os.open(os.devnull, os.O_RDWR)
        for descriptor in range(3):
            os.dup2(quiet, descriptor)
        os.close(quiet)
        os.write(ready, b"!")
        os.close(ready)


def main() -> int:
    return cli.run(start, USAGE, FLAGS)
