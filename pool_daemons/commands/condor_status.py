"""condor_status: show the pool's slots and daemons."""

from __future__ import annotations

from pool_daemons.commands import cells, cli, output, targets
from pool_daemons.commands.cli import Arguments, Flag
from pool_daemons.commands.listing import LIMIT, ArrangedListing, Listing, limit
from pool_daemons.commands.status_tables import VIEWS, View
from pool_daemons.commands.table import Table, print_lines
from pool_daemons.errors import PoolError
from pool_daemons.wire.client import connect, uses_gateway

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pool_daemons.classad import WireValue
    from pool_daemons.commands.listing import Keyed

USAGE = "condor_status [options] [HOST | SLOT]..."
SPELLINGS = (
    "star|td sl|ots",
    "av|ail",
    "cl|aimed r|un",
    "stat|e",
    "se|rver",
    "ja|va",
    "g|pus",
    "com|pact",
    "su|bmitters",
    "sc|hedd",
    "m|aster",
    "ne|gotiator",
    "col|lector",
    "sto|rage ck|ptsrvr",
    "an|y",
)
FLAGS = [
    *(Flag(spelling, "", view.summary) for spelling, view in zip(SPELLINGS, VIEWS.values(), strict=True)),
    Flag("con|straint", "EXPR", "only ads for which the expression is true"),
    Flag("so|rt", "EXPR", "sort by this value; may be repeated"),
    LIMIT,
    Flag("t|otal", "", "only the totals"),
    Flag("b|etter-analyze ana|lyze", "", "say which of the idle jobs each slot would take, and why not"),
    *output.FLAGS,
    Flag("n|ame dir|ect", "HOST", "only that host or slot"),
    *targets.POOL_FLAGS,
    Flag("v|ersion", "", "show the version"),
]


def main() -> int:
    return cli.run(condor_status, USAGE, FLAGS)


def condor_status(arguments: Arguments) -> int:
    if "version" in arguments:
        from pool_daemons.commands.condor_version import show_version

        return show_version(arguments)
    views = [view for name, view in VIEWS.items() if name in arguments] or [VIEWS["startd"]]
    if len({view.kind for view in views}) > 1:
        raise PoolError("those options list different kinds of ad", "Use one at a time, or -any.")
    config, view, names = targets.pool_config(arguments), views[-1], arguments.words + arguments.values("name")
    if uses_gateway(config):  # -name may have been its name
        names = [name for name in names if name in arguments.words or name != config.text("POOL_GATEWAY")]
    request = {
        "type": "QueryAds",
        "kinds": [view.kind] if view.kind else [],
        "names": names,
        "constraint": targets.constraint(arguments, *(view.constraint for view in views)),
        "limit": limit(arguments),
    }
    listing = Listing(connect(config, "collector"), request)
    for name in names:
        known = Listing(listing.connection, {"type": "QueryAds", "names": [name], "limit": 1})
        if "@" not in name and not list(known.rows(["Name"])):  # slots come and go, but this is a mistake
            raise PoolError(f"unknown host {name}", "`condor_status -master` lists the pool's hosts.")
    if "sort" in arguments:
        listing = sorted_by(arguments.values("sort"), listing)
    if "better-analyze" in arguments:
        from pool_daemons.commands.analyzing import analyze_slots

        analyze_slots(config, listing)
    elif output.is_custom(arguments):
        output.show(arguments, [listing])
    else:
        print_lines(report(view, listing, "total" in arguments))
    return 0


def report(view: View, listing: Listing, totals_only: bool) -> list[str]:
    table = Table(view.columns, view.summed)
    if not table.fill(listing.rows(table.inputs)):
        return []
    heading, *rows = table.lines()
    totals = ["", *view.totals(table.values)] if view.totals else []
    return totals if totals_only else [heading, "", *rows, *totals]


def sorted_by(keys: list[str], listing: Listing) -> Listing:
    count = listing.request.pop("limit")

    def arrange(records: Keyed) -> Keyed:
        return sorted(records, key=lambda record: list(map(sort_key, record[0])))[:count]

    return ArrangedListing(listing, keys, arrange)


def sort_key(value: WireValue) -> tuple[int, float, str]:
    """Numbers, then text, then whatever is undefined."""
    if isinstance(value, (int, float)):
        return 0, cells.number(value), ""
    return 1 if isinstance(value, str) else 2, 0, cells.plain(value).lower()
