"""The shadow: it does what the schedd asks, with no more rights than its user has."""

import os
import shutil
import threading
import weakref
from collections.abc import Callable, Iterable

from pool_daemons.daemon.helper import STARTED_HOW, Helper, Stream
from pool_daemons.daemon.process import explain
from pool_daemons.disk import sync_path
from pool_daemons.errors import PoolError
from pool_daemons.shadow.reserve import leaving_room
from pool_daemons.shadow.user_logs import UserLogs
from pool_daemons.shadow.wanted import pack_wanted
from pool_daemons.shadow.watchdog import watch
from pool_daemons.transfer import sets
from pool_daemons.transfer.merging import Merging
from pool_daemons.transfer.packing import pack
from pool_daemons.transfer.records import TransferError, failed, shown
from pool_daemons.transfer.staging import Staging
from pool_daemons.transfer.unpacking import unpack
from pool_daemons.wire.checkpoints import ReceiveSet, SendSet, SendWanted
from pool_daemons.wire.files import (
    MOST_REMARKS,
    AppendEvents,
    Complaint,
    CopyFiles,
    Mail,
    Received,
    ReceiveOutputs,
    RemoveSpooled,
    SendInputs,
    Spooled,
    WriteOutput,
)

SET_NAME = b"/checkpoint"
MOST_LISTED = 10_000


class Shadow:
    def __init__(self) -> None:
        self.helper = Helper("condor_shadow")
        self.logs = UserLogs()
        self.turns = weakref.WeakValueDictionary[str, threading.Lock]()

    def run(self) -> None:
        self.helper.in_thread(lambda: watch(self.helper, self.logs))
        self.helper.in_thread(self.list_spool)
        self.helper.serve(
            {
                AppendEvents: self.logs.add,
                SendInputs: self.send_inputs,
                ReceiveOutputs: self.receive_outputs,
                CopyFiles: self.copy_files,
                SendWanted: self.send_wanted,
                SendSet: self.send_set,
                ReceiveSet: self.receive_set,
                WriteOutput: self.write_output,
                RemoveSpooled: lambda request: self.helper.in_thread(lambda: remove_tree(request.path)),
                Mail: lambda request: self.helper.in_thread(lambda: self.mail(request)),
            },
            self.write_logs,
        )

    def list_spool(self) -> None:
        if names := os.listdir(b".")[:MOST_LISTED]:  # procd starts a shadow there
            self.helper.send(Spooled(names))

    def write_logs(self) -> float | None:
        if report := self.logs.work():
            self.helper.send(report)
        return self.logs.seconds_to_wait()

    def send_inputs(self, request: SendInputs) -> None:
        self.helper.transfer(request.stream, lambda stream: stream.send(pack(request.sources, request.saved)))

    def send_wanted(self, request: SendWanted) -> None:
        self.helper.transfer(request.stream, lambda stream: stream.send(pack_wanted(request)))

    def send_set(self, request: SendSet) -> None:
        self.helper.transfer(request.stream, lambda stream: stream.send(sets.load(request.directory + SET_NAME)))

    def receive_set(self, request: ReceiveSet) -> None:
        def receive(stream: Stream) -> None:
            try:
                prepare_directory(request.directory, fresh=True)
                size = sets.store(leaving_room(stream.chunks()), request.directory + SET_NAME, stream.check)
                self.helper.send(Received(request.stream, size))
            except TransferError as error:
                self.helper.send(Received(request.stream, trouble=error.trouble))

        self._in_turn(request.stream, os.fsdecode(request.directory), receive)

    def receive_outputs(self, request: ReceiveOutputs) -> None:
        self._receive(request, request.label, Stream.chunks)

    def copy_files(self, request: CopyFiles) -> None:
        def chunks(stream: Stream) -> Iterable[bytes]:
            for chunk in pack(request.sources):
                stream.check()
                yield chunk

        self._receive(request, f"copy{request.stream}", chunks)

    def _receive(
        self, request: ReceiveOutputs | CopyFiles, label: str, chunks: Callable[[Stream], Iterable[bytes]]
    ) -> None:
        def receive(stream: Stream) -> None:
            staging = (Merging if request.placement.merges else Staging)(request.placement, label)
            try:
                prepare_directory(request.placement.directory, request.fresh)
                arriving = leaving_room(chunks(stream)) if request.fresh else chunks(stream)
                size, trouble = unpack(arriving, staging, staging.take_note)
                stream.check()
                staging.commit()
            except TransferError as error:
                size, trouble = 0, error.trouble
            finally:
                staging.discard()
            self.helper.send(Received(request.stream, size, trouble or staging.trouble, staging.remarks[:MOST_REMARKS]))

        self._in_turn(request.stream, label, receive)

    def _in_turn(self, number: int, label: str, receive: Callable[[Stream], None]) -> None:
        """A cancelled attempt may still be at work on the same temporary files."""
        turn = self.turns.setdefault(label, threading.Lock())

        def receive_in_turn(stream: Stream) -> None:
            with turn:
                stream.check()
                receive(stream)

        self.helper.transfer(number, receive_in_turn)

    def write_output(self, request: WriteOutput) -> None:
        flags = os.O_WRONLY | os.O_CREAT | os.O_NONBLOCK | (0 if request.offset else os.O_TRUNC)
        try:
            with open(os.open(request.path, flags, 0o644), "wb") as output:
                output.seek(request.offset)
                output.write(request.data)
        except OSError as error:
            self.helper.send(Complaint(f"cannot stream to {shown(request.path)}: {error.strerror}"))

    def mail(self, request: Mail) -> None:
        from pool_daemons.daemon.mail import send_mail  # most shadows never need subprocess

        try:
            if status := send_mail(request.program, request.recipients, request.subject, request.body).wait():
                raise PoolError(f"{request.program} exited with status {status}")
        except PoolError as error:
            self.helper.send(Complaint(f"no mail was sent about {request.subject}: {error}"))


def prepare_directory(path: bytes, fresh: bool) -> None:
    try:
        if fresh:
            remove_tree(path)
            os.makedirs(path)
            job_directory = os.path.dirname(path)
            sync_path(job_directory)
            sync_path(os.path.dirname(job_directory))
        os.stat(path)
    except OSError as error:
        raise failed("use the directory", path, error) from None


def remove_tree(path: bytes) -> None:
    shutil.rmtree(path, ignore_errors=True)


def main() -> int:
    return explain("condor_shadow", "reads and writes a user's files and logs on the submit host.", STARTED_HOW)


if __name__ == "__main__":
    Shadow().run()
