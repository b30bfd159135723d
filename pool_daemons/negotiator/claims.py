"""A claimed slot, as its ad describes it."""

from pool_daemons.negotiator.attributes import Attributes
from pool_daemons.negotiator.demand import Group, Order, Schedd
from pool_daemons.negotiator.resources import WHOLE_SLOT, resources_of
from pool_daemons.negotiator.shares import Charge

Family = tuple[str, float] | str  # Machine and SlotID join dynamic slots to their parent; a static slot has its name

# What a slot's ad has only while it is claimed.
CLAIM_NAMES = (
    "publicclaimid",
    "remoteuser",
    "remoteowner",
    "remotescheddname",
    "accountinggroup",
    "currentrank",
    "concurrencylimits",
    "jobid",
    "jobprio",
)


def family_of(name: str, ad: Attributes) -> Family:
    if ad.get("partitionableslot") is True or ad.get("dynamicslot") is True:
        return ad.text("machine"), ad.number("slotid")
    return name


class Claim:
    __slots__ = (
        "ad",
        "asked_of",
        "charge",
        "evicted",
        "family",
        "id",
        "origin",
        "pledged",
        "resources",
        "schedd",
        "since",
    )

    def __init__(self, name: str, ad: Attributes, charge: Charge) -> None:
        self.id = ad.text("publicclaimid")
        self.ad = ad
        self.schedd = ad.text("remotescheddname")
        self.family = family_of(name, ad)
        self.charge = charge
        self.resources = resources_of(ad) if ad.get("dynamicslot") is True else WHOLE_SLOT
        self.since = 0.0  # when it last started or finished a job
        self.origin: Group | None = None  # the group that it was matched for
        self.asked_of: Schedd | None = None  # the connection that has been told to hand it back
        self.pledged = False  # to a reservation or an eviction, and so no longer counted in its holder's standing
        self.evicted = False

    @property
    def idle(self) -> bool:
        return self.ad.get("activity") == "Idle" and "jobid" not in self.ad

    @property
    def ending(self) -> bool:
        return self.evicted or self.ad.get("state") != "Claimed" or self.ad.get("activity") == "Retiring"

    @property
    def rank(self) -> float:
        return self.ad.number("currentrank")

    @property
    def order(self) -> Order | None:
        """The place in its submitter's queue of the job that it runs, or of the next one if that is further back."""
        orders = [self.origin.order] if self.origin and self.origin.idle else []
        cluster, _, proc = self.ad.text("jobid").partition(".")
        if cluster.isdecimal() and proc.isdecimal():
            orders.append((-int(self.ad.number("jobprio")), (int(cluster), int(proc))))
        return max(orders, default=None)
