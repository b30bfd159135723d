"""`$$(...)` in a job's strings, filled in from the slot that it is about to run on."""

import re
from collections.abc import Iterable

from pool_daemons.classad import Ad, Special, Stored, WireAd, evaluate, parse, to_wire, unparse
from pool_daemons.errors import PoolError
from pool_daemons.schedd.job import SPELLINGS, Job

MARK = "$$("
PREFIX = "MATCH_EXP_"  # the results are kept in the job's ad, so that a restarted schedd finds the same files
REFERENCE = re.compile(r"\$\$\((?:\[(.{0,4096}?)\]|([^():]{0,256})(?::([^()]{0,4096}))?)\)", re.DOTALL)
MAX_RESULT = 1 << 20
MOST_REFERENCES = 200


class Substituted:
    """A job as one run sees it."""

    def __init__(self, job: Job) -> None:
        self.job = job

    def lookup(self, key: str) -> Stored | None:
        found = self.job.lookup(PREFIX.lower() + key)
        return self.job.lookup(key) if found is None else found


def as_run(job: Job) -> Job | Substituted:
    return Substituted(job) if any(name.startswith(PREFIX) for name in job.own) else job


def marked_names(attributes: Iterable[tuple[str, object]]) -> list[str]:
    """Reasons are left alone: they may quote the reference that failed."""
    return [
        name
        for name, value in attributes
        if type(value) is str and MARK in value and not name.startswith(PREFIX) and not name.endswith("Reason")
    ]


def substitute(job: Job, slot: Ad) -> WireAd:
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

    def replacement(found: re.Match[str]) -> str:
        nonlocal size
        expression, name, default = found.groups()
        if name and name.upper() == "DOLLARDOLLAR":
            return "$$"
        value = slot.evaluate(name, job) if expression is None else evaluate(parse(expression, old=True), job, slot)
        if isinstance(value, Special) and default is None:
            raise PoolError(f"{slot.get('Name')} has no value for {found[0]}", "Give a default, as in $$(Name:text).")
        text = default if isinstance(value, Special) else value if isinstance(value, str) else unparse(value, old=True)
        if (size := size + len(text)) > MAX_RESULT:
            raise PoolError(f"{found[0][:80]} makes the job's ad too large")
        return text

    changes = {name: to_wire(REFERENCE.sub(replacement, text)) for name, text in texts.items()}
    job.own |= cluster.respelled({PREFIX + name: value for name, value in changes.items()})
    return changes
