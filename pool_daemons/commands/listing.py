"""One query to one daemon, read as rows of values or as whole ads."""

from __future__ import annotations

import gc

from pool_daemons.commands.cli import Flag
from pool_daemons.errors import PoolError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Sequence
    from typing import Any

    from pool_daemons.classad import Ad, WireValue
    from pool_daemons.commands.cli import Arguments
    from pool_daemons.wire.client import Connection, Message

    Row = Sequence[WireValue]
    Keyed = Iterable[tuple[Row, Any]]

LIMIT = Flag("li|mit", "N", "show at most this many")


class Listing:
    def __init__(self, connection: Connection, request: Message) -> None:
        self.connection = connection
        self.request = request
        self.totals: Message = {}  # a schedd's QueueTotals, once the listing has been read

    def replies(self, request: Message) -> Iterator[Message]:
        gc.disable()  # rows hold no cycles, and scanning them would take a third of a long listing's time
        for reply in self.connection.stream(request):
            if reply["type"] == "QueueTotals":
                self.totals = reply
            else:
                yield reply
        gc.enable()

    def rows(self, columns: list[str]) -> Iterator[Sequence[Row]]:
        """In chunks, as they arrive."""
        return (reply["rows"] for reply in self.replies(self.request | {"columns": columns}))

    def ads(self, attributes: list[str] | None = None) -> Iterator[Ad]:
        from pool_daemons.classad import Ad

        for reply in self.replies(self.request | {"attributes": attributes}):
            yield from map(Ad.from_wire, reply["ads"])

    def batches(self, totals_only: bool = False) -> list[Message]:
        """The same jobs, grouped by the schedd."""
        request = {key: self.request[key] for key in ("selection", "constraint")}
        replies = self.replies({"type": "QueryBatches", "totals_only": totals_only, **request})
        return [batch for reply in replies for batch in reply["batches"]]


class ArrangedListing(Listing):
    """A listing that `arrange` sorts or cuts short, given each record with its values of the expressions `keys`."""

    def __init__(self, source: Listing, keys: list[str], arrange: Callable[[Keyed], Keyed]) -> None:
        super().__init__(source.connection, source.request)
        self.keys = keys
        self.arrange = arrange

    def rows(self, columns: list[str]) -> Iterator[Sequence[Row]]:
        count = len(self.keys)
        keyed = ((row[:count], row[count:]) for rows in super().rows(self.keys + columns) for row in rows)
        yield [row for _, row in self.arrange(keyed)]

    def ads(self, attributes: list[str] | None = None) -> Iterator[Ad]:
        from pool_daemons.classad import Ad, evaluate, parse, to_wire

        keys = [parse(key, old=True) for key in self.keys]
        wanted = {name.lower() for name in attributes or ()}
        for _, ad in self.arrange(([to_wire(evaluate(key, ad)) for key in keys], ad) for ad in super().ads()):
            yield Ad([item for item in ad.items() if item[0].lower() in wanted]) if wanted else ad


def limit(arguments: Arguments) -> int | None:
    if "limit" not in arguments:
        return None
    count = arguments.integer("limit", 0)
    if count < 1:
        raise PoolError(f"-limit cannot be {count}", "Give 1 or more.")
    return min(count, 1 << 62)
