"""What the schedds are waiting for."""

from collections.abc import Hashable

from pool_daemons.negotiator.attributes import Fingerprint, fingerprint
from pool_daemons.negotiator.shapes import Shape
from pool_daemons.negotiator.shares import Submitter
from pool_daemons.wire.matching import Demand

Order = tuple[int, tuple[int, int]]  # JobPrio negated, and the job's id: a submitter's least goes first

SPARE_SHAPES = 50  # kept with their verdicts after their last job, since the next is often the same


class Schedd:
    def __init__(self, link: Hashable, name: str) -> None:
        self.link = link
        self.name = name
        self.groups: dict[int, Group] = {}
        self.names_told = -1  # how many significant names it has been sent
        self.regrouping = False  # it has yet to answer a Significant


class Floor:
    """Which parallel job is gathering slots; see gangs.py."""

    holder: "Group | None" = None


class Group:
    """Idle jobs that one Match can serve equally well."""

    __slots__ = (
        "answered",
        "floor",
        "gave_up_at",
        "idle",
        "is_barred",
        "number",
        "order",
        "schedd",
        "sent",
        "shape",
        "submitter",
        "together",
        "waiting_since",
    )

    def __init__(self, schedd: Schedd, demand: Demand, shape: Shape, submitter: Submitter) -> None:
        self.schedd = schedd
        self.number = demand.group
        self.shape = shape
        self.submitter = submitter
        self.order: Order = (-demand.priority, demand.first)
        self.idle = self.answered = self.sent = 0
        self.waiting_since: float | None = None  # since it last got a match, and found no room for more
        self.gave_up_at: float | None = None  # when a reservation for it last ran out
        self.together = max(demand.together, 0)
        self.floor: Floor | None = None
        self.is_barred = bool(self.together)

    @property
    def wanted(self) -> int:
        """How many more Matches it can use."""
        if self.schedd.regrouping or (self.floor and (self.is_barred or self.floor.holder not in (None, self))):
            return 0
        return max(0, self.idle - (self.sent - self.answered))

    @property
    def is_gathering(self) -> bool:
        return 0 < self.idle - (self.sent - self.answered) < self.together

    @property
    def has_floor(self) -> bool:
        return self.floor is not None and self.floor.holder is self

    def waited(self, now: float) -> float:
        return 0.0 if self.waiting_since is None else now - self.waiting_since

    def may_wait_for(self, started: float) -> bool:
        """Whether room is worth reserving behind a job that started then; see reservations.py."""
        return self.gave_up_at is None or started >= self.gave_up_at

    def recount(self, demand: Demand) -> None:
        self.idle, self.answered = demand.idle, demand.answered
        self.order = self.order[0], demand.first


class Shapes:
    """The shapes in use, with the groups that have each."""

    def __init__(self) -> None:
        self.groups: dict[Shape, dict[Group, None]] = {}
        self._known: dict[Fingerprint, Shape] = {}

    def of(self, demand: Demand) -> Shape:
        ad = demand.ad or {}
        key = fingerprint(ad)
        if key not in self._known:
            self.groups[self._known.setdefault(key, Shape(ad))] = {}
        return self._known[key]

    def prune(self, keep: int = SPARE_SHAPES) -> list[Shape]:
        """Drop and return the oldest shapes that no group has."""
        unused = [key for key, shape in self._known.items() if not self.groups[shape]]
        dropped = [self._known.pop(key) for key in unused[: max(0, len(unused) - keep)]]
        for shape in dropped:
            del self.groups[shape]
        return dropped
