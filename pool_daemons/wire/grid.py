"""Between the schedd and a user's gridmanager. Runs are named as in `runs.py`, whose Forget ends each exchange."""

from typing import Literal

from pool_daemons.classad import WireAd
from pool_daemons.wire.files import Source, Trouble
from pool_daemons.wire.message import Message
from pool_daemons.wire.runs import Ended


class Forward(Message):
    """Have a cluster run this job. Answered in the end with Returned."""

    run: str
    resource: str
    job: WireAd
    is_new: bool  # no gridmanager has been cleared to submit it
    slurm_id: str = ""
    is_stopping: bool = False
    may_wait: bool = True  # for a cluster that does not answer; otherwise it comes back, if it was never sent
    spooled_inputs: list[Source] = []
    spooled_outputs: bytes = b""


class Briefing(Message):
    """Follows the Forward of every live run, so whatever else bears `prefix` on a cluster is left over."""

    prefix: str  # of its jobs' names in Slurm
    directory: str
    setup: str
    call_seconds: float
    probe_seconds: float


class StopRun(Message):
    run: str


class AboutToSubmit(Message):
    """Answered with Cleared, once that is on disk. So a run that never got this far is known not to be in Slurm."""

    run: str


class Cleared(Message):
    run: str


class Accepted(Message):
    run: str
    slurm_id: str


class Running(Message):
    run: str
    node: str
    seconds_ago: int


class Reachability(Message):
    resource: str
    trouble: str  # empty when it answers


class Returned(Message):
    """Nothing of the run is alive, or can ever start, and its outputs are in place."""

    ending: Ended
    seconds_ago: int = 0
    trouble: Trouble | None = None
    setback: Literal["", "refused", "unreachable"] = ""  # why the cluster did not take it
    input_bytes: int = 0
    output_bytes: int = 0
    remarks: list[str] = []
