"""Group commit. While one sync is under way the core carries on, and all that it does shares the next one."""

import asyncio
import queue
import sqlite3
import sys
import threading
from collections.abc import Callable

from pool_daemons.daemon.listing import SLICE_SECONDS
from pool_daemons.daemon.logs import Log
from pool_daemons.errors import PoolError
from pool_daemons.schedd.store import SALVAGE, Rows, Store, is_damage

RETRY_SECONDS = 2


class Committer:
    def __init__(self, store: Store, log: Log, on_trouble: Callable[[PoolError], object]) -> None:
        self.on_trouble = on_trouble
        self.store = store
        self.log = log
        self.loop = asyncio.get_running_loop()
        self.busy = False
        self.trouble: PoolError | None = None  # why nothing can be stored at present
        self._requests: queue.SimpleQueue[tuple[Rows, Callable[[], object]]] = queue.SimpleQueue()
        sys.setswitchinterval(SLICE_SECONDS / 4)  # above a listing's slice, the thread would never get its turn
        threading.Thread(target=self._sync_forever, daemon=True).start()

    def commit(self, rows: Rows, then: Callable[[], object]) -> None:
        """Only the sync is left to the thread: each statement there would wait its turn for the interpreter."""
        self.busy = True
        try:
            self.store.stage(rows)
        except sqlite3.Error as error:
            self._failed(error, rows, then)
        else:
            self._requests.put((rows, then))

    def _sync_forever(self) -> None:
        while True:
            rows, then = self._requests.get()
            try:
                self.store.commit()
            except sqlite3.Error as error:
                self.loop.call_soon_threadsafe(self._failed, error, rows, then)
            else:
                self.loop.call_soon_threadsafe(self._committed, then)

    def _committed(self, then: Callable[[], object]) -> None:
        if self.trouble:
            self.log.write("The queue can be written again")
        self.busy, self.trouble = False, None
        self.store.count_commit()
        then()

    def _failed(self, error: sqlite3.Error, rows: Rows, then: Callable[[], object]) -> None:
        self.store.roll_back()
        fix = SALVAGE if is_damage(error) else "Ask the administrator to free some space, or to check the disk."
        trouble = PoolError(f"the queue in {self.store.path} cannot be written: {error}", fix)
        if str(trouble) != str(self.trouble):
            self.log.write(f"ERROR: {trouble} Running jobs carry on, and their results wait.")
        self.trouble = trouble
        self.on_trouble(trouble)
        self.loop.call_later(RETRY_SECONDS, self.commit, rows, then)
