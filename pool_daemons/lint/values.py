"""Mistakes inside one value, in any language. condor_submit loads this, so it imports little."""

from __future__ import annotations

from pool_daemons.classad import UNDEFINED, Expr
from pool_daemons.classad.tree import levels, plain_reference

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from pool_daemons.classad import Stored
    from pool_daemons.classad.tree import Tree

BRACKETS, SENSE = "brackets", "sense"
ORDERINGS = ("<", "<=", ">", ">=")
COMPARISONS = (*ORDERINGS, "==", "!=", "=?=", "=!=")
ARITHMETIC = ("+", "-", "*", "/")
TEXT_ATTRIBUTES = ("arch", "opsys", "state", "activity")
THEIR_VALUES = ("x86_64", "intel", "aarch64", "linux", "windows", "macos", "unclaimed", "claimed", "idle", "busy")


def comment_in(text: str) -> str:
    """What follows a value as if it were a comment. A # inside quotes or a word is plain text."""
    position = 0
    while (position := text.find("#", position) + 1) > 0:
        before = text[: position - 1]
        if before[-1:] in " \t" and not before.replace('\\"', "").count('"') % 2 and not before.count("'") % 2:
            return "" if "\n" in text or not before else text[position - 1 :]
        if position > 10_000:
            break
    return ""


def slips(value: Stored | None) -> Iterator[tuple[str, str, str, str]]:
    """For an expression that parses but cannot mean what was intended: topic, a word to point at, cause and fix."""
    if not isinstance(value, Expr):
        return
    for level in levels(value.tree):
        for tree in level:
            if tree[0] == "call":
                yield from _unknown_function(tree[1])
            elif tree[0] == "chain" and tree[1][0] in COMPARISONS:
                yield from _comparison(tree)


def _unknown_function(name: str) -> Iterator[tuple[str, str, str, str]]:
    from pool_daemons.classad.functions import FAMILIES, FAMILY_OF

    if name.lower() not in FAMILY_OF and name.lower() != "ifthenelse":
        from pool_daemons.errors import did_you_mean

        fix = did_you_mean(name, ["ifThenElse", *" ".join(FAMILIES.values()).split()]) or "Correct the name."
        yield SENSE, name, f"there is no function {name}, so calling it gives error", fix


def _comparison(tree: Tree) -> Iterator[tuple[str, str, str, str]]:
    operators, sides = tree[1], tree[2]
    sums = [side for side in sides if side[0] == "chain" and side[1][0] in ARITHMETIC]
    terms = [*sides, *(term for side in sums for term in side[2])]
    if sums and (any(map(_is_text, terms)) or any(side in sums for side in sides[1:-1])):
        cause = f"arithmetic binds tighter than {operators[0]}, so this compares a sum instead of adding a comparison"
        yield BRACKETS, operators[0], cause, 'Put each comparison in brackets, as in Mips + (Site == "north").'
    elif len(operators) > 1 and operators[0] in ORDERINGS:
        yield SENSE, operators[0], "this compares true or false with a number", "Write A < X && X < B for a range."
    elif operators[0] in ("==", "!=") and any(side[0] == "literal" and side[1] is UNDEFINED for side in sides):
        fix = f"Write {'=?=' if operators[0] == '==' else '=!='} undefined."
        yield SENSE, "undefined", f"{operators[0]} undefined is never true, nor false", fix
    elif sides[1][0] == "name" and (word := sides[1][1]).lower() in THEIR_VALUES and _holds_text(sides[0]):
        yield SENSE, word, f"without quotes {word} names an attribute, which is undefined", f'Write "{word}".'


def _holds_text(tree: Tree) -> bool:
    reference = plain_reference(tree)
    return reference is not None and reference[1] in TEXT_ATTRIBUTES


def _is_text(tree: Tree) -> bool:
    return tree[0] == "literal" and isinstance(tree[1], str)
