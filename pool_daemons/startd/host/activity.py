"""Signs of the machine's owner: load that is not the jobs', and input at terminals and desktops."""

import glob
import os
import re
import time
from contextlib import suppress
from pathlib import Path

import psutil

from pool_daemons.classad import Stored
from pool_daemons.config import Config
from pool_daemons.errors import PoolError
from pool_daemons.programs import output_of

SEATS = Path("/run/systemd/seats")
INTERRUPTS = Path("/proc/interrupts")
LOGIND_TIMEOUT_SECONDS = 3


def load_attributes(job_load: float) -> dict[str, Stored]:
    total = round(os.getloadavg()[0], 2)
    jobs = round(min(job_load, total), 2)
    return {"TotalLoadAvg": total, "LoadAvg": total, "TotalCondorLoadAvg": jobs, "CondorLoadAvg": jobs}


def clock_attributes() -> dict[str, Stored]:
    now = time.localtime()
    return {"ClockMin": now.tm_hour * 60 + now.tm_min, "ClockDay": (now.tm_wday + 1) % 7}


class Activity:
    """Remembers the latest input, since a terminal's time of last use vanishes with it at logout."""

    def __init__(self, config: Config) -> None:
        self.console_devices = [os.path.join("/dev", name) for name in config.items("CONSOLE_DEVICES")]
        self.last_console = self.last_terminal = psutil.boot_time()
        self.interrupts = input_interrupts()

    def idle_attributes(self) -> dict[str, Stored]:
        """May block for a moment."""
        now = time.time()
        earlier, self.interrupts = self.interrupts, input_interrupts()
        consoles = [*self.console_devices, *glob.glob("/dev/tty[0-9]*")]
        times = [*last_reads(consoles).values(), *desktop_input_times(), now if self.interrupts != earlier else 0]
        self.last_console = min(now, max(self.last_console, *times))
        self.last_terminal = min(now, max([self.last_terminal, *self.new_terminal_input()]))
        return {
            "KeyboardIdle": int(now - max(self.last_console, self.last_terminal)),
            "ConsoleIdle": int(now - self.last_console),
        }

    def new_terminal_input(self) -> list[float]:
        terminals = last_reads(glob.glob("/dev/pts/[0-9]*") + glob.glob("/dev/ttyS[0-9]*"))
        recent = {device: moment for device, moment in terminals.items() if moment > self.last_terminal}
        of_jobs = job_terminals() if recent else set()
        return [moment for device, moment in recent.items() if device not in of_jobs]


def last_reads(paths: list[str]) -> dict[int, float]:
    """By device number. The kernel updates a terminal's access time on input, at most every 8 seconds."""
    found = {}
    for path in paths:
        with suppress(OSError):
            status = os.stat(path)
            found[status.st_rdev] = status.st_atime
    return found


def job_terminals() -> set[int]:
    """A job that drives a program through a terminal of its own is not the owner."""
    devices = set()
    with suppress(psutil.Error):
        procds = [sibling for sibling in psutil.Process(os.getppid()).children() if sibling.name() == "condor_procd"]
        for process in (process for procd in procds for process in procd.children(recursive=True)):
            with suppress(OSError, IndexError):
                devices.add(int(Path(f"/proc/{process.pid}/stat").read_bytes().rpartition(b")")[2].split()[4]))
    return devices


def input_interrupts() -> list[bytes]:
    """The counters of PS/2 keyboards and mice, which include most laptops' own."""
    try:
        return [line for line in INTERRUPTS.read_bytes().splitlines() if line.endswith(b"i8042")]
    except OSError:
        return []


def desktop_input_times() -> list[float]:
    """What each seat's desktop has told logind. It counts as in use until it declares itself idle."""
    times = []
    for seat in SEATS.glob("seat*"):
        with suppress(OSError, PoolError):  # the session may end at any moment
            if active := re.search(r"^ACTIVE=(\w+)$", seat.read_text(), re.MULTILINE):
                report = output_of("loginctl", "show-session", active[1], timeout=LOGIND_TIMEOUT_SECONDS)
                session = dict(line.partition("=")[::2] for line in report.splitlines())
                if session.get("Type") in ("x11", "wayland", "mir") and session.get("Class", "").startswith("user"):
                    idle = session.get("IdleHint") == "yes"
                    times.append(int(session.get("IdleSinceHint", 0)) / 1e6 if idle else time.time())
    return times
