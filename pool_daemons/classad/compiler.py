"""Trees to closures. No source text is ever generated."""

from __future__ import annotations

from pool_daemons.classad import attributes, functions
from pool_daemons.classad.ad import Ad
from pool_daemons.classad.comparisons import comparison
from pool_daemons.classad.expr import Expr, stored_tree
from pool_daemons.classad.operators import ARITHMETIC, COMPARISONS, UNARY, truth
from pool_daemons.classad.runtime import Items, Record
from pool_daemons.classad.tree import plain_reference, ungrouped
from pool_daemons.classad.values import ERROR, UNDEFINED

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from pool_daemons.classad.runtime import Code, Run, Scope
    from pool_daemons.classad.tree import Tree


def compile_tree(tree: Tree) -> Code:
    tree = ungrouped(tree)
    if reference := plain_reference(tree):
        return attributes.reference(*reference)
    return BUILDERS[tree[0]](*tree[1:])


def constant(value: object) -> Code:
    return lambda my, target, run: value


def unary(symbol: str, tree: Tree) -> Code:
    apply, operand = UNARY[symbol], compile_tree(tree)
    return lambda my, target, run: apply(operand(my, target, run))


def chain(symbols: tuple[str, ...], trees: tuple[Tree, ...]) -> Code:
    codes = list(map(compile_tree, trees))
    symbol = symbols[0]
    if symbol in ("&&", "||"):
        return logical(codes, neutral=symbol == "&&")
    if symbol == "?:":
        return first_defined(codes)
    if symbol not in COMPARISONS:
        return calculation(symbols, codes)
    return comparison(symbol, list(map(ungrouped, trees)), codes) if len(codes) == 2 else comparisons(symbols, codes)


def logical(clauses: list[Code], neutral: bool) -> Code:
    """`neutral` is the value that leaves the outcome open: true for &&, false for ||."""
    decisive = not neutral

    def code(my: Scope, target: Scope, run: Run) -> Any:
        result: object = neutral
        for clause in clauses:
            value = clause(my, target, run)
            if value is not neutral:
                if value is decisive:
                    return value
                value = truth(value)
                if value is UNDEFINED:
                    result = value
                elif value is not neutral:
                    return value
        return result

    return code


def first_defined(choices: list[Code]) -> Code:
    def code(my: Scope, target: Scope, run: Run) -> Any:
        for choice in choices:
            if (value := choice(my, target, run)) is not UNDEFINED:
                break
        return value

    return code


def calculation(symbols: tuple[str, ...], codes: list[Code]) -> Code:
    first, rest = codes[0], [(ARITHMETIC[symbol], code) for symbol, code in zip(symbols, codes[1:], strict=True)]

    def code(my: Scope, target: Scope, run: Run) -> Any:
        value = first(my, target, run)
        for apply, operand in rest:
            value = apply(value, operand(my, target, run))
        return value

    return code


def comparisons(symbols: tuple[str, ...], codes: list[Code]) -> Code:
    def code(my: Scope, target: Scope, run: Run) -> Any:
        value = codes[0](my, target, run)
        for symbol, operand in zip(symbols, codes[1:], strict=True):
            value = COMPARISONS[symbol](value, operand(my, target, run), run)
        return value

    return code


def conditional(trees: tuple[Tree, ...]) -> Code:
    *codes, otherwise = map(compile_tree, trees)
    branches = list(zip(codes[::2], codes[1::2], strict=True))

    def code(my: Scope, target: Scope, run: Run) -> Any:
        for condition, branch in branches:
            value = condition(my, target, run)
            if value is True or (value is not False and (value := truth(value)) is True):
                return branch(my, target, run)
            if value is not False:
                return value
        return otherwise(my, target, run)

    return code


def list_of(trees: tuple[Tree, ...]) -> Code:
    entries = list(map(stored_tree, trees))
    if not any(type(entry) is Expr for entry in entries):
        return constant(Items(entries))
    return lambda my, target, run: Items(entries, my, target)


def nested_ad(names: tuple[str, ...], trees: tuple[Tree, ...]) -> Code:
    ad = Ad(zip(names, map(stored_tree, trees), strict=True))
    return lambda my, target, run: Record(ad, my, target)


def selection(tree: Tree, name: str) -> Code:
    container, key = compile_tree(tree), name.lower()
    return lambda my, target, run: attributes.select(container(my, target, run), key, run)


def subscription(tree: Tree, index_tree: Tree) -> Code:
    container, index = compile_tree(tree), compile_tree(index_tree)
    return lambda my, target, run: attributes.subscript(container(my, target, run), index(my, target, run), run)


def call(name: str, trees: tuple[Tree, ...]) -> Code:
    if name.lower() == "ifthenelse" and len(trees) == 3:
        return conditional(trees)
    if name.lower() == "reltime" and len(trees) == 1 and type(text := stored_tree(trees[0])) is str:
        from pool_daemons.classad.times import read_relative

        # HTCondor evaluates this literal form to plain seconds, so that it compares with numbers.
        duration = read_relative(text)
        return constant(duration.seconds if duration else ERROR)
    return functions.call(name.lower(), trees, compile_tree)


BUILDERS: dict[str, Callable[..., Code]] = {
    "literal": constant,
    "root": lambda name: attributes.root_reference(name.lower()),
    "select": selection,
    "index": subscription,
    "unary": unary,
    "chain": chain,
    "if": conditional,
    "list": list_of,
    "ad": nested_ad,
    "call": call,
}
