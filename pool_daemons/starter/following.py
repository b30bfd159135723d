"""Answering a standard job that reaches for a file: it is fetched from the initial directory, once.

The job sends one letter and a name or a reason (`enum request` in the library), and waits for one byte: an errno.
"""

import contextlib
import errno
import itertools
import os
import socket
from concurrent.futures import Future

from pool_daemons.daemon.helper import Cancelled, Helper, Stream
from pool_daemons.starter.ledger import Entry, Ledger
from pool_daemons.starter.scratch import ARRIVING, SOCKET, ScratchDirectory, remove_path
from pool_daemons.transfer.records import TransferError, check_name, failed, shown
from pool_daemons.transfer.unpacking import Scratch, unpack
from pool_daemons.wire.checkpoints import Extent, Obstacle, ObstacleKind, Want
from pool_daemons.wire.files import Cancel, Original, Trouble

APPENDING, NAME_ONLY, LISTING, WHOLE_TREE = b"A", b"N", b"L", b"T"
REPORTS: dict[bytes, ObstacleKind] = {b"R": "refused", b"X": "not resumed", b"S": "stray"}
JOBS_OWN_ERRORS = {errno.EACCES, errno.ELOOP, errno.ENAMETOOLONG}  # it would have met them at home too
MOST_REQUEST_BYTES = 8192

streams = itertools.count(-1, -1)


class Refused(Exception):
    def __init__(self, code: int) -> None:
        self.code = code


class Attendant:
    def __init__(self, helper: Helper, name: str) -> None:
        self.helper, self.name = helper, name
        self.scratch = ScratchDirectory(name)
        self.ledger = Ledger(self.scratch)
        self.listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        remove_path(self.scratch.beside(SOCKET))
        self.listener.bind(self.scratch.beside(SOCKET))
        self.listener.listen()
        helper.in_thread(self._serve)

    def stop(self) -> None:
        self.listener.shutdown(socket.SHUT_RDWR)

    def _serve(self) -> None:
        with self.listener, contextlib.suppress(OSError):  # which is how stop() shows
            while True:
                # A job that gets no answer asks again.
                with self.listener.accept()[0] as line, contextlib.suppress(Cancelled, ConnectionError):
                    if request := line.recv(MOST_REQUEST_BYTES):
                        line.send(bytes([self._answer(request[:1], request[1:])]))

    def _answer(self, letter: bytes, text: bytes) -> int:
        if letter in REPORTS:
            self.helper.send(Obstacle(self.name, REPORTS[letter], Trouble(shown(text))))
            return 0
        try:
            self._bring(text, letter)
        except Refused as refusal:
            return refusal.code
        except (TransferError, OSError) as error:
            trouble = (error if isinstance(error, TransferError) else failed("write", text, error)).trouble
            self.helper.send(Obstacle(self.name, "not fetched", trouble))
            raise Cancelled from None  # it must not take this for a missing file
        return 0

    def _bring(self, name: bytes, letter: bytes) -> None:
        ledger, reached = self.ledger, b""
        if name:
            check_name(name)
        for part in name.split(b"/") if name else ():
            parent, reached = reached, os.path.join(reached, part)
            if ledger.may_have_more(parent) and self._is_unknown(reached):
                self._fetch_one(reached, "name" if letter == NAME_ONLY and reached == name else "contents")
        if letter == APPENDING and (name not in ledger.entries or ledger.entries[name].origin == "absent"):
            ledger.record([Entry(name, "absent", original=Original(0, 0, appended=True))])
        if letter in (LISTING, WHOLE_TREE):
            self._fetch_entries(name, letter == WHOLE_TREE)

    def _is_unknown(self, name: bytes) -> bool:
        return name not in self.ledger.entries and not os.path.lexists(self.ledger.locate(name))

    def _fetch_one(self, name: bytes, extent: Extent) -> None:
        if trouble := self._receive(name, extent):
            if trouble.errno in JOBS_OWN_ERRORS:
                raise Refused(trouble.errno)
            raise TransferError(trouble.cause, trouble.errno)
        self._take_arrivals(os.path.dirname(name))
        if name not in self.ledger.entries:
            self.ledger.record([Entry(name, "absent", original=None if extent == "name" else Original(0, 0))])
        elif extent == "name" and self.ledger.entries[name].mark:  # it came without its contents
            self.ledger.record([Entry(name, "home")])

    def _fetch_entries(self, directory: bytes, recursively: bool) -> None:
        ledger = self.ledger
        if not os.path.isdir(ledger.locate(directory)):
            return
        if ledger.may_have_more(directory):
            if trouble := self._receive(directory, "listing"):
                raise TransferError(trouble.cause, trouble.errno)
            self._take_arrivals(directory)
            ledger.record([Entry(directory, ledger.entries[directory].origin, is_directory=True, is_listed=True)])
        for name in os.listdir(ledger.locate(directory)) if recursively else ():
            if (inner := os.path.join(directory, name)) in ledger.entries:
                self._fetch_entries(inner, recursively)

    def _receive(self, name: bytes, extent: Extent) -> Trouble | None:
        arriving, outcome = self.scratch.beside(ARRIVING), Future[Trouble | None]()

        def receive(stream: Stream) -> None:
            self.helper.send(Want(self.name, stream.number, name, extent))
            try:
                outcome.set_result(unpack(stream.chunks(), Scratch(arriving))[1])
            except (TransferError, Cancelled) as error:
                outcome.set_exception(error)
            self.helper.send(Cancel(stream.number))

        remove_path(arriving)
        os.mkdir(arriving)
        self.helper.transfer(next(streams), receive)
        return outcome.result()

    def _take_arrivals(self, directory: bytes) -> None:
        """Moved in first: a fetched name that is missing would count as removed by the job."""
        arriving = self.scratch.beside(ARRIVING)
        names = [name for entry in os.listdir(arriving) if self._is_unknown(name := os.path.join(directory, entry))]
        for name in names:
            os.rename(os.path.join(arriving, os.path.basename(name)), self.ledger.locate(name))
        self.ledger.record(self.ledger.as_it_is(name, "home") for name in names)
        remove_path(arriving)
