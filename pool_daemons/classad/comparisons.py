"""Closures for comparisons. Most compare an attribute with a constant, so those take no further call."""

from __future__ import annotations

from pool_daemons.classad.operators import COMPARISONS, TESTS
from pool_daemons.classad.tree import plain_reference
from pool_daemons.classad.values import UNDEFINED, Special

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from pool_daemons.classad.runtime import Code, Run, Scope
    from pool_daemons.classad.tree import Tree

MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
SAME_TYPE_TESTS = TESTS | {"=?=": TESTS["=="], "=!=": TESTS["!="]}


def comparison(symbol: str, trees: list[Tree], codes: list[Code]) -> Code:
    if trees[0][0] == "literal":
        symbol, trees, codes = MIRRORED.get(symbol, symbol), trees[::-1], codes[::-1]
    if trees[1][0] == "literal":
        constant, reference = trees[1][1], plain_reference(trees[0])
        if symbol in ("=?=", "=!=") and type(constant) in (bool, Special):
            return with_singleton(symbol == "=?=", codes[0], constant)
        if reference and type(constant) in (int, float):
            return attribute_with_number(symbol, reference, codes[0], constant)
        is_short_ascii = type(constant) is str and constant.isascii() and len(constant) < 256
        if reference and is_short_ascii and symbol not in MIRRORED:
            return attribute_with_string(symbol, reference, codes[0], constant)
    return general(symbol, *codes)


def general(symbol: str, left: Code, right: Code) -> Code:
    test, compare = SAME_TYPE_TESTS[symbol], COMPARISONS[symbol]

    def code(my: Scope, target: Scope, run: Run) -> Any:
        first, second = left(my, target, run), right(my, target, run)
        return test(first, second) if type(first) is int and type(second) is int else compare(first, second, run)

    return code


def with_singleton(same: bool, operand: Code, constant: object) -> Code:
    return lambda my, target, run: (operand(my, target, run) is constant) is same


def attribute_with_number(symbol: str, reference: tuple[str, str], read: Code, constant: float) -> Code:
    test, compare, kind = SAME_TYPE_TESTS[symbol], COMPARISONS[symbol], type(constant)
    in_target, key, if_undefined = reference[0] == "target", reference[1], without_value(symbol)

    def code(my: Scope, target: Scope, run: Run) -> Any:
        value = (target if in_target else my).lookup(key)
        if type(value) is kind:
            return test(value, constant)
        value = read(my, target, run)
        return if_undefined if value is UNDEFINED else compare(value, constant, run)

    return code


def attribute_with_string(symbol: str, reference: tuple[str, str], read: Code, constant: str) -> Code:
    compare, folded, size = COMPARISONS[symbol], constant.lower(), len(constant)
    in_target, key, if_undefined = reference[0] == "target", reference[1], without_value(symbol)
    if_equal, ignores_case = symbol in ("==", "=?="), symbol in TESTS

    def code(my: Scope, target: Scope, run: Run) -> Any:
        value = (target if in_target else my).lookup(key)
        if type(value) is not str:
            value = read(my, target, run)
            if type(value) is not str:
                return if_undefined if value is UNDEFINED else compare(value, constant, run)
        if value == constant or (len(value) == size and ignores_case and value.lower() == folded and value.isascii()):
            return if_equal
        return not if_equal

    return code


def without_value(symbol: str) -> object:
    return UNDEFINED if symbol in TESTS else symbol == "=!="
