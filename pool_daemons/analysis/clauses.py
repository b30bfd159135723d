"""A job's conditions one by one, and slots as they would be with nothing running."""

from __future__ import annotations

from pool_daemons.classad import Ad, Expr, Stored, as_number, evaluate, is_true, parse, referenced_names, unparse
from pool_daemons.classad.forms import value_tree
from pool_daemons.jobs import status

# Slots insist on these even where Requirements leaves them out.
RESOURCES = {
    f"request{name.lower()}": parse(f"TARGET.{name} >= Request{name}") for name in ("Cpus", "Memory", "Disk", "GPUs")
}
CHANGING = frozenset(
    ("state", "activity", "loadavg", "totalloadavg", "keyboardidle", "consoleidle", "clockmin", "clockday")
)
SLOTLESS_UNIVERSES = (status.SCHEDULER, status.LOCAL, status.GRID)


class EmptySlot:
    """A slot with all of its resources free."""

    __slots__ = ("ad",)

    def __init__(self, ad: Ad) -> None:
        self.ad = ad

    def lookup(self, key: str) -> Stored | None:
        total = self.ad.lookup("totalslot" + key)
        return self.ad.lookup(key) if total is None else total

    def hides_gpus(self) -> bool:
        """The ad describes only the GPUs that are free."""
        return self.ad.lookup("gpus") != self.lookup("gpus")


class Clause:
    """One condition that `owner`, a job or a slot, sets for the other side."""

    def __init__(self, expression: Expr, owner: Ad) -> None:
        self.expression = expression
        self.owner = owner
        self.text = unparse(expression, old=True)
        self.own_names, self.other_names, _ = referenced_names(Ad({"": expression}, owner), [""])
        self.changes = expression.volatile or not CHANGING.isdisjoint(self.other_names)

    def holds(self, other: EmptySlot | Ad) -> bool:
        return is_true(evaluate(self.expression, self.owner, other))

    def could_hold(self, slot: EmptySlot) -> bool:
        return self.changes or self.holds(slot) or ("availablegpus" in self.other_names and slot.hides_gpus())


def clauses_of(ad: Ad, attribute: str) -> list[Clause]:
    return [Clause(part, ad) for part in Expr(value_tree(ad.get(attribute, True))).conjuncts()]


def job_clauses(job: Ad) -> list[Clause]:
    clauses = clauses_of(job, "Requirements")
    for key, test in requested(job).items():
        resource = key.removeprefix("request")
        if not any(key in clause.own_names and resource in clause.other_names for clause in clauses):
            clauses.append(Clause(Expr(value_tree(test)), job))
    return clauses


def requested(job: Ad) -> dict[str, Stored]:
    return {key: test for key, test in RESOURCES.items() if is_true(job.evaluate(key))}


def fits(job: Ad, slot: EmptySlot | Ad) -> bool:
    tests = [job.get("Requirements", True), *requested(job).values()]
    return all(is_true(evaluate(test, job, slot)) for test in tests)


def nodes_wanted(job: Ad) -> int:
    return int(as_number(job.evaluate("MinHosts"), 1)) if job.lookup("jobuniverse") == status.PARALLEL else 1


def room_for(job: Ad, slot: EmptySlot) -> int:
    """How many of the job's nodes a slot that it fits could hold."""
    if slot.lookup("partitionableslot") is not True:
        return 1
    needs = {key.removeprefix("request"): as_number(job.evaluate(key, slot)) for key in requested(job)}
    return int(min((as_number(evaluate(slot.lookup(name), slot)) // max(needs[name], 1) for name in needs), default=1))


def is_dynamic(slot: Ad) -> bool:
    return slot.lookup("dynamicslot") is True or slot.lookup("slottype") == "Dynamic"


def needs_slot(job: Ad) -> bool:
    return job.lookup("jobuniverse") not in SLOTLESS_UNIVERSES
