"""condor_run: run a shell command as a job, and print its output."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from pool_daemons.commands import cli, targets
from pool_daemons.commands.cells import printable
from pool_daemons.commands.cli import Arguments, Flag
from pool_daemons.errors import PoolError
from pool_daemons.jobs import log_reader
from pool_daemons.jobs.log_reader import Event, LogReader, Watch

USAGE = 'condor_run [options] "SHELL COMMAND"'
FLAGS = [
    Flag("u|niverse", "NAME", "submit to this universe"),
    Flag("a|ppend", "LINE", "add this line to the submit file"),
]
SUBMIT = "import sys; from pool_daemons.commands.condor_submit import main; sys.exit(main())"
ENDINGS = (log_reader.TERMINATED, log_reader.ABORTED, log_reader.HELD)


def main() -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    signal.signal(signal.SIGHUP, signal.default_int_handler)
    return cli.run(condor_run, USAGE, FLAGS)


def condor_run(arguments: Arguments) -> int:
    if not arguments.words:
        raise PoolError("no command was given", f"Write {USAGE}.")
    try:
        # Here and not under /tmp, since a job on a shared file system must be able to reach it.
        scratch = tempfile.TemporaryDirectory(prefix=".condor_run.", dir=".", ignore_cleanup_errors=True)
    except OSError as error:
        raise PoolError(f"cannot write to this directory: {error.strerror}", "Change to one of your own.") from None
    with scratch:
        directory = Path(os.path.basename(scratch.name))
        ending = run_job(arguments, directory)
        for name, stream in (("out", sys.stdout), ("err", sys.stderr)):
            if (directory / name).exists():
                with open(directory / name, "rb") as file:
                    shutil.copyfileobj(file, stream.buffer)
                stream.flush()
    found = (
        re.search(r"\((return value|signal) (\d+)\)", ending.lines[1]) if ending.code == log_reader.TERMINATED else None
    )
    if not found:
        what = "was held, and has been removed" if ending.code == log_reader.HELD else "was removed"
        raise PoolError(printable(f"the job {what}: {''.join(ending.lines[1:2]).strip()}"))
    return int(found[2]) + (128 if found[1] == "signal" else 0)


def run_job(arguments: Arguments, directory: Path) -> Event:
    """The event that ended it. A held or interrupted job does not stay in the queue."""
    try:
        submit(arguments, directory)
        log, watch = LogReader(f"{directory}/log"), Watch([f"{directory}/log"])
        while not (ending := next((event for event in log.events() if event.code in ENDINGS), None)):
            watch.wait()
    except KeyboardInterrupt:
        remove(arguments, directory)
        raise
    if ending.code == log_reader.HELD:
        remove(arguments, directory)
    return ending


def remove(arguments: Arguments, directory: Path) -> None:
    """By its directory, since an interruption may come before condor_submit has told its id."""
    mine, tagged = targets.selection([], mine=True), f'CondorRunDirectory =?= "{directory}"'
    targets.reach(arguments, "schedd").ask({"type": "Act", "action": "remove", "selection": mine, "constraint": tagged})


def submit(arguments: Arguments, directory: Path) -> None:
    shell = shlex.quote(os.environ.get("SHELL") or "/bin/sh")
    script = directory / "condor_run"
    script.write_bytes(os.fsencode(f"#!/bin/sh\nexec {shell} -c {shlex.quote(' '.join(arguments.words))}\n"))
    script.chmod(0o700)
    (directory / "log").touch()
    lines = [
        f"universe = {arguments.value('universe', 'vanilla')}",
        f"executable = {script}",
        f"output = {directory}/out",
        f"error = {directory}/err",
        f"log = {directory}/log",
        "getenv = true",
        f'MY.CondorRunDirectory = "{directory}"',
        *arguments.values("append"),
        "queue\n",
    ]
    done = subprocess.run(
        [sys.executable, "-P", "-c", SUBMIT, "-terse", "-"],
        input=os.fsencode("\n".join(lines)),
        stdout=subprocess.DEVNULL,
    )
    if done.returncode:
        raise PoolError("the job could not be submitted")
