"""condor_q: show the jobs in the queue."""

from __future__ import annotations

import sys
import time

from pool_daemons.commands import cli, job_tables, output, targets
from pool_daemons.commands.cells import printable
from pool_daemons.commands.cli import Arguments, Flag
from pool_daemons.commands.job_ids import WHOLE_CLUSTER
from pool_daemons.commands.listing import LIMIT, Listing, limit
from pool_daemons.commands.table import Table, fitted, print_lines
from pool_daemons.errors import PoolError
from pool_daemons.jobs import status
from pool_daemons.wire.client import connect

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pool_daemons.config import Config
    from pool_daemons.wire.client import Message

USAGE = "condor_q [options] [CLUSTER | CLUSTER.PROC | USER]..."
FLAGS = [
    Flag("al|lusers", "", "everyone's jobs, not only yours"),
    Flag("su|bmitter", "USER", "that user's jobs, in every queue"),
    Flag("c|onstraint", "EXPR", "only jobs for which the expression is true"),
    Flag("r|un", "", "running jobs, and where they run"),
    Flag("ho|ld he|ld", "", "held jobs, and why"),
    Flag("i|dle", "", "idle jobs, and what they ask for"),
    LIMIT,
    Flag("ba|tch", "", "a line for each batch of jobs (the default)"),
    Flag("nob|atch", "", "a line for each job"),
    Flag("t|otals", "", "only the totals"),
    Flag("da|g", "", "a DAG's id selects its nodes too; with -nobatch, show their names"),
    Flag("cp|utime", "", "show CPU time in place of run time"),
    Flag("cu|rrentrun", "", "count only the current run's time"),
    Flag("an|alyze", "", "say why each job waits; -analyze:summary gives a line a job"),
    Flag("b|etter-analyze", "", "the same, with the job's requirements and the attributes that they use"),
    Flag("rev|erse reverse-|analyze", "", "say instead which of the jobs each slot would take"),
    Flag("ma|chine", "NAME", "analyze against this machine or slot only"),
    Flag("mc|onstraint", "EXPR", "analyze against the slots for which this is true"),
    *output.FLAGS,
    Flag("g|lobal", "", "every queue in the pool"),
    Flag("schedd|-constraint", "EXPR", "every queue whose schedd matches"),
    *targets.HOST_FLAGS,
    Flag("st|ream-results e|xpert nouser|prios verb|ose", "", "accepted; have no effect"),
    Flag("v|ersion", "", "show the version"),
]
STATES = {
    "run": " || ".join(f"JobStatus == {state}" for state in job_tables.ACTIVE),
    "hold": f"JobStatus == {status.HELD}",
    "idle": f"JobStatus == {status.IDLE}",
}
POOL_WIDE = ("global", "submitter", "schedd-constraint")


def main() -> int:
    return cli.run(condor_q, USAGE, FLAGS)


def condor_q(arguments: Arguments) -> int:
    if "version" in arguments:
        from pool_daemons.commands.condor_version import show_version

        return show_version(arguments)
    config = targets.pool_config(arguments)
    listings, complete = reach_queues(arguments, config, job_query(arguments, config))
    if any(name in arguments for name in ("analyze", "better-analyze", "reverse")):
        from pool_daemons.commands.analyzing import analyze_queue

        analyze_queue(arguments, config, listings)
    elif output.is_custom(arguments) and "totals" not in arguments:
        output.show(arguments, listings)
    else:
        pool_wide = any(name in arguments for name in POOL_WIDE)
        reports = [(queue_report(arguments, config, listing), listing.totals) for listing in listings]
        shown = [lines for lines, totals in reports if any(totals["matched"]) or not pool_wide]
        for lines in shown:
            print_lines(lines)
        if complete and not shown:
            print("All queues are empty")
    for listing in listings:
        for warning in listing.totals.get("warnings", ()):
            print(f"WARNING: {printable(warning)}", file=sys.stderr)
    return 0 if complete else 1


def job_query(arguments: Arguments, config: Config) -> Message:
    states = [name for name in STATES if name in arguments]
    if len(states) > 1:
        raise PoolError(f"-{states[0]} and -{states[1]} exclude each other", "Use one, or a -constraint.")
    mine = "allusers" not in arguments and config.boolean("CONDOR_Q_ONLY_MY_JOBS")
    words, tests = arguments.words + arguments.values("submitter"), [STATES[name] for name in states]
    selection = targets.selection(words, mine)
    if "dag" in arguments and selection["ids"]:  # a DAG's id stands for its nodes too
        nodes = [f"DAGManJobId =?= {cluster}" for cluster, _ in selection["ids"]]
        tests.append(" || ".join([targets.selection_text(words), *nodes]))
        selection = targets.selection([])
    return {
        "type": "QueryJobs",
        "selection": selection,
        "constraint": targets.constraint(arguments, *tests),
        "limit": limit(arguments),
    }


def reach_queues(arguments: Arguments, config: Config, query: Message) -> tuple[list[Listing], bool]:
    """The queues that could be reached, and whether that is all of them."""
    hosts = [(host, host) for host in targets.named_hosts(arguments)]
    if not hosts and any(name in arguments for name in POOL_WIDE):
        hosts = targets.pool_members(config, "Scheduler", targets.all_of(arguments.values("schedd-constraint")))
        if not hosts:
            raise PoolError("the collector knows of no such schedd", "`condor_status -schedd` lists them.")
    listings = []
    for name, address in hosts or [("", "")]:
        try:
            listings.append(Listing(connect(config, "schedd", address), query))
        except PoolError as error:
            if len(hosts) < 2:
                raise
            print(f"ERROR: the jobs on {printable(name)} are not shown: {error}", file=sys.stderr)
    return listings, len(listings) >= len(hosts)


def queue_report(arguments: Arguments, config: Config, listing: Listing) -> list[str]:
    by_job = any(name in arguments for name in ("nobatch", "limit", "cputime", "currentrun", *STATES))
    if "totals" in arguments:
        listing.batches(totals_only=True)
        lines = []
    elif "batch" in arguments or (not by_job and config.boolean("CONDOR_Q_DASH_BATCH_IS_DEFAULT")):
        filtered = any(name in arguments for name in ("constraint", *STATES)) or any(
            proc != WHOLE_CLUSTER for _, proc in listing.request["selection"]["ids"]
        )
        lines = [*job_tables.batch_lines(listing.batches()[: listing.request["limit"]], filtered), ""]
    else:
        table = Table(job_tables.queue_columns(arguments))
        lines = table.fill(listing.rows(table.inputs)).lines()
        if "hold" not in arguments:  # the end of a hold reason often says what to do
            lines = fitted(lines, arguments)
        if "run" in arguments or "idle" in arguments:
            return ["", "", banner(listing.totals), *lines]
        lines.append("")
    return ["", "", banner(listing.totals), *lines, *total_lines(listing), ""]


def banner(totals: Message) -> str:
    address = totals["address"].strip("<>").partition("?")[0]
    return printable(f"-- Schedd: {totals['schedd']} : <{address}?... @ {time.strftime('%m/%d/%y %H:%M:%S')}")


def total_lines(listing: Listing) -> list[str]:
    totals = listing.totals
    lines = [f"Total for query: {job_tables.summary(totals['matched'])} "]
    has_queue_alone = totals["mine"] == totals["everyone"] and any(totals["mine"])
    if listing.request["selection"]["mine"] and not has_queue_alone:
        lines.append(f"Total for {printable(totals['user'])}: {job_tables.summary(totals['mine'])} ")
    return [*lines, f"Total for all users: {job_tables.summary(totals['everyone'])}"]
