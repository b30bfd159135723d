"""An expression: its tree, and what is worked out from the tree on first use."""

from __future__ import annotations

from pool_daemons.classad.tree import levels, plain_reference, ungrouped
from pool_daemons.classad.unparser import EXACT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pool_daemons.classad.references import Reads
    from pool_daemons.classad.runtime import Code
    from pool_daemons.classad.tree import Tree

SCALARS = (bool, int, float, str)


class Expr:
    """Anything that an ad holds other than a plain boolean, number or string. Immutable, and equal by text."""

    __slots__ = ("_parts", "_reads", "_text", "code", "steps", "tree")

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.code: Code | None = None
        self.steps = 0
        self._text = ""
        self._reads: Reads | None = None
        self._parts: tuple[Expr, Expr] | None = None

    def compile(self) -> Code:
        from pool_daemons.classad.compiler import compile_tree

        self.steps = sum(map(len, levels(self.tree)))
        self.code = compile_tree(self.tree)
        return self.code

    @property
    def text(self) -> str:
        if not self._text:
            self._text = EXACT.text(self.tree)
        return self._text

    @property
    def reads(self) -> Reads:
        if self._reads is None:
            from pool_daemons.classad.references import Reads

            self._reads = Reads(self._parts[0].tree, self._parts[1].reads) if self._parts else Reads(self.tree)
        return self._reads

    @property
    def references(self) -> frozenset[tuple[str, str]]:
        """The (scope, lower-case name) of each attribute named; scope is "my", "target" or ""."""
        return self.reads.references

    @property
    def volatile(self) -> bool:
        """Whether the value can change while the ads stay the same."""
        return self.reads.volatile

    @property
    def opaque(self) -> bool:
        """Whether it may read attributes that `references` does not list."""
        return self.reads.opaque

    def preceded_by(self, clause: Expr) -> Expr:
        """This conjunction with one more clause in front, keeping what has been worked out about it."""
        joined = Expr(("chain", ("&&", *self.tree[1]), (clause.tree, *self.tree[2])))
        joined._text, joined._parts = f"{clause.text} && {self.text}", (clause, self)
        return joined

    def conjuncts(self) -> list[Expr]:
        """The clauses that must all be true for this to be true."""
        clauses, pending = [], [self.tree]
        while pending:
            tree = ungrouped(pending.pop())
            if tree[0] == "chain" and tree[1][0] == "&&":
                pending += reversed(tree[2])
            else:
                clauses.append(self if tree is self.tree else Expr(tree))
        return clauses

    def equality(self) -> tuple[str, str, bool | int | float | str] | None:
        """The scope, lower-case name and literal of `X == literal` or `X =?= literal`, either way round."""
        tree = ungrouped(self.tree)
        if tree[0] != "chain" or tree[1] not in (("==",), ("=?=",)):
            return None
        left, right = map(ungrouped, tree[2])
        name, literal = (right, left) if left[0] == "literal" else (left, right)
        reference = plain_reference(name)
        if reference and literal[0] == "literal" and type(literal[1]) in SCALARS and not (self.volatile or self.opaque):
            return *reference, literal[1]
        return None

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Expr) and self.text == other.text)

    def __hash__(self) -> int:
        return hash(self._text or self.text)

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"Expr({self.text!r})"

    def __reduce__(self) -> tuple[object, ...]:
        return Expr, (self.tree,)


Stored = bool | int | float | str | Expr


def stored_tree(tree: Tree) -> Stored:
    """A tree as an ad holds it."""
    if tree[0] == "literal" and isinstance(tree[1], SCALARS):
        return tree[1]
    return Expr(tree)
