"""Values from ads as the cells of a table. Any attribute may hold any type, since users can edit their jobs."""

from __future__ import annotations

import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pool_daemons.classad import WireValue

UNDEFINED = ("undefined",)
LARGEST = 1e18
LAST_SECOND = 253_402_000_000  # late in the year 9999


def printable(text: str) -> str:
    """With control characters spelled out, so that a user's text can neither add rows nor steer the terminal."""
    if text.isprintable():
        return text
    return "".join([char if char.isprintable() else repr(char)[1:-1] for char in text])


def plain(value: WireValue, quoted: bool = False) -> str:
    """A value as -af prints it."""
    if type(value) is int or (type(value) is str and not quoted):
        return str(value)
    if type(value) is bool:
        return "true" if value else "false"
    if value == UNDEFINED:
        return "undefined"
    from pool_daemons import classad

    stored = classad.from_wire(value)
    return stored if isinstance(stored, str) and not quoted else classad.unparse(stored, old=True)


def text(value: WireValue) -> str:
    """Blank if undefined."""
    return "" if value == UNDEFINED else printable(plain(value))


def number(value: WireValue) -> float:
    return value if isinstance(value, (int, float)) and -LARGEST < value < LARGEST else 0


def whole(value: WireValue) -> str:
    return str(int(number(value)))


def date(value: WireValue, with_year: bool = False) -> str:
    if not 0 < number(value) < LAST_SECOND:
        return ""
    year, month, day, hour, minute, *_ = time.localtime(number(value))
    return (
        f"{month:2}/{day:02}/{year} {hour:02}:{minute:02}" if with_year else f"{month:2}/{day:<2} {hour:02}:{minute:02}"
    )


def duration(seconds: WireValue) -> str:
    total = max(int(number(seconds)), 0)
    return f"{total // 86400}+{total // 3600 % 24:02}:{total // 60 % 60:02}:{total % 60:02}"


def since(moment: WireValue, now: WireValue) -> str:
    return duration(number(now) - number(moment)) if number(moment) else "[Unknown]"
