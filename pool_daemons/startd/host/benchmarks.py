"""Mips and KFlops: measured once for each kind of processor, and kept in SPOOL."""

import asyncio
import os
import sys
import time
from contextlib import suppress
from pathlib import Path

from pool_daemons.classad import Ad, Stored, evaluate, long_form, parse_ads
from pool_daemons.config import Config
from pool_daemons.errors import PoolError
from pool_daemons.programs import output_of
from pool_daemons.startd.host.facts import first_processor

DELAY_SECONDS = 5  # start-up and the first jobs go first
TIMEOUT_SECONDS = 300
RESULTS = ("Mips", "KFlops", "LastBenchmark")


async def benchmark_attributes(config: Config) -> dict[str, Stored]:
    if evaluate(config.expression("RUNBENCHMARKS"), Ad({"LastBenchmark": 0})) in (False, 0):
        return {}
    cache = Path(config.text("SPOOL"), "benchmarks")
    processor = first_processor().get("model name", os.uname().machine)
    results = await asyncio.to_thread(cached, cache, processor)
    if results is None:
        await asyncio.sleep(DELAY_SECONDS)
        results = await asyncio.to_thread(measure, cache, processor)
    return {name: results[name] for name in RESULTS}


def cached(cache: Path, processor: str) -> Ad | None:
    with suppress(OSError, PoolError, IndexError):
        results = parse_ads(cache.read_text(errors="replace"))[0]
        if results.get("CpuModel") == processor and all(isinstance(results.get(name), int) for name in RESULTS):
            return results
    return None


def measure(cache: Path, processor: str) -> Ad:
    program = str(Path(__file__).with_name("speed.py"))
    results = parse_ads(output_of(sys.executable, "-I", "-S", program, timeout=TIMEOUT_SECONDS))[0]
    results["LastBenchmark"] = int(time.time())
    results["CpuModel"] = processor
    with suppress(OSError):  # then the next start measures again, as it does after a torn write
        cache.write_text(long_form(results.items()))
    return results
