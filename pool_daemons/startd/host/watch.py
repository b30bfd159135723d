"""Keeping the host's changing attributes current."""

import asyncio
import math
import time
from collections.abc import Callable, Mapping

from pool_daemons.classad import Ad, Stored
from pool_daemons.config import Config
from pool_daemons.errors import PoolError
from pool_daemons.runtimes import containers, java
from pool_daemons.startd.host.activity import Activity, clock_attributes, load_attributes
from pool_daemons.startd.host.benchmarks import benchmark_attributes
from pool_daemons.startd.host.cron import ProbeRunner
from pool_daemons.startd.host.machine import describe_machine
from pool_daemons.startd.host.probes import Probe, read_probes
from pool_daemons.startd.host.reports import ProbeReports

LOAD_AVERAGE_SECONDS = 60


async def watch_host(
    config: Config,
    job_load: Callable[[], float],
    publish: Callable[[dict[str, Stored | None]], None],
    log: Callable[[str], None] = print,
    reports: ProbeReports | None = None,
) -> None:
    """Runs until cancelled. `job_load` gives the processors that jobs are keeping busy now.

    After a reconfiguration, start it again with the same `reports`.
    """
    await Watcher(config, publish, log, reports or ProbeReports()).run(job_load)


class Watcher:
    def __init__(
        self,
        config: Config,
        publish: Callable[[dict[str, Stored | None]], None],
        log: Callable[[str], None],
        reports: ProbeReports,
    ) -> None:
        self.config = config
        self.publish = publish
        self.log = log
        self.reports = reports
        self.known = Ad()

    def announce(self, values: Mapping[str, Stored | None]) -> None:
        changes = {
            name: value for name, value in values.items() if value is None or repr(self.known.get(name)) != repr(value)
        }
        for name, value in changes.items():
            if value is None:
                self.known.pop(name)
            else:
                self.known[name] = value
        if changes:
            self.publish(changes)

    async def run(self, job_load: Callable[[], float]) -> None:
        probes = read_probes(self.config)
        self.reports.keep_only({probe.name for probe in probes})
        self.reports.finished.intersection_update(probe for probe in probes if not probe.rerun_on_reconfig)
        self.announce({**self.reports.changes(), **dict(self.reports.published.items())})
        if any(probe.condition is not None for probe in probes):
            try:
                self.known.parent = (await asyncio.to_thread(describe_machine, self.config)).facts
            except PoolError as error:
                self.log(f"The probes' conditions cannot see this host's facts: {error}")
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self.benchmark())
            tasks.create_task(self.poll(job_load))
            tasks.create_task(self.check_java())
            tasks.create_task(self.check_containers())
            for probe in probes:
                if probe not in self.reports.finished:
                    tasks.create_task(self.run_probe(probe))

    async def poll(self, job_load: Callable[[], float]) -> None:
        interval = max(self.config.number("POLLING_INTERVAL"), 0.1)
        activity = Activity(self.config)
        average, sampled = job_load(), time.monotonic()
        while True:
            idle = await asyncio.to_thread(activity.idle_attributes)
            # Smoothed as the kernel's figure is, or a job that has just ended would look like the owner's load.
            now = time.monotonic()
            average += (job_load() - average) * (1 - math.exp((sampled - now) / LOAD_AVERAGE_SECONDS))
            sampled = now
            self.announce(load_attributes(average) | clock_attributes() | idle)
            await asyncio.sleep(interval)

    async def benchmark(self) -> None:
        try:
            self.announce(await benchmark_attributes(self.config))
        except PoolError as error:
            self.log(f"Mips and KFlops were not measured: {error}")

    async def check_java(self) -> None:
        jvm = java.read_jvm(self.config)
        facts = await asyncio.to_thread(java.checked_facts, jvm)
        self.announce_checked(facts, "JavaError")
        if facts["HasJava"]:
            self.announce_checked(await asyncio.to_thread(java.speed_facts, jvm), "JavaError")

    async def check_containers(self) -> None:
        facts = await asyncio.to_thread(containers.checked_facts, containers.read_apptainer(self.config))
        self.announce_checked(facts, "ContainerError")

    def announce_checked(self, facts: Mapping[str, Stored | None], error_name: str) -> None:
        if error := facts.get(error_name):
            self.log(f"WARNING: {error}")
        self.announce({name: value for name, value in facts.items() if name not in self.reports.published})

    async def run_probe(self, probe: Probe) -> None:
        def on_report(tag: str, report: Ad) -> None:
            self.reports.record(probe.name, tag, report, probe.slots)
            self.announce(self.reports.changes())

        await ProbeRunner(probe, on_report, self.log).keep_running(self.known)
        self.reports.finished.add(probe)
