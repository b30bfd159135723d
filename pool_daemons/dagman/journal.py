"""FILE.journal: what the queue and its history cannot tell a restarted runner. It is also the DAG's lock.

    RUN 12 1700000000 1 2     the DAG's cluster and QDate, the rescue file it read, and the one it would write
    POST 0 3 name             a step, the attempt, the result and the node
    STOP 3 1                  the DAG's status and exit code
    END

It stays when the DAG ends, since the runner can be killed and started again until the schedd has seen it exit.
"""

from __future__ import annotations

import os

from pool_daemons.commands.dag_job import JOURNAL, JOURNAL_END, lock
from pool_daemons.dagman.state import Past, Result, Stop
from pool_daemons.disk import sync_path
from pool_daemons.errors import SourceError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pool_daemons.commands.dag_options import Options


class Header:
    def __init__(self, cluster: int, queued_at: int, rescue_read: int, rescue_next: int) -> None:
        self.job = cluster, queued_at  # a new pool gives out the same cluster numbers again
        self.rescue_read = rescue_read
        self.rescue_next = rescue_next


class Journal:
    def __init__(self, options: Options) -> None:
        self.path = options.path(JOURNAL)
        self.file = open(self.path, "a+b")  # noqa: SIM115 (it stays open, and locked, until the process ends)
        lock(self.file.fileno(), options)
        self.header: Header | None = None
        self.past = Past()
        self.ended = self._unsynced = False
        self.file.seek(0)
        data = self.file.read()
        whole = data.rfind(b"\n") + 1  # a power cut may leave half a line
        self.file.truncate(whole)
        for number, line in enumerate(data[:whole].decode(errors="surrogateescape").split("\n")[:-1], 1):
            try:
                self._take(*line.split(" "))
            except (TypeError, ValueError):
                fix = "Delete the file. Without a rescue file, the DAG then starts afresh."
                raise SourceError(self.path, number, "this line is damaged", fix) from None

    def _take(self, word: str, *fields: str) -> None:
        self.ended = word == JOURNAL_END
        if word == "RUN":
            self.header = Header(*map(int, fields))
        elif word == "STOP":
            self.past.stop = Stop(*map(int, fields))
        elif not self.ended:
            attempt, code, name = fields
            self.past.results[name, int(attempt), word] = int(code)

    def begin(self, header: Header) -> None:
        self.header, self.past = header, Past()
        self.file.truncate(0)
        self._write("RUN", *header.job, header.rescue_read, header.rescue_next)
        self.sync()
        sync_path(os.path.dirname(self.path))

    def add(self, entry: Result | Stop) -> None:
        if isinstance(entry, Stop):
            self._write("STOP", entry.status, entry.exit_code)
        else:
            name, attempt, step = entry.step
            self._write(step, attempt, entry.code, name)

    def end(self) -> None:
        self._write(JOURNAL_END)
        self.sync()

    def sync(self) -> None:
        if self._unsynced:
            self.file.flush()
            os.fdatasync(self.file.fileno())
            self._unsynced = False

    def _write(self, *fields: object) -> None:
        self.file.write((" ".join(map(str, fields)) + "\n").encode(errors="surrogateescape"))
        self._unsynced = True
