"""Measuring what runs use, reporting it, and holding those that take more than they were given."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pool_daemons.daemon.core import PROCD
from pool_daemons.jobs import holds, values
from pool_daemons.startd.launching import MEBIBYTE
from pool_daemons.wire.files import MeasureDisk
from pool_daemons.wire.processes import Measure, Measured, Usage
from pool_daemons.wire.runs import Ended, Progress

if TYPE_CHECKING:
    from pool_daemons.startd.core import Startd
    from pool_daemons.startd.run import Run

MEASURE_SECONDS = 1.0
DISK_SECONDS = 30.0
USAGE_ATTRIBUTES = ("TotalJobRunTime", "TotalJobSuspendTime", "CpusUsage")  # of a slot, for its policy


class UsageWatch:
    def __init__(self, core: Startd) -> None:
        self.core = core
        self.job_load = 0.0  # processors that jobs kept busy between the last two measurements
        self.cpu_seconds = 0.0
        self.measured_at = self.disk_measured_at = 0.0

    def tick(self) -> None:
        core = self.core
        core.after(min(MEASURE_SECONDS, core.settings.poll_seconds), self.tick)
        elapsed, self.measured_at = core.uptime - self.measured_at, core.uptime
        self.job_load, self.cpu_seconds = self.cpu_seconds / max(elapsed, 0.1), 0.0
        if core.runs.alive:
            core.send(PROCD, Measure())
        disk_is_due = core.uptime - self.disk_measured_at >= min(DISK_SECONDS, core.settings.report_seconds)
        if disk_is_due:
            self.disk_measured_at = core.uptime
        for run in list(core.runs.by_scratch.values()):
            run.suspended_seconds += elapsed if run.suspended else 0
            self.publish(run)
            self.check_durations(run)
            core.runs.check_stuck(run)
            if disk_is_due and run.stage == "running":
                core.send(core.runs.starter(run.account), MeasureDisk(run.scratch))

    def measured(self, message: Measured) -> None:
        core = self.core
        for number, usage in message.usage.items():
            if (run := core.runs.alive.get(number)) is None:
                continue
            self.record(run, usage)
            if 0 < run.spawn.memory_bytes < usage.memory_bytes and not run.leaving:
                run.leaving = self.out_of_memory(run)
                core.runs.evict(run, "", action="kill")
            elif run.started and core.uptime >= run.report_at:
                run.report_at = core.uptime + core.settings.report_seconds
                core.tell(run.schedd, Progress(run.id, run.usage, run.disk_kb))

    def record(self, run: Run, usage: Usage) -> None:
        """Policy expressions see it in the job's ad."""
        before, run.usage = run.usage, usage
        usage.user_seconds += run.earlier.user_seconds
        usage.system_seconds += run.earlier.system_seconds
        usage.peak_memory_bytes = max(usage.peak_memory_bytes, usage.memory_bytes, before.peak_memory_bytes)
        self.cpu_seconds += max(
            0, usage.user_seconds + usage.system_seconds - before.user_seconds - before.system_seconds
        )
        if usage.processes:
            kilobytes = usage.peak_memory_bytes // 1024
            run.job.update({"ImageSize": kilobytes, "ResidentSetSize": kilobytes, "MemoryUsage": -(-kilobytes // 1024)})
            run.job.update({"RemoteUserCpu": usage.user_seconds, "RemoteSysCpu": usage.system_seconds})

    def publish(self, run: Run) -> None:
        if run.claim and run.stage == "running":
            seconds = max(self.core.uptime - run.began - run.suspended_seconds, 0)
            load = (run.usage.user_seconds + run.usage.system_seconds) / max(seconds, MEASURE_SECONDS)
            figures = int(seconds), int(run.suspended_seconds), round(load, 2)
            run.claim.slot.ad.update(zip(USAGE_ATTRIBUTES, figures, strict=True))

    def out_of_memory(self, run: Run) -> Ended:
        given = run.spawn.memory_bytes // MEBIBYTE
        peak = max(-(-run.usage.peak_memory_bytes // MEBIBYTE), given)
        asked = int(values.number(run.job, "requestmemory", given))
        limit = f"request_memory is {min(asked, given)} MB"
        if run.job.lookup("memoryunstated") is True and given > asked:
            limit = f"without request_memory it may use {given} MB here"
        reason = (
            f"the job ran out of memory: its peak was {peak} MB, and {limit}. "
            "Raise request_memory, or RequestMemory with condor_qedit"
        )
        return Ended(run.id, "failed", reason=reason, hold=(holds.OUT_OF_RESOURCES, holds.MEMORY_SUBCODE))

    def check_disk(self, run: Run, used_kb: int) -> None:
        """Only a size that the user stated is a limit; the default is a guess from the inputs."""
        run.job["DiskUsage"] = run.disk_kb
        stated = run.job.lookup("requestdisk")
        if run.claim and isinstance(stated, int | float) and used_kb > run.claim.slot.amounts["Disk"]:
            reason = f"the job used {used_kb} KB of disk, and request_disk is {stated:.0f} KB. Raise request_disk"
            self.core.runs.evict(run, reason, "kill", (holds.OUT_OF_RESOURCES, holds.DISK_SUBCODE))

    def check_durations(self, run: Run) -> None:
        if run.leaving or run.stage not in ("preparing", "running"):
            return
        limits = [("job", holds.JOB_DURATION, run.began)]
        limits += [("execute", holds.EXECUTE_DURATION, run.executing_since)] if run.started else []
        for name, code, since in limits:
            allowed = values.number(run.job, f"allowed{name}duration", -1)
            if 0 <= allowed < self.core.uptime - since:
                reason = f"the job exceeded its allowed_{name}_duration of {allowed:.0f} seconds"
                self.core.runs.evict(run, reason, "hold", (code, 0))
