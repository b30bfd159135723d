"""`$$(...)` in a job's strings, filled in from the slot that it is about to run on."""

import re
from collections.abc import Iterable
from functools import partial

from pool_daemons.classad import Ad, Scope, Special, Stored, WireAd, evaluate, parse, to_wire, unparse
from pool_daemons.errors import PoolError
from pool_daemons.jobs import sandbox
from pool_daemons.schedd.job import SPELLINGS, Job

MARK = "$$("
PREFIX = "MATCH_EXP_"  # the results are kept in the job's ad, so that a restarted schedd finds the same files
FILLED_IN = PREFIX.lower()
REFERENCE = re.compile(r"\$\$\((?:\[(.{0,4096}?)\]|([^():]{0,256})(?::([^()]{0,4096}))?)\)", re.DOTALL)
MAX_RESULT = 1 << 20
MOST_REFERENCES = 200
PATHS = ("iwd", "transferinput", "jarfiles", "transferoutputremaps")
NOT_A_NAME_PART = re.compile(r"^\s*\.|[/,;=\\]")


class Substituted:
    """A job as one run sees it."""

    def __init__(self, job: Job) -> None:
        self.job = job

    def lookup(self, key: str) -> Stored | None:
        found = self.job.lookup(FILLED_IN + key)
        return self.job.lookup(key) if found is None else found


class NameParts:
    """A slot as the names of files on the submit host see it. Its host must not be able to point at another file."""

    def __init__(self, slot: Ad, job: Job) -> None:
        self.slot = slot
        self.job = job

    def lookup(self, key: str) -> Stored | None:
        value = self.slot.evaluate(key, self.job)
        if isinstance(value, int | float) or (isinstance(value, str) and not NOT_A_NAME_PART.search(value)):
            return value
        if isinstance(value, Special):
            return None
        raise PoolError(
            f"the slot's {key} is {unparse(value)[:80]}, which cannot be part of a file name on the submit host",
            "For a file that is on the worker, turn its transfer off.",
        )


def is_opened_here(job: Job, key: str) -> bool:
    if key in ("in", "out", "err"):
        return sandbox.travels(job, key)
    return key in PATHS or (key == "cmd" and sandbox.sends_program(job))


def as_run(job: Job) -> Job | Substituted:
    return Substituted(job) if any(name.startswith(PREFIX) for name in job.own) else job


def marked_names(attributes: Iterable[tuple[str, object]]) -> list[str]:
    """Reasons are left alone: they may quote the reference that failed."""
    return [
        name
        for name, value in attributes
        if type(value) is str and MARK in value and not name.startswith(PREFIX) and not name.endswith("Reason")
    ]


def substitute(job: Job, slot: Ad, transfers: bool = True) -> WireAd:
    """The attributes that change. Raises PoolError if the slot lacks something."""
    cluster = job.cluster
    if "marked" not in cluster.cache:
        cluster.cache["marked"] = marked_names(cluster.ad.items())
    marked = cluster.cache["marked"] + marked_names(job.own.items())
    if cluster.spellings is not SPELLINGS:  # an edit may have taken the mark from what an earlier run filled in
        job.unset(*[name for name in job.own if name.startswith(PREFIX)])
    if not marked:
        return {}
    texts = {name: text for name in marked if isinstance(text := job.lookup(name.lower()), str)}
    if sum(text.count(MARK) for text in texts.values()) > MOST_REFERENCES:
        raise PoolError(f"the job has more than {MOST_REFERENCES} references of the form $$(...)", "Use fewer.")
    size = 0

    def replacement(source: Scope, found: re.Match[str]) -> str:
        nonlocal size
        expression, name, default = found.groups()
        if name and name.upper() == "DOLLARDOLLAR":
            return "$$"
        if expression is None:
            value = evaluate(source.lookup(name.lower()), source, job)
        else:
            value = evaluate(parse(expression, old=True), job, source)
        if isinstance(value, Special) and default is None:
            raise PoolError(f"{slot.get('Name')} has no value for {found[0]}", "Give a default, as in $$(Name:text).")
        text = default if isinstance(value, Special) else value if isinstance(value, str) else unparse(value, old=True)
        if (size := size + len(text.encode(errors="backslashreplace"))) > MAX_RESULT:
            raise PoolError(f"{found[0][:80]} makes the job's ad too large")
        return text

    changes: WireAd = {}
    for name, text in texts.items():
        source = NameParts(slot, job) if transfers and is_opened_here(job, name.lower()) else slot
        changes[name] = to_wire(REFERENCE.sub(partial(replacement, source), text))
    job.own |= cluster.respelled({PREFIX + name: value for name, value in changes.items()})
    return changes
