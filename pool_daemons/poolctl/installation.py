"""The pool's directory on this host, and the daemons that run from it."""

import fcntl
import os
import pwd
import subprocess
import time
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import psutil

from pool_daemons import config
from pool_daemons.classad import Ad, parse_ads
from pool_daemons.config.values import bad_values
from pool_daemons.errors import PoolError

POLL_SECONDS = 0.1
COMMAND_SECONDS = 120
STOP_SECONDS = 120


def wait_until(condition: Callable[[], object], seconds: float, pause: float = POLL_SECONDS) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(pause)
    return True


def lasting_problem(probe: Callable[[], object], seconds: int) -> PoolError | None:
    """What `probe` still raises once a daemon that is starting has had its time."""

    def problem() -> PoolError | None:
        try:
            probe()
        except PoolError as error:
            return error
        return None

    return None if wait_until(lambda: not problem(), seconds, pause=0.5) else problem()


class Installation:
    def __init__(self, directory: str) -> None:
        self.directory = Path(directory).expanduser().absolute()
        self.config_file = self.directory / "etc/condor_config"
        self.key_dir = self.directory / "etc/keys"
        self.local_dir = self.directory / "hosts/config-local"
        # A shell's overrides would make the daemons differ from what the files say.
        inherited = {name: value for name, value in os.environ.items() if not name.upper().startswith("_CONDOR_")}
        self.environment = inherited | {"CONDOR_CONFIG": str(self.config_file)}

    @cached_property
    def config(self) -> config.Config:
        return config.load("MASTER", self.environment)

    def program(self, command: str) -> Path:
        return self.directory / "current/bin" / command

    def config_files(self) -> list[Path]:
        return list(map(Path, self.config.files))

    def started_with(self) -> list[str]:
        """What the daemons take in only when they start, besides knobs and keys."""
        return [str((self.directory / "current").resolve())]

    def check_draft(self, draft: Path) -> list[str]:
        """Load a configuration and read every value that the daemons will. Returns warnings."""
        loaded = config.load("MASTER", self.environment | {"CONDOR_CONFIG": str(draft)})
        if mistake := next(bad_values(loaded), None):
            raise mistake
        return loaded.unsupported()

    def run(self, command: str, *arguments: str, account: str = "", directory: Path | None = None) -> str:
        """What one of the pool's commands prints. Raises PoolError, with the command's own words, if it fails."""
        user = pwd.getpwnam(account) if account else None
        try:
            result = subprocess.run(
                [self.program(command), *arguments],
                env=self.environment,
                cwd=directory or "/",
                user=user.pw_uid if user else None,
                group=user.pw_gid if user else None,
                extra_groups=[] if user else None,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                timeout=COMMAND_SECONDS,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise PoolError(f"{command} could not be run: {error}", "Run site.yml to repair this host.") from None
        if result.returncode:
            raise PoolError(f"{command} failed: {(result.stderr or result.stdout).strip().removeprefix('ERROR: ')}")
        return result.stdout

    def slots(self) -> dict[str, list[Ad]]:
        """What the collector lists, by machine."""
        by_machine: dict[str, list[Ad]] = {}
        for slot in parse_ads(self.run("condor_status", "-long")):
            by_machine.setdefault(str(slot.evaluate("Machine")), []).append(slot)
        return by_machine

    @property
    def lock_file(self) -> Path:
        return Path(self.config.text("LOCK"), "InstanceLock")

    def is_locked(self) -> bool:
        """Whether any daemon is left, even one that has outlived its master."""
        try:
            with self.lock_file.open() as lock:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except (FileNotFoundError, BlockingIOError) as error:
            return isinstance(error, BlockingIOError)
        return False

    def master(self) -> psutil.Process | None:
        try:
            return psutil.Process(int(self.lock_file.read_text())) if self.is_locked() else None
        except (FileNotFoundError, ValueError, psutil.NoSuchProcess):
            return None  # just now starting or ending

    def daemons(self) -> set[str]:
        """The daemons that are running, such as "schedd"."""
        master = self.master()
        try:
            names = [process.name() for process in [master, *master.children()]] if master else []
        except psutil.NoSuchProcess:
            return set()
        return {name.removeprefix("condor_") for name in names if name.startswith("condor_")}

    def start(self) -> None:
        self.run("condor_master")

    def stop(self) -> None:
        if master := self.master():
            master.terminate()
            if not wait_until(lambda: not self.master(), STOP_SECONDS):
                raise PoolError("jobs are still being vacated", f"Wait, or end them at once: kill -QUIT {master.pid}")
