"""Which attributes an expression can read, for grouping look-alike ads and for knowing when to evaluate again."""

from __future__ import annotations

from pool_daemons.classad.expr import Expr
from pool_daemons.classad.tree import children, plain_reference

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from pool_daemons.classad.runtime import Scope
    from pool_daemons.classad.tree import Tree

AD_NAMES = frozenset(("my", "target", "self", "other", "parent", "root", "toplevel"))
OPAQUE_FUNCTIONS = ("eval", "evalineachcontext", "countmatches", "unresolved")
CLOCK_FUNCTIONS = ("time", "currenttime", "daytime", "timezoneoffset", "random")
CLOCK_FUNCTIONS_WITHOUT_ARGUMENTS = ("formattime", "abstime")


class Reads:
    """What one tree reads. It may list too much, but never too little unless `opaque` is set."""

    __slots__ = ("opaque", "references", "volatile")

    def __init__(self, tree: Tree, besides: Reads | None = None) -> None:
        self.volatile: bool = besides.volatile if besides else False
        self.opaque: bool = besides.opaque if besides else False
        found: set[tuple[str, str]] = set()
        pending = [tree]
        while pending:
            node = pending.pop()
            kind = node[0]
            if reference := plain_reference(node):
                found.add(reference)
                continue
            if kind == "select" and node[1][0] == "name" and node[1][1].lower() == "other":
                found |= {("my", "other"), ("target", node[2].lower())}
                continue
            if kind in ("root", "select"):  # a nested ad that lacks the name passes it to the ad round it
                found.add(("my" if kind == "root" else "", node[-1].lower()))
                self.opaque |= node[-1].lower() in AD_NAMES
            elif kind == "call":
                function = node[1].lower()
                self.opaque |= function in OPAQUE_FUNCTIONS
                self.volatile |= function in CLOCK_FUNCTIONS
                self.volatile |= function in CLOCK_FUNCTIONS_WITHOUT_ARGUMENTS and not node[2]
            pending += children(node)
        self.references: frozenset[tuple[str, str]] = besides.references | found if besides else frozenset(found)
        self.volatile |= any(name == "currenttime" for _, name in found)
        self.opaque |= any(name in AD_NAMES and (scope, name) != ("my", "other") for scope, name in found)


def referenced_names(scope: Scope, roots: Iterable[str]) -> tuple[set[str], set[str], bool]:
    """Follow the attributes `roots` through `scope`.

    Returns the lower-case names sought in `scope` (the roots and absent names among them), those that may be sought
    in the other ad, and whether anything on the way is volatile or opaque.
    """
    own = {root.lower() for root in roots}
    other: set[str] = set()
    volatile = False
    pending = list(own)
    while pending:
        stored = scope.lookup(pending.pop())
        if type(stored) is not Expr:
            continue
        reads = stored.reads
        volatile = volatile or reads.volatile or reads.opaque
        for side, name in reads.references:
            if side == "target" or (not side and scope.lookup(name) is None):
                other.add(name)
            if side != "target" and name not in own:
                own.add(name)
                pending.append(name)
    return own, other, volatile
