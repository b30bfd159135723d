"""Answering a Query in slices, so that a long listing holds up no other work."""

from __future__ import annotations

import asyncio
import itertools
import sys
import time
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from msgspec import Raw

from pool_daemons.classad import EFFORT, Expr, Stored, TooCostly, evaluate, is_name, is_true, parse, to_wire
from pool_daemons.classad.wire import WireAd, WireValue
from pool_daemons.errors import PoolError
from pool_daemons.wire.link import Link, encode
from pool_daemons.wire.requests import Ads, Query, Rows

if TYPE_CHECKING:
    from pool_daemons.classad import Value

SLICE_SECONDS = 0.004
SLICE_BYTES = 1 << 18  # jobs share their cluster's values, so a listing can be far larger than the queue
MAX_COLUMNS = 500
MOST_ROW_STEPS = 1_000_000
SHOWN_CHARACTERS_PER_STEP = 8
SHORT_TEXT = 4096  # is shown without being counted
UNDEFINED, ERROR = ("undefined",), ("error",)

Item = TypeVar("Item")


class Listed(Protocol):
    def lookup(self, key: str) -> Stored | None: ...

    def to_wire(self) -> WireAd: ...


def parse_typed(text: str, what: str) -> Stored:
    try:
        return parse(text, old=True)
    except PoolError as error:
        raise PoolError(f"cannot read the {what} `{text[:200]}`: {error.cause}", error.fix) from None


def constraint_test(text: str) -> Callable[[Any], bool] | None:
    """None if everything passes."""
    constraint = parse_typed(text, "constraint") if text.strip() else True
    if constraint is True:
        return None
    return lambda ad: is_true(evaluate(constraint, ad))


def column_reader(text: str) -> Callable[[Listed], WireValue]:
    expression = parse_typed(text, "expression")
    if not (is_name(text) and isinstance(expression, Expr) and expression.references and not expression.opaque):
        return lambda ad: shown(evaluate(expression, ad))
    key = text.lower()

    def read(ad: Listed) -> WireValue:
        value: Any = ad.lookup(key)
        kind = type(value)
        if kind is int or (kind is str and len(value) < SHORT_TEXT and value.isascii()):
            return value  # type: ignore[no-any-return]
        if value is None and not expression.volatile:
            return UNDEFINED
        return to_wire(value) if kind is float or kind is bool else shown(evaluate(expression, ad))

    return read


def shown(value: Value) -> WireValue:
    wire = to_wire(value)
    text = wire[0] if type(wire) is tuple else wire
    if type(text) is str:
        EFFORT.steps += len(text) // SHOWN_CHARACTERS_PER_STEP
        if EFFORT.steps > EFFORT.ceiling:
            raise TooCostly("the row is too long")
    return wire


def read_row(readers: list[Callable[[Listed], WireValue]], ad: Listed) -> list[WireValue]:
    """One user's costly ad must not fail another's listing."""
    try:
        return [read(ad) for read in readers]
    except TooCostly:
        return [ERROR] * len(readers)


def projection(query: Query) -> Callable[[Listed], Any]:
    if query.columns is not None:
        if len(query.columns) > MAX_COLUMNS:
            raise PoolError(f"a query may have at most {MAX_COLUMNS} columns")
        readers = [column_reader(text) for text in query.columns]
        return partial(EFFORT.within, MOST_ROW_STEPS, partial(read_row, readers))
    if query.attributes is None:
        return lambda ad: ad.to_wire()
    wanted = {name.lower() for name in query.attributes}
    return lambda ad: {name: value for name, value in ad.to_wire().items() if name.lower() in wanted}


async def send_listing(
    link: Link,
    query: Query,
    ads: Iterable[Listed],
    seen: Callable[[Any], object] | None = None,
    only: Callable[[Any], bool] | None = None,
) -> None:
    """Send the Rows or Ads, but not the Done."""
    wrap, project = Ads if query.columns is None else Rows, projection(query)
    async for found in found_in_slices(link, query, ads, lambda ad: Raw(encode(project(ad))), len, seen, only):
        link.send(wrap(found))


async def found_in_slices(
    link: Link,
    query: Query,
    ads: Iterable[Item],
    project: Callable[[Item], Any],
    size_of: Callable[[Any], int],
    seen: Callable[[Item], object] | None,
    only: Callable[[Item], bool] | None,
) -> AsyncIterator[list[Any]]:
    test = constraint_test(query.constraint)
    room = min(query.limit, sys.maxsize) if query.limit is not None and query.limit >= 0 else None
    async for part in in_slices(link, ads):
        found, size = [], 0
        allowed = part if only is None else filter(only, part)
        for ad in itertools.islice(allowed if test is None else filter(test, allowed), room):
            found.append(item := project(ad))
            if seen:
                seen(ad)
            if (size := size + size_of(item)) > SLICE_BYTES:
                break
        if found:
            yield found
        if room is not None and not (room := room - len(found)):
            break


async def in_slices(link: Link | None, items: Iterable[Item]) -> AsyncIterator[Iterator[Item]]:
    """Runs of items, each ending when its time is up. Other work goes on between them, while `link` catches up."""
    remaining, exhausted = iter(items), False

    def one_slice() -> Iterator[Item]:
        nonlocal exhausted
        deadline = time.monotonic() + SLICE_SECONDS
        for item in remaining:
            yield item
            if time.monotonic() > deadline:
                return
        exhausted = True

    yield one_slice()
    while not exhausted:
        await (link.drain() if link else asyncio.sleep(0))
        yield one_slice()
