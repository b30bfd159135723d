"""Ads as the matchmaker holds them: plain dicts by lower-case name, quick to copy and to compare."""

from pool_daemons.classad import Expr, ParseError, Stored, WireAd, WireValue, as_number, evaluate, from_wire, parse
from pool_daemons.classad.references import AD_NAMES

EVERYTHING = "*"  # among the names that something reads: it may read any
Fingerprint = frozenset[tuple[str, type, object]]


class Attributes(dict[str, Stored]):
    __slots__ = ()

    lookup = dict.get

    def merge(self, wire: WireAd) -> list[str]:
        """Returns the names that were set."""
        names = [name.lower() for name in wire]
        self.update(zip(names, map(stored_or_error, wire.values()), strict=True))
        return names

    def number(self, name: str, default: float = 0.0) -> float:
        stored = self.get(name)
        return stored if type(stored) is int else as_number(evaluate(stored, self), default)

    def text(self, name: str) -> str:
        """It is passed on in messages and saved in the accounts, which hold only UTF-8."""
        value = evaluate(self.get(name), self)
        return value.encode(errors="replace").decode() if isinstance(value, str) else ""

    def expressions(self) -> list[Expr]:
        return [stored for stored in self.values() if isinstance(stored, Expr)]


def stored_or_error(value: WireValue) -> Stored:
    """One bad attribute spoils only the matches that read it."""
    try:
        return from_wire(value)
    except ParseError:
        return parse("error")


def fingerprint(ad: Attributes | WireAd) -> Fingerprint:
    """Equal for ads that no expression can tell apart. Python alone would take true, 1 and 1.0 for the same."""
    return frozenset(zip(ad, map(type, ad.values()), ad.values(), strict=True))


def reads_anything(expr: Expr) -> bool:
    """countMatches(), which matches GPUs, counts as opaque, yet reads only names that one of the two ads mentions."""
    return expr.opaque and ("eval(" in expr.text.lower() or any(name in AD_NAMES for _, name in expr.references))
