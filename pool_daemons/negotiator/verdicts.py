"""Whether one job suits one slot, and on what terms."""

from typing import NamedTuple

from pool_daemons.classad import as_number, evaluate, is_true
from pool_daemons.negotiator.attributes import Attributes
from pool_daemons.negotiator.limits import Limits, parse_limits
from pool_daemons.negotiator.resources import WHOLE_SLOT, Resources, carved, resources_of, weight_of

# The pool's ranks sit in each slot's attributes, under names that no ad uses, and are followed like the slot's own.
PRE_RANK = "pre job rank"
POST_RANK = "post job rank"


class Verdict(NamedTuple):
    ranks: tuple[float, float, float]  # the pool's first, the job's, the pool's last
    machine_rank: float
    needs: Resources
    weight: float
    limits: Limits


def judge(job: Attributes, slot: Attributes, now: float) -> Verdict | None:
    if not is_true(evaluate(job.get("requirements"), job, slot, now)):
        return None
    if not is_true(evaluate(slot.get("requirements"), slot, job, now)):
        return None
    partitionable = slot.get("partitionableslot") is True
    needs = part_for(job, slot, now) if partitionable else WHOLE_SLOT
    if needs is None:
        return None
    weight = weight_of(slot, needs if partitionable else None)
    pre, post, machine = (as_number(evaluate(slot.get(name), slot, job, now)) for name in (PRE_RANK, POST_RANK, "rank"))
    rank = as_number(evaluate(job.get("rank"), job, slot, now))
    limits = evaluate(job.get("concurrencylimits"), job, slot, now)
    return Verdict((pre, rank, post), machine, needs, weight, parse_limits(limits) if isinstance(limits, str) else ())


def part_for(job: Attributes, slot: Attributes, now: float) -> Resources | None:
    """What the startd would carve from a partitionable slot, or None if too little is left."""
    part = {}
    for name, left in resources_of(slot).items():
        requested = max(0.0, as_number(evaluate(job.get("request" + name), job, slot, now)))
        if requested > left:
            return None
        part[name] = carved(name, requested, left)
    return part
