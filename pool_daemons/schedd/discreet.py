"""A job as the pool's page may show it, whoever asks: without its arguments and environment.

Columns and constraints are evaluated in this view, so an expression that refers to them finds nothing.
"""

import re

from pool_daemons.classad import Expr, Stored, WireAd, referenced_names, to_wire
from pool_daemons.jobs import holds
from pool_daemons.jobs.attributes import is_private
from pool_daemons.schedd.job import Job
from pool_daemons.schedd.privacy import URL_LISTS, Public, without_stderr
from pool_daemons.schedd.substitution import FILLED_IN

# Summaries and filters read these in every job of a queue, and none is ever hidden.
SCANNED = frozenset(("clusterid", "procid", "jobstatus", "jobbatchname", "dagmanjobid", "dag_nodestotal"))
# These reasons were worked out earlier, from the whole job.
QUOTING_HOLDS = (holds.JOB_POLICY, holds.SYSTEM_POLICY, holds.MACHINE_POLICY, holds.FAILED_TO_START)
REASON_EXPRESSIONS = ("PeriodicHoldReason", "OnExitHoldReason", "PeriodicRemoveReason", "PeriodicReleaseReason")
TYPED_BY_A_PERSON = " (by user "
WORD = re.compile(r"""[^\s'"=;]{4,}""")
WITHHELD = "the reason is not shown, as it may quote the job's arguments or environment"


def is_hidden(key: str) -> bool:
    return is_private(key) or key.startswith(FILLED_IN)


def may_differ(key: str) -> bool:
    """Whether this view, or the public one, may show the attribute other than as it is."""
    return is_hidden(key) or key.endswith("reason") or key in URL_LISTS


class Discreet(Public):
    __slots__ = ()

    def lookup(self, key: str) -> Stored | None:
        if key in SCANNED:
            return Job.lookup(self, key)
        if is_hidden(key):
            return None
        found = super().lookup(key)
        if not (key.endswith("reason") and isinstance(found, str)):
            return found
        if key.endswith("holdreason"):
            computed = super().lookup(f"{key}code") in QUOTING_HOLDS
        else:
            computed = TYPED_BY_A_PERSON not in found
        reason = without_stderr(found)
        return WITHHELD if computed and may_quote(Job(self.cluster, self.proc, self.own), reason) else reason

    def to_wire(self) -> WireAd:
        ad = {name: value for name, value in super().to_wire().items() if not is_hidden(name.lower())}
        reasons = [name for name in ad if name.lower().endswith("reason")]
        return ad | {name: to_wire(self.lookup(name.lower()) or "") for name in reasons}


def may_quote(job: Job, reason: str) -> bool:
    for key in referenced_names(job, REASON_EXPRESSIONS)[0]:
        if is_hidden(key) or (isinstance(stored := job.lookup(key), Expr) and stored.opaque):
            return True
    private = (str(value) for name, value in job.to_wire().items() if is_hidden(name.lower()))
    return any(word in reason for text in private for word in WORD.findall(text))
