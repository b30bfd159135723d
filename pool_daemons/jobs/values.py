"""Reading a job's attributes. Users can put any expression in any of them, so a wrong type gives the default."""

from __future__ import annotations

from pool_daemons.classad import Expr, evaluate, is_true

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pool_daemons.classad import Scope, Value

LARGEST = 2.0**62
LONGEST_IN_SLOT = 10_000  # characters, or jobs could use up their host's room in the collector


def value(ad: Scope, key: str, target: Scope | None = None, now: float | None = None) -> Value | None:
    stored = ad.lookup(key)
    return evaluate(stored, ad, target, now) if isinstance(stored, Expr) else stored


def text(ad: Scope, key: str, default: str = "") -> str:
    found = value(ad, key)
    return found if isinstance(found, str) else default


def number(ad: Scope, key: str, default: float = 0, target: Scope | None = None, now: float | None = None) -> float:
    found = value(ad, key, target, now)
    return found if isinstance(found, int | float) and -LARGEST < found < LARGEST else default


def integer(ad: Scope, key: str, default: int = 0) -> int:
    return int(number(ad, key, default))


def flag(ad: Scope, key: str, default: bool = False, target: Scope | None = None, now: float | None = None) -> bool:
    found = value(ad, key, target, now)
    return is_true(found) if isinstance(found, int | float) else default


def concurrency_limits(job: Scope, slot: Scope, now: float) -> str:
    """As the slot's ad shows them."""
    found = value(job, "concurrencylimits", slot, now)
    return found[:LONGEST_IN_SLOT] if isinstance(found, str) else ""


def names(ad: Scope, key: str) -> list[str]:
    """A comma-separated list of file names."""
    return [name for item in text(ad, key).split(",") if (name := item.strip())]
