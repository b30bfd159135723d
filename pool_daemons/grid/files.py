"""A run's files, between the submit host and its directory on the cluster."""

import contextlib
import errno
import os
from collections.abc import Iterator

from pool_daemons.errors import PoolError
from pool_daemons.grid.plan import Plan
from pool_daemons.grid.sites import Files
from pool_daemons.grid.tasks import Refused
from pool_daemons.jobs import holds, sandbox, values
from pool_daemons.transfer.packing import pack
from pool_daemons.transfer.records import TransferError, check_name, failed, shown
from pool_daemons.transfer.staging import Staging
from pool_daemons.transfer.unpacking import Pieces, unpack
from pool_daemons.wire.files import MOST_REMARKS, Placement, Trouble
from pool_daemons.wire.grid import Returned

MAX_SAID = 300


class Upload:
    """Takes the inputs as `unpack` finds them. An earlier attempt may have left some."""

    def __init__(self, remote: Files, top: bytes) -> None:
        self.remote = remote
        self.top = top
        self.made: set[bytes] = set()

    def add_directory(self, name: bytes, mode: int) -> None:
        if name not in self.made:
            if name:
                self.add_directory(os.path.dirname(name), 0o755)
            make_directory(self.remote, os.path.join(self.top, name), mode)
            self.made.add(name)

    def add_file(self, name: bytes, mode: int, modified: int, contents: Pieces) -> None:
        self.add_directory(os.path.dirname(name), 0o755)
        # With its own time, so that any later write shows.
        self.remote.write(os.path.join(self.top, name), contents, mode | 0o600, modified // 10**9)

    def drop_last_file(self) -> None:
        """The job will not run, and the whole directory goes."""

    def expect_saved_files(self) -> None:
        """A job that has any stays in the pool."""


def make_directory(remote: Files, path: bytes, mode: int) -> None:
    with contextlib.suppress(OSError):  # it is there already, or the first write into it will say why not
        remote.make_directory(path, mode)


def send(plan: Plan, script: bytes, remote: Files) -> int:
    """Returns the bytes of input."""
    size, trouble = 0, None
    try:
        make_directory(remote, plan.directory, 0o700)
        remote.write(plan.directory + b"/job.sh", iter([script]), 0o600)
        if plan.transfers:
            upload = Upload(remote, plan.work)
            upload.add_directory(b"", 0o700)
            size, trouble = unpack(pack(plan.inputs()), upload)
    except OSError as error:
        trouble = failed("write on the cluster in", plan.directory, error).trouble
    except TransferError as error:
        trouble = error.trouble
    if trouble:
        raise Refused(f"its input was not transferred: {trouble.cause}", holds.INPUT_TRANSFER, trouble.errno)
    return size


def bring_back(plan: Plan, report: Returned, remote: Files) -> None:
    """Outputs replace nothing until all have arrived."""
    if report.ending.hold:
        with contextlib.suppress(OSError):
            if said := next(remote.read(plan.directory + b"/slurm.out"), b"")[-MAX_SAID:].strip():
                report.ending.reason += f" (Slurm's output ends: {' '.join(shown(said).split())})"
    if not plan.transfers or report.ending.how not in ("exited", "failed"):
        return
    spooled = plan.order.spooled_outputs
    label = f"{values.integer(plan.job, 'qdate')}-{plan.order.run}"
    staging = Staging(Placement(spooled) if spooled else sandbox.placement(plan.job), label)
    download = Download(plan, remote, staging)
    try:
        if spooled:
            os.makedirs(spooled, exist_ok=True)
        download.streams()
        if report.ending.how == "exited" and not sandbox.withholds_outputs(plan.job, report.ending.status):
            download.outputs()
        staging.commit()
    except OSError as error:
        download.trouble = failed("fetch the outputs from", plan.directory, error).trouble
    except TransferError as error:
        download.trouble = error.trouble
    finally:
        staging.discard()
    report.trouble, report.output_bytes = download.trouble or staging.trouble, download.size
    report.remarks = staging.remarks[:MOST_REMARKS]


class Download:
    """A file that cannot be read does not stop the others; `trouble` names the first."""

    def __init__(self, plan: Plan, remote: Files, staging: Staging) -> None:
        self.plan = plan
        self.remote = remote
        self.staging = staging
        self.size = 0
        self.trouble: Trouble | None = None

    def streams(self) -> None:
        for source in sandbox.streams(self.plan.job):
            self._file(self.plan.work + b"." + source.name, source.name, 0o644, optional=True)

    def outputs(self) -> None:
        listings: dict[bytes, list[bytes]] = {}
        for entry in b"".join(self.remote.read(self.plan.directory + b"/manifest")).split(b"\0"):
            heading, _, details = entry.partition(b" ")
            listings.setdefault(heading, []).append(details)
        if b"end" not in listings:
            raise TransferError("the node could not list the job's outputs; is the cluster's disk full?", errno.EIO)
        inputs = {without_mode(details) for details in listings.get(b"before", ())}
        self._entries(b"", b"", [each for each in listings.get(b"after", ()) if without_mode(each) not in inputs])
        for index, source in enumerate(self.plan.listed_outputs()):
            if not (found := listings.get(b"%d" % index, [])):
                self.trouble = self.trouble or Trouble(f"the job made no {shown(source.path)}", errno.ENOENT)
            self._entries(source.path, source.name, found)

    def _entries(self, top: bytes, top_name: bytes, listing: list[bytes]) -> None:
        for details in listing:
            if len(fields := details.split(b" ", 5)) < 6 or not fields[1].isdigit():
                raise TransferError("the list of the job's outputs is damaged", errno.EIO)
            kind, mode, below = fields[0], int(fields[1], 8) & 0o777, fields[5]
            if name := os.path.join(top_name, below).rstrip(b"/"):
                check_name(name)  # the cluster decides nothing about where files go
                if kind == b"d":
                    self.staging.add_directory(name, mode | 0o700)
                elif kind == b"f":
                    self._file(os.path.join(self.plan.work, top, below).rstrip(b"/"), name, mode)

    def _file(self, path: bytes, name: bytes, mode: int, optional: bool = False) -> None:
        try:
            chunks = self.remote.read(path)
        except OSError as error:
            if not (optional and error.errno == errno.ENOENT):
                self.trouble = self.trouble or failed("read on the cluster", path, error).trouble
        else:
            self.staging.add_file(name, mode, 0, self._counted(path, chunks))

    def _counted(self, path: bytes, chunks: Iterator[bytes]) -> Pieces:
        try:
            for chunk in chunks:
                self.size += len(chunk)
                yield memoryview(chunk)
        except OSError as error:  # which the staging would take for its own
            raise PoolError(failed("read on the cluster", path, error).trouble.cause) from None


def without_mode(details: bytes) -> bytes:
    return details.split(b" ", 2)[-1]
