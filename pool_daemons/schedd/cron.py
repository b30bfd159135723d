"""The next moment, in local time, that a job's crontab fields allow."""

from datetime import datetime, timedelta

from pool_daemons.classad import Scope
from pool_daemons.errors import PoolError
from pool_daemons.jobs import values

FIELDS = {
    "CronMinute": (0, 59),
    "CronHour": (0, 23),
    "CronDayOfMonth": (1, 31),
    "CronMonth": (1, 12),
    "CronDayOfWeek": (0, 7),
}
DAYS_SEARCHED = 8 * 366  # reaches the next 29 February


def cron_fields(job: Scope) -> dict[str, str]:
    return {name: str(value) for name in FIELDS if (value := values.value(job, name.lower())) is not None}


def allowed(name: str, text: str) -> set[int]:
    lowest, highest = FIELDS[name]
    numbers: set[int] = set()
    for part in set(text.replace(" ", "").split(",")):
        span, _, step = part.partition("/")
        first, dash, last = (f"{lowest}-{highest}" if span == "*" else span).partition("-")
        bounds = [first, last if dash else str(highest) if step else first, step or "1"]
        start, end, stride = (int(bound) if bound.isdecimal() and len(bound) < 4 else -1 for bound in bounds)
        if not (lowest <= start <= end <= highest and stride > 0):
            raise PoolError(
                f"{name} is {text[:80]!r}", f"Use *, N, N-M or */N, with numbers from {lowest} to {highest}."
            )
        numbers.update(range(start, end + 1, stride))
    return numbers


def next_time(fields: dict[str, str], now: float) -> int:
    minutes, hours, days, months, weekdays = (allowed(name, fields.get(name, "*")) for name in FIELDS)
    weekdays = {day % 7 for day in weekdays}
    # As in a crontab, two restricted day fields are alternatives.
    either = all(fields.get(name, "*").strip() != "*" for name in ("CronDayOfMonth", "CronDayOfWeek"))
    # Moments are compared as timestamps, since an hour of local time is repeated when the clocks go back.
    today = datetime.fromtimestamp(now).replace(second=0, microsecond=0)
    for day in (today + timedelta(days=ahead) for ahead in range(DAYS_SEARCHED)):
        matches = (day.day in days, day.isoweekday() % 7 in weekdays)
        if day.month in months and (any(matches) if either else all(matches)):
            moments = (day.replace(hour=hour, minute=minute) for hour in sorted(hours) for minute in sorted(minutes))
            if moment := next((moment for moment in moments if moment.timestamp() > now), None):
                return int(moment.timestamp())
    raise PoolError("the cron fields name a date that never comes", "Check cron_day_of_month against cron_month.")
