"""Job ads, each held once however many groups share it."""

from pool_daemons.classad import Expr, WireAd
from pool_daemons.negotiator.attributes import EVERYTHING, Attributes, reads_anything

Clause = tuple[str, object]  # a slot attribute, and the only value of it that the job accepts

FIRST_PAUSE = 0.25  # seconds before a slot that refused a shape is offered for it again; doubles each time
LONGEST_PAUSE = 60.0


class Shape:
    __slots__ = ("ad", "clauses", "reads", "refusals", "volatile")

    def __init__(self, wire: WireAd) -> None:
        self.ad = Attributes()
        self.ad.merge(wire)
        self.clauses = self._equalities()
        self.volatile = False
        self.reads: set[str] = set()  # what it may read of a slot
        for expr in self.ad.expressions():
            self.volatile |= expr.volatile
            self.reads.update([name for scope, name in expr.references if scope != "my"])
            if reads_anything(expr):
                self.reads.add(EVERYTHING)
        self.refusals: dict[str, tuple[float, float]] = {}  # by slot name: the last pause, and when it ends

    def _equalities(self) -> list[Clause]:
        requirements = self.ad.get("requirements")
        if not isinstance(requirements, Expr):
            return []
        equalities = filter(None, map(Expr.equality, requirements.conjuncts()))
        return [
            (name, index_value(value))
            for scope, name, value in equalities
            if scope == "target" or (not scope and name not in self.ad)
        ]

    def refused_by(self, slot: str, now: float) -> float:
        """Returns when the slot may be offered again."""
        last, _ = self.refusals.get(slot, (0.0, 0.0))
        pause = min(LONGEST_PAUSE, max(FIRST_PAUSE, 2 * last))
        self.refusals[slot] = pause, now + pause
        return now + pause

    def shuns(self, slot: str, now: float) -> bool:
        return slot in self.refusals and now < self.refusals[slot][1]


def index_value(value: object) -> object:
    """The same for any two values that == may find equal. An expression could be anything, and gives None."""
    if isinstance(value, str):
        return value.lower()
    return float(value) if isinstance(value, int | float) else None
