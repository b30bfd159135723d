"""Running and idle jobs over time, kept in memory, and their charts."""

import asyncio
import itertools
import math
import time
from collections import deque
from dataclasses import dataclass

from pool_daemons.jobs import status
from pool_daemons.web.source import Source, Survey

SAMPLE_SECONDS = 5
PERIODS = {"hour": 3600, "day": 24 * 3600, "week": 7 * 24 * 3600}
POINTS = 360
CHARTED = {"running": status.RUNNING, "idle": status.IDLE}
SIDE = 1000  # charts are drawn in a square, which the page stretches


@dataclass(slots=True)
class Point:
    step: int
    sums: list[int]
    samples: int = 0


@dataclass
class Chart:
    line: str
    area: str
    top: int
    peak: float
    seconds: float


class Series:
    """The means of equal steps of time. A step in which the pool did not answer has no point."""

    def __init__(self, seconds: int) -> None:
        self.step_seconds = seconds / POINTS
        self.points: deque[Point] = deque(maxlen=POINTS)

    def add(self, now: float, counts: list[int]) -> None:
        step = int(now // self.step_seconds)
        if not self.points or self.points[-1].step != step:
            self.points.append(Point(step, [0] * len(counts)))
        point = self.points[-1]
        point.sums = [total + count for total, count in zip(point.sums, counts, strict=True)]
        point.samples += 1

    def chart(self, index: int, now: float) -> Chart | None:
        end = int(now // self.step_seconds) + 1
        means = [(p.step, p.sums[index] / p.samples) for p in self.points if p.step >= end - POINTS]
        if not means:
            return None
        peak, start = max(mean for _, mean in means), means[0][0]
        top, step_width = round_top(peak), SIDE / (end - start)
        line = area = ""
        for _, run in itertools.groupby(enumerate(means), lambda pair: pair[1][0] - pair[0]):
            points = [((step - start) * step_width, SIDE - mean / top * SIDE) for _, (step, mean) in run]
            points.append((points[-1][0] + step_width, points[-1][1]))
            path = "M" + "L".join(f"{x:.1f} {y:.0f}" for x, y in points)
            line, area = line + path, area + f"{path}V{SIDE}H{points[0][0]:.1f}Z"
        return Chart(line, area, top, peak, (end - start) * self.step_seconds)


def round_top(peak: float) -> int:
    """A round number above the peak, whose half is whole."""
    unit: int = 10 ** int(math.log10(max(peak, 1)))
    return next(factor * unit for factor in (2, 4, 6, 8, 10) if factor * unit > peak)


class Trends:
    def __init__(self) -> None:
        self.series = {name: Series(seconds) for name, seconds in PERIODS.items()}

    def add(self, now: float, counts: list[int]) -> None:
        for series in self.series.values():
            series.add(now, counts)

    def charts(self, period: str) -> dict[str, Chart | None]:
        return {name: self.series[period].chart(index, clock()) for index, name in enumerate(CHARTED)}

    async def follow(self, source: Source) -> None:
        while True:
            survey = Survey(source)
            queues = await survey.each_schedd(source.job_counts)
            if not survey.failures:
                self.add(clock(), [sum(counts[code] for counts in queues.values()) for code in CHARTED.values()])
            await asyncio.sleep(SAMPLE_SECONDS)


def clock() -> float:
    """It never jumps, and goes on while the host sleeps."""
    return time.clock_gettime(time.CLOCK_BOOTTIME)
