"""The values that Python has no type for, and the conversions that all callers share."""

from __future__ import annotations

MIN_INT = -(1 << 63)
MAX_INT = (1 << 63) - 1
INFINITY = float("inf")


class Special:
    """UNDEFINED or ERROR. Compare with `is`."""

    __slots__ = ("name",)

    def __init__(self, name: str) -> None:
        self.name = name

    def __bool__(self) -> bool:
        return False

    def __repr__(self) -> str:
        return self.name

    def __reduce__(self) -> str:
        return self.name.upper()


UNDEFINED = Special("undefined")
ERROR = Special("error")


class AbsTime:
    """Seconds since the epoch, and the offset east of UTC at which they are shown."""

    __slots__ = ("offset", "seconds")

    def __init__(self, seconds: int, offset: int) -> None:
        self.seconds = seconds
        self.offset = offset

    def __eq__(self, other: object) -> bool:
        return isinstance(other, AbsTime) and (self.seconds, self.offset) == (other.seconds, other.offset)

    def __hash__(self) -> int:
        return hash((self.seconds, self.offset))


class RelTime:
    """A length of time."""

    __slots__ = ("seconds",)

    def __init__(self, seconds: float) -> None:
        self.seconds = float(seconds)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, RelTime) and self.seconds == other.seconds

    def __hash__(self) -> int:
        return hash(self.seconds)


def is_true(value: object) -> bool:
    """Whether a policy expression with this value fires: true, or a number other than zero."""
    return value is True or (isinstance(value, (int, float)) and value != 0)


def as_number(value: object, default: float = 0.0) -> float:
    """A number or boolean as a float. NaN counts as no number, since it would upset sorting."""
    return float(value) if isinstance(value, (int, float)) and value == value else default


def wrap(number: int) -> int:
    """Overflow as a signed 64-bit integer does."""
    return number if MIN_INT <= number <= MAX_INT else (number - MIN_INT) % (1 << 64) + MIN_INT


def to_bytes(text: str) -> bytes:
    """ClassAd strings are measured, cut and ordered as bytes."""
    return text.encode("utf-8", "surrogateescape")


def from_bytes(raw: bytes) -> str:
    return raw.decode("utf-8", "surrogateescape")
