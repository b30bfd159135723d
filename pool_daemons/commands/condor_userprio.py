"""condor_userprio: show and change the fair-share accounts."""

from __future__ import annotations

import time

from pool_daemons.commands import cells, cli, output, targets
from pool_daemons.commands.cells import number
from pool_daemons.commands.cli import Arguments, Flag, Given
from pool_daemons.commands.listing import Listing
from pool_daemons.commands.table import Column, Table, aligned, print_lines
from pool_daemons.errors import PoolError
from pool_daemons.wire.client import connect

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pool_daemons.classad import WireValue
    from pool_daemons.wire.client import Connection

FLAGS = [
    Flag("all", "", "every column"),
    Flag("allu|sers", "", "also users who have run nothing for a day"),
    Flag("act|ivefrom", "MONTH DAY YEAR", "users who have run something since then"),
    Flag("pr|iority", "", "the priority columns"),
    Flag("u|sage", "", "the usage columns"),
    Flag("q|uotas", "", "the groups and their quotas"),
    Flag("c|onstraint", "EXPR", "only accounts for which the expression is true"),
    Flag("getr|eslist", "USER", "the slots that a user holds"),
    Flag("setf|actor", "USER FACTOR", "set a priority factor; a user's share is in inverse proportion to it"),
    Flag("setp|rio", "USER PRIORITY", "set a real priority"),
    Flag("resetu|sage", "USER", "forget a user's total usage"),
    Flag("reseta|ll", "", "forget everyone's total usage"),
    Flag("del|ete", "USER", "forget an account"),
    *output.FLAGS,
    *targets.POOL_FLAGS,
    Flag("mo|st fl|at hi|erarchical neg|otiator modular", "", "accepted; have no effect"),
]
CHANGES = {
    "setfactor": ("factor", "The priority factor of {} was set to {:f}"),
    "setprio": ("priority", "The priority of {} was set to {:f}"),
    "resetusage": ("reset_usage", "The accumulated usage of {} was reset"),
    "resetall": ("reset_all", "The accumulated usage was reset for all users"),
    "delete": ("delete", "The accountant record named {} was deleted"),
}
DAY = 86400


def decimal(value: WireValue, divisor: WireValue = 1) -> str:
    return f"{value / (number(divisor) or 1):.2f}" if isinstance(value, (int, float)) else ""


def last_use(moment: WireValue, in_use: WireValue, now: WireValue) -> str:
    return "<now>" if number(in_use) else cells.since(moment, now)[:-3] if number(moment) else "never"


# A | divides each heading into its two lines.
NAME = Column("|User Name", -18, "Name")
EFFECTIVE = Column("Effective|Priority", 12, "Priority", decimal)
REAL = Column("Real|Priority", 8, "Priority PriorityFactor", decimal)
FACTOR = Column("Priority|Factor", 9, "PriorityFactor", decimal)
IN_USE = Column("Wghted|In Use", 6, "WeightedResourcesUsed", cells.whole)
HOURS = Column("Total Usage|(wghted-hrs)", 12, "WeightedAccumulatedUsage", lambda seconds: decimal(seconds, 3600))
FIRST = Column("Usage|Start Time", 16, "BeginUsageTime", lambda moment: cells.date(moment, with_year=True))
LAST = Column("Last|Usage Time", 16, "LastUsageTime", lambda moment: cells.date(moment, with_year=True))
SINCE = Column("Time Since|Last Usage", 10, "LastUsageTime ResourcesUsed LastUpdate", last_use)
LAYOUTS = {
    "quotas": [
        Column("|Group Name", -18, "Name"),
        Column("Effective|Quota", 9, "EffectiveQuota", decimal),
        Column("Config|Quota", 9, "ConfigQuota", decimal),
        Column("Use|Surplus", 7, "SurplusPolicy"),
        Column("Subtree|Quota", 9, "SubtreeQuota", decimal),
        IN_USE,
    ],
    "all": [NAME, EFFECTIVE, REAL, FACTOR, IN_USE, HOURS, FIRST, LAST, SINCE],
    "priority": [NAME, EFFECTIVE, REAL, FACTOR],
    "usage": [NAME, IN_USE, HOURS, FIRST, LAST],
}
USUAL = [NAME, EFFECTIVE, FACTOR, IN_USE, HOURS, SINCE]


