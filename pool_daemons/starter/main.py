"""The starter: it does what the startd asks, with no more rights than the job has."""

import errno
import os
import sys
from collections.abc import Callable

from pool_daemons.daemon.helper import STARTED_HOW, Helper, Stream
from pool_daemons.daemon.process import explain
from pool_daemons.shortages import SHORTAGES
from pool_daemons.starter import checkpoints
from pool_daemons.starter.ledger import Ledger
from pool_daemons.starter.scratch import IMAGE, ScratchDirectory, read_part, remove_path, sync, tail
from pool_daemons.transfer.packing import pack
from pool_daemons.transfer.records import TransferError, failed
from pool_daemons.transfer.unpacking import Scratch, unpack
from pool_daemons.wire.checkpoints import Attend, PackSet
from pool_daemons.wire.files import (
    CHUNK_BYTES,
    Discard,
    DiskMeasured,
    Finish,
    Finished,
    MeasureDisk,
    Pack,
    Peek,
    Peeked,
    Prepare,
    Prepared,
    Sweep,
    Trouble,
)
from pool_daemons.wire.message import Message

HOST_ERRORS = {*SHORTAGES, errno.EROFS, errno.EIO}


class Starter:
    def __init__(self) -> None:
        self.helper = Helper("condor_starter")
        self.replies: list[Message] = []
        self.finishing: list[Finish] = []
        self.filling: dict[str, bool] = {}  # directories still getting inputs, and whether each is then to go
        self.attended: dict[str, Callable[[], None]] = {}  # standard jobs' directories, and how to stop that

    def run(self) -> None:
        self.helper.serve(
            {
                Sweep: self.sweep,
                Prepare: self.prepare,
                Finish: lambda request: self.finishing.append(request),
                Pack: self.pack,
                PackSet: self.pack_set,
                Attend: lambda request: self.attend(request.scratch),
                Peek: lambda request: self.helper.in_thread(lambda: self.peek(request)),
                MeasureDisk: lambda request: self.helper.in_thread(lambda: self.measure(request)),
                Discard: self.discard,
            },
            self.after_burst,
        )

    def after_burst(self) -> None:
        if self.replies:
            self.helper.send(*self.replies)
            self.replies = []
        for request in self.finishing:
            self.helper.in_thread(lambda request=request: self.helper.send(finish(request)))  # type: ignore[misc]
        self.finishing = []

    def sweep(self, request: Sweep) -> None:
        keep = {name.encode() for name in request.keep}
        for name in os.listdir(b"."):
            if name.partition(b".")[0] not in keep:
                remove_path(name)

    def prepare(self, request: Prepare) -> None:
        scratch = ScratchDirectory(request.scratch)
        try:
            scratch.create(request.job_ad, request.machine_ad)
        except OSError as error:
            trouble = failed("create", os.path.abspath(scratch.path), error).trouble
            trouble.of_host = True
            self.replies.append(Prepared(request.scratch, trouble=trouble))
            return
        if request.stream is None:
            self.replies.append(Prepared(request.scratch))
            return

        def receive(stream: Stream) -> None:
            try:
                prepared = fill(scratch, request, stream)
                if request.standard and not prepared.trouble:
                    self.attend(request.scratch)
                self.helper.send(prepared)
            finally:
                if self.filling.pop(request.scratch):
                    self.remove(request.scratch)

        self.filling[request.scratch] = False
        self.helper.transfer(request.stream, receive)

    def discard(self, request: Discard) -> None:
        if request.scratch in self.filling:
            self.filling[request.scratch] = True
        self.helper.in_thread(lambda: self.remove(request.scratch))

    def remove(self, name: str) -> None:
        if stop := self.attended.pop(name, None):
            stop()
        ScratchDirectory(name).remove()

    def attend(self, name: str) -> None:
        from pool_daemons.starter.following import Attendant  # most starters never need it

        if name not in self.attended:
            self.attended[name] = Attendant(self.helper, name).stop

    def pack_set(self, request: PackSet) -> None:
        scratch = ScratchDirectory(request.scratch)
        self.helper.transfer(request.stream, lambda stream: stream.send(checkpoints.packed(scratch)))

    def pack(self, request: Pack) -> None:
        scratch = ScratchDirectory(request.scratch)

        def send(stream: Stream) -> None:
            sources = [found for source in request.sources for found in scratch.located(source)]
            if request.changed:
                sources += Ledger(scratch).changes() if scratch.is_standard() else scratch.changed_files(request.inputs)
            stream.send(pack(sources, hide=scratch.path + b"/"))

        self.helper.transfer(request.stream, send)

    def peek(self, request: Peek) -> None:
        path = ScratchDirectory(request.run).locate(request.file)
        try:
            self.helper.send(Peeked(request.request, *read_part(path, request.offset, min(request.limit, CHUNK_BYTES))))
        except (OSError, ValueError, OverflowError) as error:
            self.helper.send(Peeked(request.request, trouble=Trouble(getattr(error, "strerror", str(error)))))

    def measure(self, request: MeasureDisk) -> None:
        self.helper.send(DiskMeasured(request.scratch, ScratchDirectory(request.scratch).disk_kb()))


def fill(scratch: ScratchDirectory, request: Prepare, stream: Stream) -> Prepared:
    destination = Scratch(scratch.path)
    try:
        if request.resumes:
            size, trouble = checkpoints.restore(scratch, stream.chunks())
        else:
            size, trouble = unpack(stream.chunks(), destination)
        if request.urls and not (trouble or request.resumes):
            from pool_daemons.starter.downloads import download  # slow to import

            size += sum(download(url, scratch.path, destination.saved or (), stream.check) for url in request.urls)
        try:
            scratch.link_streams()
            if request.standard and not request.resumes:
                for name, place in request.moves.items() if not trouble else ():
                    os.renames(scratch.locate(name), scratch.locate(place))
                Ledger(scratch).note_inputs()
            return Prepared(request.scratch, size, scratch.snapshot(destination.saved or set()), trouble)
        except OSError as error:
            raise failed("write in", scratch.path, error) from None
    except TransferError as error:
        error.trouble.of_host = error.trouble.errno in HOST_ERRORS and not request.urls
        return Prepared(request.scratch, trouble=error.trouble)


def finish(request: Finish) -> Finished:
    scratch = ScratchDirectory(request.scratch)
    for path in request.sync:
        sync(path)
    finished = Finished(request.scratch, stderr_tail=tail(request.stderr) if request.stderr else "")
    if request.remove and scratch.remove_if_unused():
        return finished
    scratch.unlock()
    finished.disk_kb = scratch.disk_kb()
    if request.remove:
        scratch.remove()
    elif os.path.exists(scratch.beside(IMAGE)):
        finished.has_image, finished.obstacle = True, checkpoints.obstacle(scratch)
    elif request.outputs is not None or not scratch.is_standard():
        finished.left_behind = scratch.left_behind(request.inputs, request.outputs)
    return finished


def main() -> int:
    if sys.argv[1:] and "-classad".startswith(sys.argv[1]) and len(sys.argv[1]) > 1:
        from pool_daemons.runtimes.abilities import show_abilities

        return show_abilities()
    return explain("condor_starter", "builds jobs' scratch directories. -classad lists what it can do.", STARTED_HOW)


if __name__ == "__main__":
    Starter().run()
