"""Functions that work on expressions instead of their values."""

from __future__ import annotations

from pool_daemons.classad.expr import Expr
from pool_daemons.classad.forms import value_tree
from pool_daemons.classad.functions.conversions import to_string, written
from pool_daemons.classad.lexer import ParseError
from pool_daemons.classad.operators import mismatch
from pool_daemons.classad.parser import parse
from pool_daemons.classad.references import AD_NAMES
from pool_daemons.classad.runtime import Items, Record, follow
from pool_daemons.classad.tree import children, plain_reference
from pool_daemons.classad.values import ERROR, UNDEFINED, Special, is_true, to_bytes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from pool_daemons.classad import Stored
    from pool_daemons.classad.functions import Function
    from pool_daemons.classad.runtime import Run, Scope

STEPS_PER_PARSE = 40
STEPS_PER_PARSED_CHARACTER = 8


def evaluate_text(my: Scope, target: Scope, run: Run, source: Expr) -> Any:
    text = to_string(run, follow(source, my, target, run))
    if type(text) is Special:
        return ERROR
    run.spend(STEPS_PER_PARSE + STEPS_PER_PARSED_CHARACTER * len(text))
    try:
        stored = parse(text)
    except ParseError:
        return ERROR
    return follow(stored, my, target, run) if type(stored) is Expr else stored


def named_by(argument: Expr, my: Scope, target: Scope) -> Stored | None:
    """What the attribute that `argument` names holds, unevaluated."""
    reference = plain_reference(argument.tree)
    if reference is None:
        return None
    side, key = reference
    stored = None if side == "target" else my.lookup(key)
    return target.lookup(key) if stored is None and side != "my" else stored


def is_reference(argument: Expr) -> bool:
    return argument.tree[0] in ("name", "select", "root")


def unparse_attribute(my: Scope, target: Scope, run: Run, attribute: Expr) -> Any:
    if not is_reference(attribute):
        return ERROR
    reference = plain_reference(attribute.tree)
    stored = None if reference is None else (target if reference[0] == "target" else my).lookup(reference[1])
    return "" if stored is None else written(stored, run)


def unresolved_names(stored: Stored, scope: Scope, run: Run) -> list[str]:
    """The names that `stored` reads, directly or through `scope`, and that `scope` cannot supply."""
    spellings: dict[str, str] = {}
    visited = set()
    pending = [value_tree(stored)]
    while pending:
        run.spend(4)
        tree = pending.pop()
        reference = plain_reference(tree)
        if reference is None:
            pending += reversed(children(tree))
            continue
        side, key = reference
        run.spend_on(key)
        held = None if side == "target" else scope.lookup(key)
        if held is None and key not in AD_NAMES and key != "currenttime":
            spellings.setdefault(key, tree[-1])
        elif type(held) is Expr and key not in visited:
            visited.add(key)
            pending.append(held.tree)
    return [spellings[key] for key in sorted(spellings)]


def unresolved(my: Scope, target: Scope, run: Run, attribute: Expr, wanted: Expr | None = None) -> Any:
    if not is_reference(attribute):
        return ERROR
    stored = named_by(attribute, my, target)
    if stored is None:
        return UNDEFINED
    names = unresolved_names(stored, my, run)
    if wanted is None:
        return ",".join(names)
    from pool_daemons.classad.patterns import compiled, search

    text = follow(wanted, my, target, run)
    pattern = compiled(run, text, "i") if type(text) is str else None
    return ERROR if pattern is None else any(search(run, pattern, to_bytes(name)) for name in names)


def evaluate_in_each(my: Scope, target: Scope, run: Run, argument: Expr, ads: Expr) -> Any:
    """If `argument` names an attribute, it is that attribute's expression that is evaluated in each ad."""
    contexts = follow(ads, my, target, run)
    if type(contexts) is not Items:
        return mismatch(contexts)
    stored = named_by(argument, my, target)
    expr = argument if stored is None else stored
    results = []
    for context in contexts.each(run):
        if type(context) is not Record:
            results.append(mismatch(context))
        elif type(expr) is not Expr:
            results.append(expr)
        else:
            scope = Record(context.scope, context.outer, context.target, sees_target=True)
            results.append(follow(expr, scope, context.target, run))
    return Items(results)


def count_matches(my: Scope, target: Scope, run: Run, argument: Expr, ads: Expr) -> Any:
    results = evaluate_in_each(my, target, run, argument, ads)
    if type(results) is Items:
        return sum(map(is_true, results.entries))
    return 0 if results is UNDEFINED else ERROR


FUNCTIONS: dict[str, Function] = {
    "eval": evaluate_text,
    "unparse": unparse_attribute,
    "unresolved": unresolved,
    "evalineachcontext": evaluate_in_each,
    "countmatches": count_matches,
}
