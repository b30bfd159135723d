"""What daemons tell the collector and the negotiator, and what they hear back.

All of it is soft state: it lasts as long as its connection, and is told afresh on the next one.
"""

from msgspec import Struct, structs

from pool_daemons.classad.wire import WireAd
from pool_daemons.wire.message import Message


class AdChange(Struct):
    """Merged into the ad of that kind and name, which the first change creates."""

    kind: str  # MyType
    name: str
    attributes: WireAd = {}
    dropped: list[str] = []
    gone: bool = False


class Advertise(Message):
    """From any daemon to the collector, and from there (slots only) to each subscriber."""

    changes: list[AdChange]
    settled: list[str] = []  # claims that the startd has granted or refused, as these changes show

    divisible = "changes"

    def halves(self) -> list[Message]:
        halves = super().halves()
        return [structs.replace(halves[0], settled=[]), halves[1]] if halves else []


class Subscribe(Message):
    """From the negotiator to the collector: send all slots, then their changes."""


class Revoked(Message):
    """From the collector to every member: the serial numbers of certificates that no longer count."""

    serials: list[str]


class Demand(Struct):
    """One submitter's idle jobs that look alike to the matchmaker."""

    group: int  # never reused on one connection
    idle: int  # jobs still in want of a match; 0 ends the group
    answered: int  # how many Matches for this group the schedd had received when it counted
    first: tuple[int, int]  # the id of the group's oldest job
    # These come with the group's first Demand and never change.
    ad: WireAd | None = None  # the attributes that bear on matching
    submitter: str = ""  # [group.]user@domain
    priority: int = 0  # JobPrio; a submitter's jobs go by priority, then by id
    together: int = 0  # for parallel jobs, the slots that one needs; `idle` is then how many the first still lacks


class Demands(Message):
    """From a schedd to the negotiator: the groups that have changed."""

    schedd: str
    demands: list[Demand]

    divisible = "demands"


class Significant(Message):
    """To a schedd: the lower-case job attributes that slots and pool policy read, which must tell groups apart.

    Sent after a connection's first Demands and whenever the set grows; the schedd then starts new groups where
    it matters. Always significant: Requirements, Rank, Request*, ConcurrencyLimits, and whatever those read.
    """

    names: list[str]


class Regrouped(Message):
    """From a schedd: the Demands before this reflect the last Significant."""


class Match(Message):
    """To a schedd: claim this slot for a job of this group."""

    group: int
    claim: str  # unique; the claimed slot's ad shows it as PublicClaimId
    slot: str  # Name
    address: str  # MyAddress
    preempts: list[str] = []  # claims that the startd must evict to make room


class Declined(Message):
    """From a schedd: this Match will not lead to a claim."""

    claim: str
    failed: bool = False  # the startd refused or could not be reached, so do not offer the same again at once


class Disband(Message):
    """To a schedd: give up the slots that this group's parallel job has gathered."""

    group: int


class Visit(Message):
    """To a schedd: attach to this startd, which keeps runs for you and cannot call."""

    address: str


class HandBack(Message):
    """To a schedd: give up these claims when their current jobs end, or at once if they are idle."""

    claims: list[str]
