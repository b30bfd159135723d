"""A run's files, between its owner's shadow and its worker."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from pool_daemons.classad import Scope
from pool_daemons.daemon.core import Helper
from pool_daemons.jobs import holds, sandbox, values
from pool_daemons.jobs.launch import raw
from pool_daemons.jobs.status import REMOVED
from pool_daemons.schedd.runs import ACTIVE, Run, bounded
from pool_daemons.schedd.substitution import as_run
from pool_daemons.wire import files
from pool_daemons.wire.files import STDERR, STDOUT, Peeked, Placement, Trouble
from pool_daemons.wire.runs import Ended, SendOutputs, Start

if TYPE_CHECKING:
    from pool_daemons.schedd.core import Schedd
    from pool_daemons.schedd.workers import Worker

STREAM_SECONDS = 0.5
PEEK_PATIENCE_SECONDS = 20
MAX_REMARK = 1000


class Transfers:
    def __init__(self, core: Schedd) -> None:
        self.core = core
        self.arriving: dict[int, tuple[Run, bool]] = {}  # by stream, with whether the files are for a later run
        self.peeks: dict[int, tuple[Worker, Callable[[Peeked], object]]] = {}

    def send_inputs(self, run: Run, start: Start) -> None:
        core, job = self.core, run.job
        assert run.worker
        shadow, stream = core.shadows.of(job.cluster.owner), next(core.streams.numbers)
        saved = core.spool.saved_files(job)
        start.inputs, start.resumes = stream, bool(saved)
        if saved:
            job.count("NumRestarts")
        sources = core.spool.inputs(job) if "StageInFinish" in job.own else sandbox.inputs(as_run(job))
        run.route = core.streams.join((shadow, stream), (run.worker.link, stream))
        if saved and run.is_standard:
            core.checkpoints.hand_over(run, start, shadow)
        else:
            core.send(shadow, files.SendInputs(stream, sources, saved))

    def fetch(self, run: Run, job: Scope, ending: Ended) -> bool:
        """Start bringing back whatever this ending calls for. False if that is nothing."""
        core, status = self.core, run.job.status
        if run.is_standard and ending.platform and status != REMOVED:
            core.checkpoints.save(run, ending)
            return True
        when = values.text(job, "whentotransferoutput").upper()
        # A job may answer the signal to leave by taking a checkpoint.
        answered = ending.how == "evicted" and ending.status == job.lookup("successcheckpointexitcode")
        checkpoint = answered or ending.how == "checkpointed"
        saves = status != REMOVED and (checkpoint or (ending.how == "evicted" and when == "ON_EXIT_OR_EVICT"))
        if saves := saves and not run.is_standard:
            sources, changed = sandbox.saved_files(job, checkpoint)
        elif status not in ACTIVE or ending.how == "evicted":
            sources, changed = [source for source in sandbox.streams(job) if source.name in run.streamed], False
        elif ending.how == "failed" or sandbox.withholds_outputs(job, ending.status):
            sources, changed = sandbox.streams(job), False
        else:
            sources, changed = sandbox.outputs(job)
        if not (sources or changed) or run.worker is None:
            return False
        spooled = core.spool.next_saved_files(run.job) if saves else core.spool.outputs(run.job)
        shadow, stream = self.expect(run, ending, saves)
        placement = Placement(spooled) if spooled else sandbox.placement(job)
        if run.is_standard and not spooled:
            was_tried = run.was_fetched or run.claim is None or values.integer(job, "numjobcompletions") > 0
            placement.merges, placement.again, run.was_fetched = True, was_tried, True
        if spooled and run.gang:  # the nodes' streams share the directory, so they take their final names now
            placement.remaps = {STDOUT: sandbox.base_name(job, "out"), STDERR: sandbox.base_name(job, "err")}
        label = f"{values.integer(job, 'qdate')}-{run.id if run.gang else run.job}"
        core.send(shadow, files.ReceiveOutputs(stream, placement, label, fresh=bool(spooled and not run.gang)))
        core.workers.tell(run.worker, SendOutputs(run.id, stream, sources, changed))
        return True

    def expect(self, run: Run, ending: Ended, saves: bool) -> tuple[Helper, int]:
        """Open a stream from the run's worker to its owner's shadow."""
        assert run.worker
        shadow, stream = self.core.shadows.of(run.job.cluster.owner), next(self.core.streams.numbers)
        run.ending, self.arriving[stream] = ending, (run, saves)
        run.route = self.core.streams.join((run.worker.link, stream), (shadow, stream))
        return shadow, stream

    def received(self, shadow: Helper, message: files.Received) -> None:
        run, saves = self.arriving.get(message.stream, (None, False))
        if run is None or run.ending is None or run.job.cluster.owner != shadow.account:
            self.core.spool.copied(shadow, message)
            return
        ending, run.ending, run.output_bytes = run.ending, None, bounded(message.size)
        run.remarks = [remark[:MAX_REMARK] for remark in message.remarks[: files.MOST_REMARKS]]
        del self.arriving[message.stream]
        self.core.shadows.failures.pop(shadow.account, None)  # shadows do work, whatever killed the earlier ones
        self.core.streams.drop(run.route, cancel=message.trouble is not None)
        run.route = None
        if saves and run.is_standard:
            self.core.checkpoints.arrived(run, ending, message.trouble)
            return
        if message.trouble:
            message.trouble.errno %= 256
        elif saves:
            self.core.spool.keep_saved_files(run.job)
        if not (message.trouble and self.core.stalls.waits_for_room(run, ending, message.trouble)):
            self.core.outcomes.conclude(run, ending, message.trouble)

    def abandon(self, run: Run) -> None:
        if run.route:
            self.arriving.pop(run.route.receiver[1], None)
            self.core.streams.drop(run.route, cancel=True)
        run.route = run.ending = None
        self.core.checkpoints.abandon(run)

    def shadow_lost(self, shadow: Helper, pause: float, hopeless: str) -> None:
        core = self.core
        runs = [run for worker in core.workers.by_address.values() for run in worker.runs.values()]
        for run in runs:
            if run.fetch and run.fetch.sender[0] is shadow:  # the job asks again
                core.streams.drop(run.fetch, cancel=True)
            if not run.route or shadow not in (run.route.sender[0], run.route.receiver[0]):
                continue
            ending = run.ending
            if hopeless:
                job = run.gang.run.job if run.gang else run.job
                core.actions.hold(job, f"no process can handle the owner's files: {hopeless}", holds.BAD_ACCOUNT)
            elif ending:
                self.abandon(run)
                core.after(pause, partial(self.fetch_again, run, ending, run.worker and run.worker.link))
            else:
                self.abandon(run)
                core.runs.steer(run, "kill")

    def fetch_again(self, run: Run, ending: Ended, link: object) -> None:
        if run.job.run is run and run.worker and run.worker.link is link and not run.route:
            self.core.runs.ended(run, ending)

    # Reading a running job's files

    def peek(self, run: Run, name: bytes, offset: int, limit: int, answer: Callable[[Peeked], object]) -> None:
        assert run.worker
        number = next(self.core.streams.numbers)
        self.peeks[number] = run.worker, answer
        self.core.workers.tell(run.worker, files.Peek(number, run.id, name, offset, limit))
        silence = Peeked(number, trouble=Trouble(f"{run.worker.host} does not answer"))
        self.core.after(PEEK_PATIENCE_SECONDS, partial(self.peeked, run.worker, silence))

    def peeked(self, worker: Worker, message: Peeked) -> None:
        if self.peeks.get(message.request, (None,))[0] is worker:
            self.peeks.pop(message.request)[1](message)

    def stream_outputs(self, run: Run) -> None:
        if not run.transfers or run.streamed or "StageInFinish" in run.job.own:
            return
        job = as_run(run.job)
        if values.flag(job, "streamout") or values.flag(job, "streamerr"):
            placement = sandbox.placement(job)
            for name in placement.in_place:
                run.streamed[name] = 0
                self._pull(run, name, os.path.join(placement.directory, placement.remaps[name]))

    def _pull(self, run: Run, name: bytes, path: bytes) -> None:
        def pass_on(part: Peeked) -> None:
            if part.data and run.job.run is run and not run.ending:
                shadow = self.core.shadows.of(run.job.cluster.owner)
                self.core.send(shadow, files.WriteOutput(path, run.streamed[name], part.data))
                run.streamed[name] += len(part.data)
            pause = 0.05 if len(part.data) >= files.CHUNK_BYTES else STREAM_SECONDS
            self.core.after(pause, partial(self._pull, run, name, path))

        if run.job.run is run:
            self.peek(run, name, run.streamed[name], files.CHUNK_BYTES, pass_on)


def stream_name(name: str) -> bytes:
    return {"stdout": STDOUT, "stderr": STDERR}.get(name) or raw(name)
