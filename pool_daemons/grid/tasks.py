"""The slow work that the gridmanager's core asks its threads for, and what they find."""

from dataclasses import dataclass, field

from pool_daemons.wire.grid import Forward, Returned
from pool_daemons.wire.message import Message
from pool_daemons.wire.processes import Usage

# Any other state, including those of later versions, may still run.
ENDED_STATES = frozenset(
    ("COMPLETED", "FAILED", "CANCELLED", "TIMEOUT", "DEADLINE", "OUT_OF_MEMORY", "NODE_FAIL", "BOOT_FAIL", "PREEMPTED")
)


class Survey(Message):
    """One call to a cluster for all of its runs: first these changes, then a look at every run."""

    resource: str
    bar: list[str]  # runs whose program must not start from now on
    cancel: list[str]  # Slurm's ids
    discard: list[str]  # runs whose directories go


class Submit(Message):
    order: Forward


class Fetch(Message):
    """Bring back what this ending calls for, and complete the report."""

    order: Forward
    report: Returned


@dataclass
class Sighting:
    """What Slurm says of one run, and what the run's own script has recorded."""

    states: dict[str, str] = field(default_factory=dict)  # by Slurm's id
    has_directory: bool = False
    slurm_id: str = ""  # of the job that started the program
    node: str = ""
    started_ago: int | None = None
    ended_ago: int | None = None
    status: int = 0
    failed_step: str = ""  # if the program could not be started
    usage: Usage = field(default_factory=Usage)

    @property
    def live_ids(self) -> list[str]:
        return [number for number, state in self.states.items() if state not in ENDED_STATES]


class NotSent(Exception):
    """Slurm does not have the job, and may take it later."""


class InDoubt(Exception):
    """Slurm may or may not have the job."""


class Refused(Exception):
    def __init__(self, reason: str, code: int, subcode: int = 0) -> None:
        super().__init__(reason)
        self.hold = code, subcode
