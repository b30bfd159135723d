"""What other users see of a job. Constraints see the same, since they could otherwise guess at its secrets."""

import re

from pool_daemons.classad import Stored, WireAd, to_wire
from pool_daemons.schedd.job import Job
from pool_daemons.schedd.substitution import FILLED_IN

STDERR_FOLLOWS = " (its stderr ends: "
ENVIRONMENTS = ("environment", "env")  # getenv copies tokens
URL_LISTS = ("transferinput", "in", "containerimagefullpath", "containerimage")
REASONS = ("holdreason", "lastholdreason")
URL_SECRETS = re.compile(r"(?<=://)[^/,]*@|\?[^,]*")  # a login, or a query such as a signature


def without_stderr(reason: str) -> str:
    return reason.partition(STDERR_FOLLOWS)[0]


class Public(Job):
    __slots__ = ()

    def __init__(self, job: Job) -> None:
        self.cluster, self.proc, self.own, self.status = job.cluster, job.proc, job.own, job.status

    def lookup(self, key: str) -> Stored | None:
        found, kind = super().lookup(key), key.removeprefix(FILLED_IN)
        if kind in ENVIRONMENTS:
            return None
        if kind in REASONS and isinstance(found, str):
            return without_stderr(found)
        if kind in URL_LISTS and isinstance(found, str) and ("://" in found or kind == "containerimage"):
            return URL_SECRETS.sub("", found)
        return found

    def to_wire(self) -> WireAd:
        ad = super().to_wire()
        for name in list(ad):
            if name.lower().removeprefix(FILLED_IN) in (*ENVIRONMENTS, *URL_LISTS, *REASONS):
                if (shown := self.lookup(name.lower())) is None:
                    del ad[name]
                else:
                    ad[name] = to_wire(shown)
        return ad
