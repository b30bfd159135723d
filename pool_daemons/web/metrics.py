"""/metrics. Labels name states, resources and schedds, never anything that a user chooses, so series are bounded."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from prometheus_client import generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from pool_daemons.web import jobs
from pool_daemons.web.machines import STATES, Machines, read_machines
from pool_daemons.web.source import Survey

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
BYTES_IN_MIB = 1 << 20


@dataclass
class Reading(Collector):
    """What went unanswered has no series, rather than a zero."""

    machines: Machines | None
    queues: Mapping[str, Sequence[int]]
    silent_schedds: list[str]
    has_negotiator: bool

    def collect(self) -> Iterator[GaugeMetricFamily]:
        yield GaugeMetricFamily("condor_collector_up", "Whether the collector answered.", self.machines is not None)
        yield GaugeMetricFamily("condor_negotiator_up", "Whether the negotiator answered.", self.has_negotiator)
        up = {(name,): name in self.queues for name in [*self.queues, *self.silent_schedds]}
        yield gauge("condor_schedd_up", "Whether the schedd answered.", ["schedd"], up)
        counts = {(name, state): own[code] for name, own in self.queues.items() for code, state in jobs.STATES.items()}
        yield gauge("condor_jobs", "Jobs in the queue.", ["schedd", "state"], counts)
        if self.machines:
            capacity = self.machines.capacity
            yield GaugeMetricFamily("condor_machines", "Execute hosts in the pool.", len(self.machines.all))
            for name, by_state in ("slots", capacity.slots), ("cores", capacity.cores):
                values = {(state.lower(),): by_state[state] for state in STATES}
                yield gauge(f"condor_{name}", f"The pool's {name}, by the slot's state.", ["state"], values)
            for name, resource, unit in ("memory_bytes", "Memory", BYTES_IN_MIB), ("gpus", "GPUs", 1):
                used, total = capacity.used[resource] * unit, capacity.total[resource] * unit
                values = {("claimed",): used, ("unclaimed",): total - used}
                yield gauge(f"condor_{name}", f"The slots' {resource}.", ["state"], values)


def gauge(name: str, meaning: str, labels: list[str], values: Mapping[Any, float]) -> GaugeMetricFamily:
    family = GaugeMetricFamily(name, meaning, labels=labels)
    for label_values, value in values.items():
        family.add_metric(label_values, value)
    return family


async def exposition(survey: Survey) -> bytes:
    source = survey.source
    machines, queues, accounts = await asyncio.gather(
        survey.attempt("the machines", read_machines(source)),
        survey.each_schedd(source.job_counts),
        survey.attempt("the fair shares", source.rows("negotiator", {"type": "QueryPriorities", "limit": 1}, ["Name"])),
    )
    return generate_latest(Reading(machines, queues, survey.silent_schedds, accounts is not None))
