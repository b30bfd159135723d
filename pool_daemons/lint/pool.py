"""The pool that jobs are meant for: its configuration, and its slots if they can be had."""

from collections.abc import Iterator
from functools import cached_property

from pool_daemons import config as configuration
from pool_daemons.analysis.clauses import EmptySlot, fits, is_dynamic, needs_slot
from pool_daemons.analysis.obstacles import obstacles
from pool_daemons.classad import Ad, parse, parse_ads, referenced_names, unparse
from pool_daemons.config import Config
from pool_daemons.config.lines import read_text
from pool_daemons.errors import PoolError
from pool_daemons.lint.audit import Session
from pool_daemons.lint.config import read_in_force
from pool_daemons.lint.trial import TrialJob
from pool_daemons.submit.resources import mentioned, requests
from pool_daemons.wire.client import connect

PATIENCE_SECONDS = 5


class Pool:
    """`ads_file` holds what `condor_status -long` prints. Without one, the running pool is asked if `live` is set."""

    def __init__(self, ads_file: str = "", live: bool = False) -> None:
        self.ads = read_ads(ads_file) if ads_file else None
        self.live = live
        self._verdicts: dict[tuple[str, ...], list[tuple[str, str, str, str]]] = {}

    @cached_property
    def config(self) -> Config:
        if self.live:
            try:
                config = read_in_force(Session(), subsystem="SUBMIT")
                if not config.audit.failures:
                    return config
            except PoolError:
                pass
        return configuration.from_text("", "SUBMIT")

    @cached_property
    def slots(self) -> list[EmptySlot]:
        ads = self._asked() if self.ads is None else self.ads
        return [EmptySlot(ad) for ad in ads if not is_dynamic(ad)]

    def _asked(self) -> list[Ad]:
        if not self.config.files:
            return []
        try:
            collector = connect(self.config, "collector")
            try:
                collector.socket.settimeout(PATIENCE_SECONDS)
                replies = collector.stream({"type": "QueryAds", "kinds": ["Machine"], "attributes": None})
                return [Ad.from_wire(ad) for reply in replies for ad in reply["ads"]]
            finally:
                collector.close()
        except PoolError:
            return []

    def obstacles(self, job: TrialJob) -> list[tuple[str, str, str, str]]:
        """What keeps a job from every slot: the rule, the command at fault, the cause and the fix."""
        if not self.slots or not needs_slot(ad := as_written(job)):
            return []
        read = referenced_names(ad, ["requirements", "requestcpus", "requestmemory", "requestdisk", "requestgpus"])[0]
        key = tuple(f"{name}={unparse(value)}" for name in sorted(read) if (value := ad.lookup(name)) is not None)
        if key not in self._verdicts:
            self._verdicts[key] = [] if any(fits(ad, slot) for slot in self.slots) else list(self._explained(ad))
        return self._verdicts[key]

    def _explained(self, ad: Ad) -> Iterator[tuple[str, str, str, str]]:
        for obstacle in obstacles(ad, self.slots):
            fix = obstacle.fix[0].upper() + obstacle.fix[1:] + ("" if obstacle.fix.endswith("?") else ".")
            command = obstacle.fix.split()[-1]
            rule, name = ("S16", command) if command.startswith("request_") else ("S09", "requirements")
            yield rule, name, f"no slot can run this job: {obstacle.cause}", fix


def as_written(job: TrialJob) -> Ad:
    """The job with only the conditions that its file sets: the defaults depend on the host that submits it."""
    attributes = dict(job.attributes)
    own = job.expression("my.requirements") or job.expression("requirements")
    clauses = [] if own is None else [f"({unparse(own)})"]
    for name, value in job.of(requests).items():
        resource = name[len("Request") :]
        if not job.text(f"request_{resource.lower()}"):
            if name.lower() not in mentioned(own):
                attributes.pop(name, None)
        elif isinstance(value, int | float) and value > 0:
            clauses.append(f"TARGET.{resource} >= {name}")
    return Ad(attributes | {"Requirements": parse(" && ".join(clauses) or "true")})


def read_ads(path: str) -> list[Ad]:
    fix = "Give a file that `condor_status -long` wrote."
    try:
        ads = parse_ads(read_text(path))
    except OSError as error:
        raise PoolError(f"cannot read {path}: {error.strerror}", fix) from None
    except PoolError as error:
        raise PoolError(f"{path} does not hold ads: {error.cause}", fix) from None
    if not ads:
        raise PoolError(f"{path} holds no ads", fix)
    return ads
