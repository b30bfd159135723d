"""Getting each event into the user's log exactly once, through that user's shadow."""

from __future__ import annotations

import itertools
import os
from functools import partial
from typing import TYPE_CHECKING

from pool_daemons.daemon.core import Helper
from pool_daemons.jobs import events, holds, values
from pool_daemons.jobs.launch import NULL, raw
from pool_daemons.jobs.sandbox import LOG_KEYS
from pool_daemons.jobs.status import IDLE
from pool_daemons.schedd.doors import guest_of
from pool_daemons.schedd.job import Job
from pool_daemons.schedd.queue import PendingEvents
from pool_daemons.wire.files import AppendEvents, EventsSafe
from pool_daemons.wire.message import Done

if TYPE_CHECKING:
    from pool_daemons.schedd.core import Schedd

BYTES_PER_MESSAGE = 2 << 20
PATIENCE_SECONDS = 5  # a submit does not wait for ever on a hung home directory
FORGET_SECONDS = 1


class UserLogs:
    def __init__(self, core: Schedd, recovered: list[PendingEvents]) -> None:
        self.core = core
        self.numbers = itertools.count(max((pending.id for pending in recovered), default=0) + 1)
        self.fresh: dict[str, dict[bytes, list[str]]] = {}
        self.pending: dict[str, dict[int, PendingEvents]] = {}
        self.safe: list[int] = []  # deleted along with some later commit
        self.expectant: dict[str, list[object]] = {}
        self.waiters: dict[int, list[object]] = {}
        for pending in recovered:
            self.pending.setdefault(pending.owner, {})[pending.id] = pending

    def add(self, job: Job, code: int, body: str) -> None:
        if paths := logs_of(job):
            text = events.event(code, job.cluster.id, job.proc, self.core.now, body)
            fresh = self.fresh.setdefault(job.cluster.owner, {})
            for path in paths:
                fresh.setdefault(path, []).append(text)

    def tell_when_written(self, owner: str, waiter: object) -> None:
        """Send Done once the owner's latest events are in their logs, so that condor_wait finds them."""
        if owner in self.fresh:
            self.expectant.setdefault(owner, []).append(waiter)
        else:
            self.core.send(waiter, Done())

    def seal(self) -> None:
        """Put the new events into the next commit. Like all messages, they reach the shadow after it."""
        core, changes = self.core, self.core.queue.changes
        fresh, self.fresh = self.fresh, {}
        for owner, texts in fresh.items():
            shadow = core.shadows.of(owner)
            waiters = self.expectant.pop(owner, None)
            for entries in portions(texts):
                pending = PendingEvents(next(self.numbers), owner, entries)
                self.pending.setdefault(owner, {})[pending.id] = pending
                changes.events.append(pending)
                core.send(shadow, last := AppendEvents(pending.id, entries))
            if waiters:
                last.urgent, self.waiters[last.id] = True, waiters
                core.after(PATIENCE_SECONDS, partial(self._answer, last.id))
        if changes:
            self._forget()

    def send_again(self, shadow: Helper) -> None:
        for pending in self.pending.get(shadow.account, {}).values():
            self.core.send(shadow, AppendEvents(pending.id, pending.entries, check=True, urgent=True))

    def written(self, shadow: Helper, message: EventsSafe) -> None:
        owner = shadow.account
        pending = self.pending.get(owner, {})
        if not self.safe:
            self.core.after(FORGET_SECONDS, self._forget)
        for number in message.ids:
            if pending.pop(number, None):
                self.safe.append(number)
                self._answer(number)
        if not pending:
            self.pending.pop(owner, None)
        if message.abandoned:
            self._hold_writers(owner, message)

    def _forget(self) -> None:
        self.core.queue.changes.logged += self.safe
        self.safe = []

    def _answer(self, number: int) -> None:
        for waiter in self.waiters.pop(number, ()):
            self.core.send(waiter, Done())

    def _hold_writers(self, owner: str, message: EventsSafe) -> None:
        reasons = {
            path: f"the log {path.decode(errors='replace')} cannot be written: {trouble.cause}"
            for path, trouble in message.abandoned.items()
        }
        self.core.note(f"Events of {owner} were lost: {next(iter(reasons.values()))}")
        for job in [job for job in self.core.queue if job.cluster.owner == owner and job.status == IDLE]:
            for path in reasons.keys() & logs_of(job):
                self.core.actions.hold(job, reasons[path], holds.CANNOT_WRITE_LOG, message.abandoned[path].errno % 256)


def logs_of(job: Job) -> list[bytes]:
    cluster = job.cluster
    is_shared = cluster.spellings.keys().isdisjoint((*LOG_KEYS, "iwd"))
    if is_shared and "logs" in cluster.cache:
        return cluster.cache["logs"]  # type: ignore[no-any-return]
    if guest_of(cluster):  # its paths are those of another machine
        return []
    names = [name for key in LOG_KEYS if (name := values.text(job, key)) not in ("", NULL) and "\0" not in name]
    paths = list(dict.fromkeys(raw(os.path.join(values.text(job, "iwd", "/"), name)) for name in names))
    if is_shared:
        cluster.cache["logs"] = paths
    return paths


def portions(texts: dict[bytes, list[str]]) -> list[dict[bytes, bytes]]:
    parts: list[dict[bytes, list[str]]] = [{}]
    size = 0
    for path, events_of_log in texts.items():
        size += len(path)
        for text in events_of_log:
            if (size := size + len(text)) > BYTES_PER_MESSAGE:
                parts.append({})
                size = len(text)
            parts[-1].setdefault(path, []).append(text)
    return [{path: raw("".join(lines)) for path, lines in part.items()} for part in parts]
