"""condor_history: show the jobs that have left the queue."""

from __future__ import annotations

from itertools import islice, takewhile

from pool_daemons.commands import cli, job_tables, output, targets
from pool_daemons.commands.cli import Arguments, Flag
from pool_daemons.commands.job_ids import job_id
from pool_daemons.commands.listing import ArrangedListing, Listing
from pool_daemons.commands.table import Table, fitted, print_lines

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pool_daemons.commands.listing import Keyed

USAGE = "condor_history [options] [CLUSTER | CLUSTER.PROC | USER]..."
FLAGS = [
    Flag("c|onstraint", "EXPR", "only jobs for which the expression is true"),
    Flag("li|mit m|atch", "N", "show at most this many"),
    Flag("si|nce", "JOB|EXPR", "stop at this job, or at the first for which the expression is true"),
    Flag("com|pletedsince", "TIME", "only jobs that ended after this time, in seconds since 1970"),
    Flag("b|ackwards", "", "newest first (the default)"),
    Flag("forw|ards", "", "oldest first"),
    *output.FLAGS,
    *targets.HOST_FLAGS,
    Flag("str|eam-results", "", "accepted; has no effect"),
]


def main() -> int:
    return cli.run(condor_history, USAGE, FLAGS)


def condor_history(arguments: Arguments) -> int:
    ended = [f"EnteredCurrentStatus > ({moment})" for moment in arguments.values("completedsince")]
    limit = arguments.integer("limit", 0)
    request = {
        "type": "QueryHistory",
        "selection": targets.selection(arguments.words),
        "constraint": targets.constraint(arguments, *ended),
        "limit": min(limit, 1 << 62) if limit > 0 else None,
        "forwards": "forwards" in arguments,
    }
    listing = Listing(targets.reach(arguments, "schedd"), request)
    if "since" in arguments:
        listing = stopping_at(arguments.value("since"), arguments.words, listing)
    if output.is_custom(arguments):
        output.show(arguments, [listing], empty_array=True)
    else:
        table = Table(job_tables.HISTORY)
        print_lines(fitted(table.fill(listing.rows(table.inputs)).lines(), arguments))
    return 0


def stopping_at(since: str, words: list[str], listing: Listing) -> Listing:
    """The job to stop at need not be one of those asked for, so the query is widened to let it through."""
    stop = targets.selection_text([since]) if job_id(since) else since
    wanted = targets.all_of([listing.request["constraint"], targets.selection_text(words)])
    listing.request |= {"selection": targets.selection([]), "constraint": f"({stop}) || ({wanted or 'true'})"}

    def until_stop(records: Keyed) -> Keyed:
        return islice(takewhile(lambda record: record[0][0] is not True, records), listing.request["limit"])

    return ArrangedListing(listing, [stop], until_stop)
