"""condor_watch_q: follow batches of jobs with live progress bars."""

from __future__ import annotations

import os
import sys
import time
from itertools import accumulate, pairwise

from pool_daemons.commands import cli, targets
from pool_daemons.commands.cli import Arguments, Flag
from pool_daemons.commands.job_tables import id_range
from pool_daemons.commands.listing import Listing
from pool_daemons.commands.table import aligned_rows
from pool_daemons.commands.watching import DONE, HOLD, IDLE, RUN, LogFollower, QueueFollower, Row
from pool_daemons.errors import PoolError

USAGE = "condor_watch_q [options] [CLUSTER | USER]..."
PARTS = ("table", "row-progress", "progress", "summary", "updated-at", "color", "refresh")
FLAGS = [
    Flag("u|sers", "USER...", "follow these users' jobs, not yours"),
    Flag("a|llusers", "", "follow everyone's jobs"),
    Flag("c|lusters", "CLUSTER...", "follow these clusters"),
    Flag("b|atches", "NAME...", "follow these batches"),
    Flag("f|iles", "LOG...", "follow these user logs, with no need for a schedd"),
    Flag("e|xit", "WHEN", "exit on {all|any|none},{active|done|idle|held}[,STATUS], such as all,done,0"),
    *(Flag(f"no-{part}", "", f"do without the {part.replace('-', ' ')}") for part in PARTS),
    Flag(" ".join(PARTS), "", "the defaults"),
    *targets.HOST_FLAGS,
]
# By state: the heading, the word in the summary, the mark in a bar and its colour.
LOOKS = [
    ("DONE", "completed", "#", 32),
    ("RUN", "running", "=", 36),
    ("IDLE", "idle", "-", 33),
    ("HOLD", "held", "!", 31),
]
EXIT_STATES = {"active": RUN, "done": DONE, "idle": IDLE, "held": HOLD}


class Exit:
    def __init__(self, text: str) -> None:
        self.grouper, state, code, *extra = [*text.lower().split(","), "0", "0"]
        if self.grouper not in ("all", "any", "none") or state not in EXIT_STATES or not code.isdecimal() or extra[2:]:
            raise PoolError(f"cannot read -exit {text}", "Write, for example, all,done or any,held,1.")
        self.state = EXIT_STATES[state]
        self.status = int(code)

    def applies(self, counts: list[int]) -> bool:
        count = counts[self.state]
        return {"all": count == sum(counts), "any": count > 0, "none": not count}[self.grouper]


def main() -> int:
    return cli.run(condor_watch_q, USAGE, FLAGS)


def condor_watch_q(arguments: Arguments) -> int:
    exits, follower = list(map(Exit, arguments.values("exit"))), follower_for(arguments)
    in_place = sys.stdout.isatty() and "no-refresh" not in arguments
    shown: list[str] = []
    lines_to_erase = 0
    while rows := follower.rows():
        columns, height = os.get_terminal_size() if sys.stdout.isatty() else (0, 0)
        totals = list(map(sum, zip(*(row.counts for row in rows), strict=True)))
        lines = picture(arguments, rows, totals, columns or 80)
        if lines != shown or in_place:
            stamp = [] if "no-updated-at" in arguments else [time.strftime("Updated at %Y-%m-%d %H:%M:%S")]
            page = [*lines, *stamp][-height + 1 if in_place and height > 1 else 0 :]
            # Wrapping is off while drawing, so that each line takes one row of the screen.
            start, end = ("\x1b[F" * lines_to_erase + "\x1b[J\x1b[?7l", "\x1b[?7h") if in_place else ("", "\n")
            print(start + "".join(line + "\n" for line in page), end=end, flush=True)
            shown, lines_to_erase = lines, len(page)
        for condition in exits:
            if condition.applies(totals):
                return condition.status
        follower.wait()
    print("No jobs found, exiting...")
    return 0


def follower_for(arguments: Arguments) -> LogFollower | QueueFollower:
    words = arguments.words + arguments.values("users") + arguments.values("clusters")
    if "files" in arguments and (words or "batches" in arguments):
        raise PoolError("-files follows every job in the logs", "Leave out the clusters, users and batches.")
    if "files" in arguments:
        return LogFollower(arguments.values("files"))
    query = {"selection": targets.selection(words, mine="allusers" not in arguments), "constraint": ""}
    return QueueFollower(Listing(targets.reach(arguments, "schedd"), query), arguments.values("batches"))


def bar(counts: list[int], width: int, color: bool) -> str:
    edges = [0, *(round(width * count / (sum(counts) or 1)) for count in accumulate(counts))]
    parts = [
        (mark * (end - start), code) for (start, end), (*_, mark, code) in zip(pairwise(edges), LOOKS, strict=True)
    ]
    return "[" + "".join(f"\x1b[{code}m{marks}\x1b[0m" if color else marks for marks, code in parts) + "]"


def picture(arguments: Arguments, rows: list[Row], totals: list[int], width: int) -> list[str]:
    color = sys.stdout.isatty() and "no-color" not in arguments and not os.environ.get("NO_COLOR")
    lines = []
    if "no-table" not in arguments:
        order = [IDLE, RUN, DONE, HOLD][: 3 + bool(totals[HOLD])]
        headings = [("BATCH", -5), *((LOOKS[state][0], 4) for state in order), ("TOTAL", 5), ("JOB_IDS", -1), ("", -1)]
        cells = [
            [
                row.name,
                *(str(row.counts[state] or "-") for state in order),
                str(sum(row.counts)),
                id_range(row.first, row.last),
                "",
            ]
            for row in rows
        ]
        heading, *body = aligned_rows(headings, cells, "  ")
        room = min(max(width - len(heading) - 2, 10), 40)
        bars = ["" if "no-row-progress" in arguments else bar(row.counts, room, color) for row in rows]
        lines += [heading.rstrip(), *((line + end).rstrip() for line, end in zip(body, bars, strict=True)), ""]
    if "no-progress" not in arguments:
        lines += [bar(totals, min(width, 80) - 2, color), ""]
    if "no-summary" not in arguments:
        counted = [f"{count} {look[1]}" for count, look in zip(totals, LOOKS, strict=True) if count]
        lines += [f"Total: {sum(totals)} jobs; {', '.join(counted)}", ""]
    return lines
