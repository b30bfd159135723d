"""How the pool's own processes present themselves. Light enough for procd, shadows and starters."""

import os
import sys


def name_process(title: str) -> None:
    os.environ["SPT_NOENV"] = "1"  # or renaming would wipe /proc/PID/environ
    import setproctitle

    setproctitle.setproctitle(title)


def explain(name: str, summary: str, started_how: str) -> int:
    """What such a process's command does when a person runs it."""
    wants_help = any(word.lstrip("-") in ("h", "he", "hel", "help") for word in sys.argv[1:])
    print(f"{name} {summary}\nIt is not run by hand: {started_how}.", file=sys.stdout if wants_help else sys.stderr)
    return 0 if wants_help else 1
