"""What the startd knows of one run."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from pool_daemons.classad import Ad
from pool_daemons.daemon.core import Route
from pool_daemons.wire import processes
from pool_daemons.wire.runs import Ended, Started

if TYPE_CHECKING:
    from pool_daemons.startd.checkpoints import Standard
    from pool_daemons.startd.claims import Claim, Schedd


@dataclass(eq=False)
class Run:
    id: str
    schedd: Schedd
    claim: Claim | None  # None once its slot has been given up
    account: str
    job: Ad
    scratch: str
    transfers: bool
    began: float
    spawn: processes.Spawn
    stage: Literal["preparing", "running", "finishing", "ended"] = "preparing"
    route: Route | None = None
    standard: Standard | None = None
    waits: bool = False  # for the other nodes of its parallel job
    is_ready: bool = False
    is_parked: bool = False  # its result waits for its owner's files, and must not keep the host from stopping
    exited_at: float = 0.0
    inputs: bytes = b""
    input_bytes: int = 0
    started: Started | None = None
    executing_since: float = 0.0
    suspended: bool = False
    suspended_by_user: bool = False
    suspended_seconds: float = 0.0
    leaving: Ended | None = None  # what its end will be, since we have asked for it
    kill_at: float = float("inf")
    usage: processes.Usage = field(default_factory=processes.Usage)
    earlier: processes.Usage = field(default_factory=processes.Usage)  # before its last checkpoint
    disk_kb: int = 0
    report_at: float = 0.0
    draft: Ended | None = None  # while the starter finishes
    ending: Ended | None = None
