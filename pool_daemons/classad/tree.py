"""The shape of a parsed expression: nested tuples whose first item is the kind.

    ("literal", value)                     ("list", items)
    ("name", name)                         ("ad", names, items)
    ("root", name)             .name       ("call", name, items)
    ("select", tree, name)     tree.name   ("chain", operators, items)     a + b - c, all of one precedence
    ("index", tree, tree)      tree[tree]  ("if", items)                   a ? b : c ? d : e, as (a, b, c, d, e)
    ("unary", operator, tree)              ("group", tree)                 parentheses, kept for printing

Chains are flat so that a list of 2,000 alternatives needs no recursion.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    Tree = tuple[Any, ...]


def children(tree: Tree) -> tuple[Tree, ...]:
    kind = tree[0]
    if kind in ("literal", "name", "root"):
        return ()
    if kind == "select":
        return tree[1:2]
    if kind == "index":
        return tree[1:]
    return tree[-1:] if kind in ("unary", "group") else tree[-1]


def levels(tree: Tree) -> Iterator[list[Tree]]:
    """The nodes at each depth, from the top."""
    level = [tree]
    while level:
        yield level
        level = [child for node in level for child in children(node)]


def ungrouped(tree: Tree) -> Tree:
    while tree[0] == "group":
        tree = tree[1]
    return tree


def plain_reference(tree: Tree) -> tuple[str, str] | None:
    """The scope and lower-case name of `X`, `MY.X` or `TARGET.X`."""
    if tree[0] == "name":
        return "", tree[1].lower()
    if tree[0] == "select" and tree[1][0] == "name" and (scope := tree[1][1].lower()) in ("my", "target"):
        return scope, tree[2].lower()
    return None
