"""Making, taking apart and formatting times."""

from __future__ import annotations

import re
import time

from pool_daemons.classad import times
from pool_daemons.classad.ad import Ad
from pool_daemons.classad.functions.conversions import to_integer, truncated
from pool_daemons.classad.operators import duration, mismatch
from pool_daemons.classad.runtime import NO_AD, Record
from pool_daemons.classad.values import ERROR, AbsTime, RelTime, Special, from_bytes, to_bytes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from pool_daemons.classad.functions import Function
    from pool_daemons.classad.runtime import Run

CALENDAR_NAMES = ("Year", "Month", "Day", "Hours", "Minutes", "Seconds")
LONGEST_FORMAT = 1024
STEPS_PER_DATE = 20


def local_time(seconds: int) -> AbsTime:
    return AbsTime(seconds, times.local_offset(seconds))


def absolute(run: Run, value: Any = None, offset: Any = None) -> Any:
    run.spend(STEPS_PER_DATE)
    if value is None:
        return local_time(run.clock())
    if type(value) is str:
        return (offset is None and times.read_absolute(value)) or ERROR
    if type(value) is bool or not (offset is None or type(offset) in (int, float, RelTime)):
        return ERROR
    seconds = to_integer(run, value)
    if type(seconds) is Special:
        return seconds
    if type(value) is AbsTime:
        return value
    if offset is None:
        return local_time(seconds)
    offset = to_integer(run, offset)
    return ERROR if offset is ERROR else AbsTime(seconds, offset)


def relative(run: Run, value: Any) -> Any:
    if type(value) is str:
        run.spend(STEPS_PER_DATE)
        return times.read_relative(value) or ERROR
    if type(value) in (AbsTime, RelTime):
        return duration(value.seconds)
    return duration(value) if type(value) in (int, float) else mismatch(value)


def split_time(run: Run, value: Any) -> Any:
    if type(value) is RelTime:
        days, hours, minutes, _ = times.split_duration(value.seconds)
        parts: dict[str, Any] = {"Days": days, "Hours": hours, "Minutes": minutes, "Seconds": abs(value.seconds) % 60}
        if value.seconds < 0:  # the sign goes on the first part that is not zero
            name = next(name for name, part in parts.items() if part)
            parts[name] = -parts[name]
        return Record(Ad({"Type": "RelativeTime", **parts}), NO_AD, NO_AD)
    moment = as_moment(run, value)
    fields = times.calendar_fields(moment) if type(moment) is AbsTime else None
    if fields is None:
        return mismatch(value)
    parts = {"Type": "AbsoluteTime", **dict(zip(CALENDAR_NAMES, fields, strict=False)), "Offset": moment.offset}
    return Record(Ad(parts), NO_AD, NO_AD)


def as_moment(run: Run, value: Any) -> Any:
    """An absolute time from one, from seconds, or from an ad that splitTime made."""
    if type(value) is not Record:
        return absolute(run, value) if type(value) in (int, float, AbsTime) else ERROR
    parts: list[Any] = [value.lookup(name.lower()) for name in (*CALENDAR_NAMES, "Offset")]
    *fields, offset = parts
    if any(type(part) is not int for part in parts):
        return ERROR
    shown = times.read_absolute("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}Z".format(*fields))
    return ERROR if shown is None else AbsTime(shown.seconds - offset, offset)


def format_time(run: Run, value: Any = None, layout: Any = "%c") -> Any:
    moment = absolute(run) if value is None else as_moment(run, value)
    if moment is ERROR or type(layout) is not str or len(layout) > LONGEST_FORMAT:
        return ERROR
    if re.search(r"%[-_0^#]*+\d{3}", layout.replace("%%", "")):  # a field's width could fill the memory
        return ERROR
    run.spend(len(layout))
    try:
        fields = time.localtime(moment.seconds + moment.offset - times.local_offset(moment.seconds))
        return from_bytes(to_bytes(time.strftime(layout, fields)))
    except (OverflowError, OSError, ValueError):
        return ERROR


def interval(run: Run, value: Any) -> Any:
    seconds = to_integer(run, value)
    return ERROR if type(seconds) is Special else times.duration_text(seconds, first_width=1)


def part_of(calendar_field: str, duration_part: int | None = None, first: int = 0) -> Function:
    """The getX functions. `first` shifts Python's numbering of a field to the language's."""

    def function(run: Run, value: Any) -> Any:
        if type(value) is RelTime and duration_part is not None:
            return truncated(times.split_duration(value.seconds)[duration_part] * (-1 if value.seconds < 0 else 1))
        fields = times.calendar_fields(local_time(value.seconds)) if type(value) is AbsTime else None
        if fields is None or not calendar_field:
            return ERROR
        number = getattr(fields, calendar_field) + first
        return number % 7 if calendar_field == "tm_wday" else number

    return function


def time_of_day(run: Run) -> RelTime:
    now = absolute(run)
    return RelTime((now.seconds + now.offset) % times.DAY)


FUNCTIONS: dict[str, Function] = {
    "abstime": absolute,
    "reltime": relative,
    "currenttime": lambda run: absolute(run),
    "timezoneoffset": lambda run: RelTime(absolute(run).offset),
    "daytime": time_of_day,
    "splittime": split_time,
    "formattime": format_time,
    "interval": interval,
    "getyear": part_of("tm_year"),
    "getmonth": part_of("tm_mon"),
    "getdayofyear": part_of("tm_yday", first=-1),
    "getdayofmonth": part_of("tm_mday"),
    "getdayofweek": part_of("tm_wday", first=1),
    "getdays": part_of("", 0),
    "gethours": part_of("tm_hour", 1),
    "getminutes": part_of("tm_min", 2),
    "getseconds": part_of("tm_sec", 3),
}
