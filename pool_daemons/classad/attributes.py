"""Closures that read attributes and list items."""

from __future__ import annotations

from pool_daemons.classad.expr import Expr
from pool_daemons.classad.operators import mismatch
from pool_daemons.classad.references import AD_NAMES
from pool_daemons.classad.runtime import NO_AD, Items, Record, follow, outermost, seek
from pool_daemons.classad.values import ERROR, UNDEFINED

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from pool_daemons.classad.runtime import Code, Run, Scope


def reference(scope: str, key: str) -> Code:
    """The code for `key`, `MY.key` or `TARGET.key`."""
    is_built_in = key in AD_NAMES or key == "currenttime"
    unscoped = not scope

    def from_my(my: Scope, target: Scope, run: Run) -> Any:
        stored = my.lookup(key)
        if stored is not None:
            return follow(stored, my, target, run) if type(stored) is Expr else stored
        if is_built_in or type(my) is Record:
            value = seek(key, my, target, run)
            if value is not None or not (type(my) is Record and my.sees_target):
                return or_undefined(value)
            my = outermost(my)
        if unscoped and target is not NO_AD and (stored := target.lookup(key)) is not None:
            return follow(stored, target, my, run) if type(stored) is Expr else stored
        return UNDEFINED

    def from_target(my: Scope, target: Scope, run: Run) -> Any:
        stored = target.lookup(key)
        if stored is not None:
            return follow(stored, target, outermost(my), run) if type(stored) is Expr else stored
        if is_built_in and target is not NO_AD:
            return seek(key, target, outermost(my), run)
        return UNDEFINED

    return from_target if scope == "target" else from_my


def root_reference(key: str) -> Code:
    """`.key`. Between two ads the root is the pair itself, which has no attributes."""
    return lambda my, target, run: or_undefined(seek(key, outermost(my), target, run) if target is NO_AD else None)


def or_undefined(value: Any) -> Any:
    return UNDEFINED if value is None else value


def select(container: Any, key: str, run: Run) -> Any:
    """`container.key`, which for a list is the list of each item's."""
    if type(container) is Record:
        return or_undefined(seek(key, container.as_scope(), container.target, run))
    if type(container) is Items:
        return Items([select(item, key, run) for item in container.values(run)])
    return mismatch(container)


def subscript(container: Any, index: Any, run: Run) -> Any:
    """`container[index]`. Unlike `container.name`, it does not look in the ads round a nested one."""
    if type(container) is Items and type(index) is int:
        return container.value(index, run) if 0 <= index < len(container.entries) else ERROR
    if type(container) is Record and type(index) is str:
        run.spend_on(index)
        key = index.lower()
        return UNDEFINED if container.lookup(key) is None else select(container, key, run)
    return mismatch(container, index)
