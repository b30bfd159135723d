"""HTCondor's clients name jobs in constraints. The ids are read back out, so that the schedd can use its indexes."""

from pool_daemons.classad import Expr
from pool_daemons.classad.tree import ungrouped
from pool_daemons.commands.job_ids import WHOLE_CLUSTER
from pool_daemons.daemon.listing import parse_typed
from pool_daemons.wire.requests import Selection

JobId = tuple[int, int]


def selection_for(constraint: str) -> Selection:
    """At least the jobs that meet the constraint, which must still be applied."""
    expression = parse_typed(constraint, "constraint") if constraint.strip() else True
    return Selection(ids=possible_ids(expression) if isinstance(expression, Expr) else [])


def possible_ids(expression: Expr) -> list[JobId]:
    """Empty if any job might meet it."""
    tree = ungrouped(expression.tree)
    if tree[0] == "chain" and tree[1][0] == "||":
        choices = [possible_ids(Expr(choice)) for choice in tree[2]]
        return [job for choice in choices for job in choice] if all(choices) else []
    clauses = expression.conjuncts()
    equalities = filter(None, (clause.equality() for clause in clauses))
    fixed = {name: value for scope, name, value in equalities if scope != "target" and type(value) is int}
    if "clusterid" in fixed:
        return [(fixed["clusterid"], fixed.get("procid", WHOLE_CLUSTER))]
    return next(filter(None, map(possible_ids, clauses)), []) if len(clauses) > 1 else []
