"""Running STARTD_CRON probes and reading what they print."""

import asyncio
import ctypes
import os
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from pool_daemons.classad import Ad, evaluate, is_true, parse_ads
from pool_daemons.errors import PoolError
from pool_daemons.startd.host.probes import Probe

MAX_LINE_BYTES = 64 * 1024
MAX_REPORT_ATTRIBUTES = 1000
MAX_COMPLAINTS_PER_RUN = 20
PR_SET_PDEATHSIG = 1

die_with_the_startd = partial(ctypes.CDLL(None).prctl, PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))


class ProbeRunner:
    def __init__(self, probe: Probe, on_report: Callable[[str, Ad], None], log: Callable[[str], None]) -> None:
        self.probe = probe
        self.on_report = on_report
        self.log = log
        self.complaints: list[str] = []
        self.earlier_complaints: list[str] = []

    def complain(self, text: str) -> None:
        """What a probe gets wrong on every run is logged once."""
        if len(self.complaints) < MAX_COMPLAINTS_PER_RUN:
            self.complaints.append(text)
            if text not in self.earlier_complaints:
                self.log(f"Probe {self.probe.name}: {text}")

    async def keep_running(self, machine: Ad) -> None:
        """Returns only after a OneShot probe's run."""
        probe = self.probe
        while True:
            started = time.monotonic()
            self.earlier_complaints, self.complaints = self.complaints, []
            if probe.condition is None or is_true(evaluate(probe.condition, machine)):
                try:
                    async with asyncio.timeout(probe.period if probe.kill and probe.mode == "periodic" else None):
                        await self.run_once()
                except TimeoutError:
                    self.complain(f"killed, because it was still running after {probe.period:g} seconds")
                except (OSError, ValueError, PoolError) as error:
                    self.complain(f"cannot be run or read: {error}")
            if probe.mode == "oneshot":
                return
            await asyncio.sleep(probe.period - (time.monotonic() - started if probe.mode == "periodic" else 0))

    async def run_once(self) -> None:
        process = await asyncio.create_subprocess_exec(
            *self.probe.argv,
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
            env=dict(os.environ) | dict(self.probe.environment),
            cwd=self.probe.directory,
            start_new_session=True,
            preexec_fn=die_with_the_startd,
            limit=MAX_LINE_BYTES,
        )
        assert process.stdout and process.stderr
        errors = asyncio.create_task(self.log_errors(process.stderr))
        try:
            unfinished = await self.read_reports(process.stdout)
            status = await process.wait()
            await errors
        except BaseException:
            errors.cancel()
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            with suppress(TimeoutError):  # the pipes must be emptied for the transport to close
                await asyncio.wait([errors])
                await asyncio.wait_for(process.communicate(), 1)
            raise
        if status:
            self.complain(f"ended with {f'signal {-status}' if status < 0 else f'status {status}'}")
        if unfinished and status >= 0:
            self.on_report("", unfinished)

    async def read_reports(self, output: asyncio.StreamReader) -> Ad:
        """A line that starts with a dash ends a report, and may name it. Returns what follows the last one."""
        report = Ad()
        async for raw in output:
            line = raw.decode("utf-8-sig", "surrogateescape").strip()
            if line.startswith("-"):
                self.on_report(next((word for word in line[1:].split() if ":" not in word), ""), report)
                report = Ad()
            elif line and not line.startswith("#"):
                try:
                    report.update(parse_ads(self.probe.prefix + line)[0])
                except (PoolError, IndexError) as error:
                    self.complain(f"skipped the line {line[:80]!r}: {error}")
                if len(report) > MAX_REPORT_ATTRIBUTES:
                    raise PoolError(f"it printed more than {MAX_REPORT_ATTRIBUTES} attributes")
            await asyncio.sleep(0)  # buffered lines would otherwise be read without a pause for the jobs
        return report

    async def log_errors(self, errors: asyncio.StreamReader) -> None:
        while text := await errors.read(4096):
            for line in text.decode(errors="replace").splitlines():
                self.complain(line)
