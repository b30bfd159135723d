"""One evaluation: its budget, and the lists and nested ads that exist only while it runs.

Compiled code is called as `code(my, target, run)`.
"""

from __future__ import annotations

import time

from pool_daemons.classad.expr import Expr
from pool_daemons.classad.limits import CHARACTERS_PER_STEP, MAX_REFERENCE_DEPTH, MAX_REGEX_SECONDS, MAX_STEPS
from pool_daemons.classad.values import ERROR, UNDEFINED
from pool_daemons.errors import PoolError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence
    from typing import Any, Protocol, TypeVar

    from pool_daemons.classad import Stored, Value
    from pool_daemons.classad.ad import Ad

    class Scope(Protocol):
        """All that the evaluator needs of an ad."""

        def lookup(self, key: str, /) -> Stored | None: ...

    Code = Callable[[Scope, Scope, "Run"], Any]
    Given = TypeVar("Given")
    Made = TypeVar("Made")
else:
    Scope = object

NO_CEILING = 1 << 62


class Abandoned(Exception):
    """A limit was passed. The whole evaluation gives ERROR, so that no expression can carry on past it."""


class Run:
    """The state of one evaluation. The defaults are on the class, so making one costs next to nothing."""

    steps = MAX_STEPS
    depth = 0
    regex_seconds = MAX_REGEX_SECONDS
    now: float | None = None

    def spend(self, steps: int) -> None:
        self.steps -= steps
        if self.steps < 0:
            raise Abandoned

    def spend_on(self, text: str) -> None:
        self.spend(len(text) // CHARACTERS_PER_STEP)

    def clock(self) -> int:
        if self.now is None:
            self.now = time.time()
        return int(self.now)


class TooCostly(PoolError):
    """Many evaluations together passed their allowance."""


class Effort:
    """The steps of all evaluations so far. Whoever evaluates many times reads it, to pace or limit the whole."""

    __slots__ = ("ceiling", "steps")

    def __init__(self) -> None:
        self.steps = 0
        self.ceiling = NO_CEILING

    def within(self, steps: int, work: Callable[[Given], Made], given: Given) -> Made:
        """Raises TooCostly from the first evaluation that begins after `work` has taken that many steps."""
        outer, self.ceiling = self.ceiling, self.steps + steps
        try:
            return work(given)
        finally:
            self.ceiling = outer


EFFORT = Effort()


class NoAd:
    """Stands in for an ad that was not given."""

    def lookup(self, key: str) -> None:
        return None


NO_AD: Scope = NoAd()


def follow(expr: Expr, my: Scope, target: Scope, run: Run) -> Any:
    """Evaluate an attribute's expression. Only this can repeat work, so this is where work is counted."""
    code = expr.code or expr.compile()
    depth = run.depth
    run.steps = steps = run.steps - expr.steps
    if steps < 0 or depth > MAX_REFERENCE_DEPTH:
        raise Abandoned
    run.depth = depth + 1
    value = code(my, target, run)
    run.depth = depth
    return value


class Items:
    """A list. Entries that are expressions are evaluated when asked for, in the ads where they were written."""

    __slots__ = ("entries", "my", "target")

    def __init__(self, entries: Sequence[Any], my: Scope = NO_AD, target: Scope = NO_AD) -> None:
        self.entries = entries
        self.my = my
        self.target = target

    def value(self, position: int, run: Run) -> Any:
        entry = self.entries[position]
        return follow(entry, self.my, self.target, run) if type(entry) is Expr else entry

    def each(self, run: Run) -> Iterator[Any]:
        """The values one by one, for a caller that may stop early."""
        for entry in self.entries:
            run.spend(1)
            yield follow(entry, self.my, self.target, run) if type(entry) is Expr else entry

    def values(self, run: Run) -> list[Any]:
        return list(self.each(run))


class Record:
    """An ad as a value. `outer` is the ad in which it was written, or None for one of the two top-level ads.

    An unscoped name in a nested ad is not sought in the target, except under evalInEachContext (`sees_target`).
    """

    __slots__ = ("lookup", "outer", "scope", "sees_target", "target")

    def __init__(self, scope: Scope, outer: Scope | None, target: Scope, sees_target: bool = False) -> None:
        self.sees_target = sees_target
        self.scope = scope
        self.lookup = scope.lookup
        self.outer = outer
        self.target = target

    def ad(self) -> Ad:
        from pool_daemons.classad.ad import Ad

        if self.scope is NO_AD:
            return Ad()
        if not isinstance(self.scope, Ad):  # a bare Scope cannot list its attributes
            raise Abandoned
        return self.scope

    def as_scope(self) -> Scope:
        return self.scope if self.outer is None else self


def outermost(scope: Scope) -> Scope:
    while type(scope) is Record:
        scope = scope.scope if scope.outer is None else scope.outer
    return scope


def as_record(scope: Scope, target: Scope) -> Record:
    return scope if type(scope) is Record else Record(scope, None, target)


def seek(key: str, scope: Scope, target: Scope, run: Run) -> Any:
    """The value of `key` in `scope` or the ads round it, or of the built-in name; None if there is neither."""
    inner = scope
    while (stored := scope.lookup(key)) is None:
        if type(scope) is not Record or scope.outer is None:
            return built_in(key, inner, target, run)
        run.spend(1)
        scope = scope.outer
    return follow(stored, scope, target, run) if type(stored) is Expr else stored


def built_in(key: str, scope: Scope, target: Scope, run: Run) -> Any:
    if key == "currenttime":
        return run.clock()
    if key in ("my", "self"):
        return as_record(scope, target)
    if key in ("target", "other"):
        return UNDEFINED if target is NO_AD else Record(target, None, outermost(scope))
    if key in ("root", "toplevel"):
        return Record(outermost(scope), None, target)
    if key == "parent":
        return as_record(scope.outer, target) if type(scope) is Record and scope.outer is not None else UNDEFINED
    return None


def exported(value: Any, run: Run) -> Any:
    """A value that no longer depends on the evaluation."""
    if type(value) is Items:
        run.spend(4 * len(value.entries))
        return [exported(item, run) for item in value.values(run)]
    if type(value) is Record:
        run.spend(len(value.ad()))
        return value.ad().copy()
    if type(value) is str:
        run.spend_on(value)
    return value


def evaluate(
    stored: Stored | None, my: Scope | None = None, target: Scope | None = None, now: float | None = None
) -> Value:
    """The value of `stored` between two ads. A cycle, or passing a limit, gives ERROR; see also `Effort.within`."""
    if type(stored) is not Expr:
        return UNDEFINED if stored is None else stored  # type: ignore[return-value]
    if EFFORT.steps > EFFORT.ceiling:
        raise TooCostly("the expressions take too long to work out", "Simplify them.")
    run = Run()
    if now is not None:
        run.now = now
    try:
        code = stored.code or stored.compile()
        value: Value = code(NO_AD if my is None else my, NO_AD if target is None else target, run)
        if type(value) in CONTAINERS:
            value = exported(value, run)
    except (Abandoned, RecursionError):
        value = ERROR
    EFFORT.steps += MAX_STEPS - run.steps + stored.steps
    return value


CONTAINERS: frozenset[type] = frozenset((Items, Record))
