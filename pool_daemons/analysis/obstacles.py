"""The clauses that keep a job from every slot, and the nearest thing on offer."""

from __future__ import annotations

from collections.abc import Iterable

from pool_daemons.analysis.clauses import (
    Clause,
    EmptySlot,
    fits,
    is_dynamic,
    job_clauses,
    needs_slot,
    nodes_wanted,
    room_for,
)
from pool_daemons.classad import UNDEFINED, Ad, Expr, Value, evaluate, unparse
from pool_daemons.classad.tree import levels, plain_reference, ungrouped
from pool_daemons.errors import did_you_mean

MIRRORED = {">=": "<=", ">": "<", "<=": ">=", "<": ">", "==": "==", "=?=": "=?="}
UNITS = {"memory": " MB", "disk": " KB"}
MAX_OBSTACLES = 5
MAX_OFFERS = 4
SLOTS_TO_SAMPLE = 200  # for the names of attributes; reading every slot's would hold up the collector
MAX_CLAUSE_LENGTH = 200
CHANGE_REQUIREMENTS = "change the job's requirements"


class Obstacle:
    def __init__(self, cause: str, fix: str = CHANGE_REQUIREMENTS) -> None:
        self.cause = cause
        self.fix = fix

    def __str__(self) -> str:
        return f"{self.cause}; {self.fix}" + ("" if self.fix.endswith("?") else ".")


def never_runs(job: Ad, slots: Iterable[Ad]) -> list[str]:
    """Warnings for a job that no slot could run, even with nothing else running and whatever its START says."""
    if not needs_slot(job):
        return []
    rejected, room, wanted = [], 0, nodes_wanted(job)
    for slot in (EmptySlot(ad) for ad in slots if not is_dynamic(ad)):
        if not fits(job, slot):
            rejected.append(slot)
        elif (room := room + max(room_for(job, slot), 1)) >= wanted:
            return []
    if room:
        return [f"This job {too_many_nodes(wanted, room)}"]
    return [f"No slot can run this job: {obstacle}" for obstacle in obstacles(job, rejected)]


def too_many_nodes(wanted: int, room: int) -> str:
    return f"needs {wanted} slots at once, and the pool has room for {room}; lower machine_count, or request less."


def obstacles(job: Ad, slots: list[EmptySlot]) -> list[Obstacle]:
    if not slots:
        return [Obstacle("the pool has no slots", "start an execute host, or see `condor_status -master`")]
    clauses = job_clauses(job)
    unmet = [clause for clause in clauses if not any(map(clause.could_hold, slots))]
    if unmet:
        return [explain(clause, slots, "") for clause in unmet[:MAX_OBSTACLES]]
    narrowing: list[str] = []
    for clause in clauses:
        left = list(filter(clause.could_hold, slots))
        if not left:
            return [explain(clause, slots, f" where {shortened(' && '.join(narrowing))}")]
        if len(left) < len(slots):
            narrowing.append(clause.text)
        slots = left
    return []


def explain(clause: Clause, slots: list[EmptySlot], where: str) -> Obstacle:
    """`where` says how `slots` were picked, if they are not the whole pool."""
    needs = f"it needs {shortened(clause.text)}"
    spelled = spellings(clause)
    names = [name for name in spelled if name in clause.other_names]
    if not names:
        return Obstacle(f"{needs}, which is {unparse(evaluate(clause.expression, clause.owner))} whatever the slot")
    comparison = compared(clause)
    if comparison and (offers := on_offer(comparison[0], slots)):
        return nearest(needs, *comparison, offers, where)
    for name in names:
        if all(slot.lookup(name) is None for slot in slots):
            return unknown_attribute(needs, spelled[name], clause.owner, slots, where)
    offered = [f"{spelled[name]} is {listed(on_offer(name, slots))}" for name in names[:MAX_OFFERS]]
    return Obstacle(f"{needs}, but on the slots{where} {' and '.join(offered)}")


def spellings(clause: Clause) -> dict[str, str]:
    """The attributes that a clause reads, as typed where it names them itself."""
    nodes = [node for level in levels(clause.expression.tree) for node in level]
    typed = {node[-1].lower(): node[-1] for node in nodes if plain_reference(node)}
    return typed | {name: name for name in sorted(clause.other_names) if name not in typed}


def compared(clause: Clause) -> tuple[str, str, Expr, Value] | None:
    """For `slot's attribute OP something of the job's`: the attribute, the operator, the other side and its value."""
    tree = ungrouped(clause.expression.tree)
    if tree[0] != "chain" or len(tree[1]) != 1 or tree[1][0] not in MIRRORED or len(clause.other_names) != 1:
        return None
    left, right = map(ungrouped, tree[2])
    for side, operator, other in ((left, tree[1][0], right), (right, MIRRORED[tree[1][0]], left)):
        reference = plain_reference(side)
        if reference and reference[0] != "my" and reference[1] in clause.other_names:
            return reference[1], operator, Expr(other), evaluate(Expr(other), clause.owner)
    return None


def on_offer(name: str, slots: list[EmptySlot]) -> list[Value]:
    values = (evaluate(slot.lookup(name), slot) for slot in slots)
    return list({unparse(value): value for value in values if value is not UNDEFINED}.values())


def nearest(
    needs: str, name: str, operator: str, asked: Expr, wanted: Value, offers: list[Value], where: str
) -> Obstacle:
    unit = UNITS.get(name, "")
    if asked.tree[0] != "literal":
        needs += f" ({shortened(unparse(wanted))}{unit})"
    numbers = [offer for offer in offers if isinstance(offer, (int, float)) and not isinstance(offer, bool)]
    if numbers and isinstance(wanted, (int, float)):
        goal = wanted
        best = min(numbers, key=lambda offer: abs(offer - goal))
        extreme = {">": "most", "<": "least"}.get(operator[0], "nearest")
        cause = f"{needs}, but the {extreme} on offer{where} is {best}{unit}"
        if asked.text.lower().removeprefix("my.") == f"request{name}":
            return Obstacle(cause, f"lower request_{name}")
        return Obstacle(cause)
    cause = f"{needs}, but the slots{where} offer {listed(offers)}"
    texts = [unparse(offer) for offer in offers if isinstance(offer, str)]
    return Obstacle(cause, as_clause(did_you_mean(unparse(wanted), texts)) or CHANGE_REQUIREMENTS)


def unknown_attribute(needs: str, name: str, job: Ad, slots: list[EmptySlot], where: str) -> Obstacle:
    if f"Request{name}" in job:
        return Obstacle(f"{needs}, but no slot{where} has any {name}", f"remove request_{name.lower()}")
    sample = slots[:: len(slots) // SLOTS_TO_SAMPLE + 1]
    known = {attribute for slot in sample for attribute in slot.ad}.union(job)
    suggestion = did_you_mean(name, sorted(other for other in known if other.lower() != name.lower()))
    return Obstacle(
        f"{needs}, but no slot{where} has the attribute {name}", as_clause(suggestion) or CHANGE_REQUIREMENTS
    )


def as_clause(sentence: str) -> str:
    return sentence[:1].lower() + sentence[1:]


def listed(values: list[Value]) -> str:
    texts = [shortened(unparse(value)) for value in values[:MAX_OFFERS]]
    more = f" or {len(values) - MAX_OFFERS} more" if len(values) > MAX_OFFERS else ""
    return " or ".join(texts or ["undefined"]) + more


def shortened(text: str) -> str:
    return text if len(text) <= MAX_CLAUSE_LENGTH else text[:MAX_CLAUSE_LENGTH] + "..."