def main() -> int:
    return cli.run(condor_userprio, "condor_userprio [options] [USER]...", FLAGS)


def condor_userprio(arguments: Arguments) -> int:
    if "getreslist" in arguments:
        show_held_slots(arguments)
        return 0
    negotiator = connect(targets.pool_config(arguments), "negotiator")
    changes = [given for given in arguments if given.name in CHANGES]
    for given in changes:
        change(negotiator, given)
    if changes:
        return 0
    named = " || ".join(f"Name == {cells.plain(name, quoted=True)}" for name in arguments.words)
    shown = "" if output.is_custom(arguments) else shown_accounts(arguments)
    listing = Listing(
        negotiator, {"type": "QueryPriorities", "constraint": targets.constraint(arguments, named, shown)}
    )
    if output.is_custom(arguments):
        output.show(arguments, [listing])
    else:
        print_lines(report(next((LAYOUTS[name] for name in LAYOUTS if name in arguments), USUAL), listing))
    return 0


def change(negotiator: Connection, given: Given) -> None:
    kind, message = CHANGES[given.name]
    submitter, typed = [*given.values, "", ""][:2]
    try:
        value = float(typed) if len(given.values) == 2 else 0.0
    except ValueError:
        raise PoolError(f"-{given.name} needs a number, not {typed!r}") from None
    negotiator.ask({"type": "SetPriority", "change": kind, "submitter": submitter, "value": value})
    print(message.format(submitter, value))


def shown_accounts(arguments: Arguments) -> str:
    if "quotas" in arguments:
        return 'IsAccountingGroup && Name != "<none>"'
    since = time.time() - DAY
    if "activefrom" in arguments:
        day = " ".join(arguments.values("activefrom")[-3:])
        try:
            since = time.mktime(time.strptime(day, "%m %d %Y"))
        except ValueError:
            raise PoolError(f"{day!r} is not a date", "Write -activefrom MONTH DAY YEAR in numbers.") from None
    active = "" if "allusers" in arguments or arguments.words else f"ResourcesUsed > 0 || LastUsageTime >= {since:.0f}"
    return targets.all_of(["!IsAccountingGroup", active])


def report(columns: list[Column], listing: Listing) -> list[str]:
    table = Table(columns, also="Priority WeightedResourcesUsed WeightedAccumulatedUsage")
    best_first = table.inputs.index("Priority")
    table.fill(
        [sorted((row for rows in listing.rows(table.inputs) for row in rows), key=lambda row: number(row[best_first]))]
    )
    totals = {column: column.render(sum(table.values[column.inputs[0]])) for column in (IN_USE, HOURS)}
    totals[columns[0]] = f"Number of {'users' if columns[0] is NAME else 'groups'}: {len(table)}"
    headings, bodies = [], []
    for column, body in zip(columns, table.cells, strict=True):
        upper, lower = column.heading.split("|")
        total = totals.get(column, "")
        rule = "-" * max(abs(column.width), *map(len, [total, *body]))
        headings.append((upper, column.width))
        bodies.append([lower, rule, *body, rule, total])
    return [f"Last Priority Update: {cells.date(time.time())}", *map(str.rstrip, aligned(headings, bodies))]


def show_held_slots(arguments: Arguments) -> None:
    user = cells.plain(arguments.value("getreslist"), quoted=True)
    query = {"type": "QueryAds", "kinds": ["Machine"], "constraint": f"(AccountingGroup ?: RemoteUser) == {user}"}
    listing = Listing(connect(targets.pool_config(arguments), "collector"), query)
    table = Table(
        [
            Column("Resource Name", -31, "Name"),
            Column("Start Time", 11, "EnteredCurrentState", cells.date),
            Column("Match Time", 12, "EnteredCurrentState MyCurrentTime", cells.since),
        ]
    )
    print_lines([*table.fill(listing.rows(table.inputs)).lines(), f"Number of Resources Used: {len(table)}"])
