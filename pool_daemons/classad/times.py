"""Reading and writing absolute and relative times."""

from __future__ import annotations

import re
import time

from pool_daemons.classad.values import MAX_INT, AbsTime, RelTime

MINUTE, HOUR, DAY = 60, 3600, 86400
LONGEST_TEXT = 100
ABSOLUTE = r"(?a)\D*+(\d{4})" + r"(?:\D*+(\d\d))?" * 5 + r"\D*"
ZONE = r"(?a)(?:[zZ]|([-+])(\d\d):?(\d\d))$"
RELATIVE = (
    r"(?ai)(-?)\s*(?:(\d+)\s*[d+]\s*)?(?:(\d+)\s*(?:h|:(?=\s*\d+\s*[m:]))\s*)?(?:(\d+)\s*[m:]\s*)?(\d*\.?\d+)?\s*s?"
)


def local_offset(seconds: int) -> int:
    try:
        return time.localtime(seconds).tm_gmtoff
    except (OverflowError, OSError):
        return 0


def calendar_fields(moment: AbsTime) -> time.struct_time | None:
    """The date and time on a clock in the moment's own zone; None if the year is out of range."""
    try:
        return time.gmtime(moment.seconds + moment.offset)
    except (OverflowError, OSError):
        return None


def read_absolute(text: str) -> AbsTime | None:
    """Read yyyy-mm-ddThh:mm:ss+hh:mm. Separators are free, the end may be left off, and fields carry over."""
    import calendar

    if len(text) > LONGEST_TEXT:
        return None
    text = text.strip()
    zone = re.search(ZONE, text)
    if zone and zone[1] == "-" and zone.start() == len("yyyy"):  # 2020-0229 is a date
        zone = None
    match = re.fullmatch(ABSOLUTE, text[: zone.start()] if zone else text)
    if not match or int(match[1]) < 2:
        return None
    year, month = divmod(int(match[1]) * 12 + int(match[2] or 1) - 1, 12)
    day, hours, minutes, seconds = (int(field or 0) for field in match.groups()[2:])
    shown = calendar.timegm((min(year, 9999), month + 1, day, hours, minutes, seconds))
    if zone is None:
        offset = local_offset(shown - local_offset(shown))
    else:
        offset = (int(zone[2] or 0) * HOUR + int(zone[3] or 0) * MINUTE) * (-1 if zone[1] == "-" else 1)
    return AbsTime(shown - offset, offset)


def read_relative(text: str) -> RelTime | None:
    """Read [-]days+hh:mm:ss.fff or 1d 2h 3m 4s; any part may be left out."""
    match = re.fullmatch(RELATIVE, " ".join(text.split())) if len(text) <= LONGEST_TEXT else None
    if not match:
        return None
    seconds = sum(
        float(part or 0) * unit for part, unit in zip(match.groups()[1:], (DAY, HOUR, MINUTE, 1), strict=True)
    )
    return RelTime(-seconds if match[1] else seconds) if seconds <= MAX_INT else None


def split_duration(seconds: float) -> tuple[int, int, int, int]:
    """Whole days, hours, minutes and seconds, without the sign."""
    days, rest = divmod(int(abs(seconds)), DAY)
    return days, rest // HOUR, rest % HOUR // MINUTE, rest % MINUTE


def duration_text(seconds: float, first_width: int) -> str:
    """days+hh:mm:ss without the leading parts that are zero."""
    days, *clock = split_duration(seconds)
    while not days and len(clock) > 1 and not clock[0]:
        del clock[0]
    first = f"{days}+{clock[0]:02}" if days else f"{clock[0]:0{first_width}}"
    return "-" * (seconds <= -1) + ":".join([first, *(f"{part:02}" for part in clock[1:])])


def time_text(value: AbsTime | RelTime) -> str:
    if isinstance(value, RelTime):
        return duration_text(value.seconds, first_width=2)
    fields = calendar_fields(value) or time.gmtime(0)
    hours, minutes = divmod(abs(value.offset) // MINUTE, 60)
    sign = "+" if value.offset > 0 else "-"
    return f"{fields.tm_year:04}{time.strftime('-%m-%dT%H:%M:%S', fields)}{sign}{hours:02}:{minutes:02}"
