"""condor_dagman: the scheduler-universe job that condor_submit_dag queues."""

from __future__ import annotations

import gc
import os
import signal
import sys
import time

from pool_daemons.commands import cli, last_good
from pool_daemons.commands.dag_options import RUNNER_FLAGS, Options
from pool_daemons.daemon.logs import open_log
from pool_daemons.dagman.runner import Runner, signal_pipe
from pool_daemons.dagman.schedd import Schedd
from pool_daemons.dagman.upstream_arguments import translated
from pool_daemons.errors import PassingError, PoolError
from pool_daemons.shortages import SHORTAGES

USAGE = """
condor_dagman [options] FILE [FILE ...]

Runs a DAG. The schedd starts it; you use condor_submit_dag.
"""
RESTART_PAUSE_SECONDS = 5


def main() -> int:
    sys.argv[1:] = translated(sys.argv[1:])
    return cli.run(condor_dagman, USAGE, RUNNER_FLAGS)


def condor_dagman(arguments: cli.Arguments) -> int:
    signals = signal_pipe()
    job = os.environ.get("CONDOR_ID", "")
    cluster = job.partition(".")[0]
    if not cluster.isdecimal():
        raise PoolError("condor_dagman runs only as a job", "Start a DAG with condor_submit_dag.")
    options = Options(arguments, os.getcwd())
    try:
        log = open_log(options.report_path, max_bytes=0)
    except OSError as error:
        if error.errno in SHORTAGES:
            start_again()
        raise PoolError(f"cannot write {options.report_path}: {error.strerror}") from None
    process = f"condor_scheduniv_exec.{job} (condor_DAGMAN) pid {os.getpid()}"
    log.write(f"**** {process} STARTING UP: {' '.join(options.files)}")
    try:
        try:
            config = last_good.load("DAGMAN")
        except PoolError as error:  # it could be read when the DAG was submitted
            raise PassingError(str(error)) from None
        gc.disable()  # reading a large DAG makes many objects, and none is garbage
        runner = Runner(options, config, Schedd(config, int(cluster)), log, signals)
        gc.freeze()
        gc.enable()
        status = runner.run()
    except (PoolError, OSError) as error:
        if isinstance(error, PassingError) or getattr(error, "errno", 0) in SHORTAGES:
            log.write(f"Stopping for now, and will carry on when started again: {error}")
            start_again()
        log.write(f"ERROR: {error}", "Put that right, and submit the DAG again: it carries on from here.")
        status = 1
    log.write(f"**** {process} EXITING WITH STATUS {status}")
    return status


def start_again() -> None:
    time.sleep(RESTART_PAUSE_SECONDS)
    signal.raise_signal(signal.SIGKILL)  # an exit code would end the DAG
